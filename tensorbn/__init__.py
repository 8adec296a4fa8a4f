"""Proved best observations and fast exact inference for Bayesian networks."""

from . import examples
from .errors import (
    ArgumentError,
    Error,
    FormatError,
    ImpossibleEvidenceError,
    MissingExtraError,
    ModelError,
    TooLargeError,
    UnknownNameError,
)
from .model.markov import MarkovNetwork
from .model.network import Network, Node

__all__ = [
    "ArgumentError",
    "Error",
    "FormatError",
    "ImpossibleEvidenceError",
    "MarkovNetwork",
    "MissingExtraError",
    "ModelError",
    "Network",
    "Node",
    "TooLargeError",
    "UnknownNameError",
    "examples",
]
