"""Stroke assessment from a platform's sensors. docs/python.md describes these names."""

import importlib
from typing import TYPE_CHECKING, Any

from edge import __version__
from edge.errors import InputError

if TYPE_CHECKING:
    from edge.scoring.model import Model
    from rehabnode.analysis import analyse, score
    from rehabnode.arrays import isometric_features, ldlj, reach_features, sparc
    from rehabnode.training import cohort_of, train

__all__ = [
    "InputError",
    "Model",
    "__version__",
    "analyse",
    "cohort_of",
    "isometric_features",
    "ldlj",
    "reach_features",
    "score",
    "sparc",
    "train",
]

# Loaded on first use, so that each command pays only for what it needs.
_HOMES = {
    "Model": "edge.scoring.model",
    **dict.fromkeys(("analyse", "score"), "rehabnode.analysis"),
    **dict.fromkeys(("cohort_of", "train"), "rehabnode.training"),
    **dict.fromkeys(("isometric_features", "ldlj", "reach_features", "sparc"), "rehabnode.arrays"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rehabnode' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_HOMES[name]), name)
    return value
