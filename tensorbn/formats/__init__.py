"""Network files. Each format has a module, which is imported when a file first needs it."""

from .files import load, load_evidence, save

__all__ = ["load", "load_evidence", "save"]
