"""Proved best observations and fast exact inference for Bayesian networks."""

from . import examples
from .design.measures import Payoffs
from .design.problem import DesignProblem
from .design.result import DesignResult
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
from .formats import load, load_evidence, save
from .graph.almond import AlmondTree, almond_tree
from .graph.separation import d_separated
from .inference.api import compile, infer
from .inference.engine import Engine
from .inference.evidence import Likelihood
from .inference.explanation import Explanation, most_probable
from .inference.posterior import Posterior
from .inference.sampling import sample
from .model.dynamic import unroll
from .model.gaussian import GaussianNetwork, GaussianNode
from .model.interop import from_pgmpy, from_pyagrum
from .model.markov import MarkovNetwork
from .model.network import Network, Node
from .plots import plot

__all__ = [
    "AlmondTree",
    "ArgumentError",
    "DesignProblem",
    "DesignResult",
    "Engine",
    "Error",
    "Explanation",
    "FormatError",
    "GaussianNetwork",
    "GaussianNode",
    "ImpossibleEvidenceError",
    "Likelihood",
    "MarkovNetwork",
    "MissingExtraError",
    "ModelError",
    "Network",
    "Node",
    "Payoffs",
    "Posterior",
    "TooLargeError",
    "UnknownNameError",
    "almond_tree",
    "compile",
    "d_separated",
    "examples",
    "from_pgmpy",
    "from_pyagrum",
    "infer",
    "load",
    "load_evidence",
    "most_probable",
    "plot",
    "sample",
    "save",
    "unroll",
]
