"""Standardises features, after taking the logarithm of the skewed ones."""

from typing import NamedTuple

import numpy as np

from edge.trial import Floats

SKEWED = 0.5


def _filled(values: Floats) -> Floats:
    missing = np.isnan(values)
    gapped = missing.any(axis=0)
    if gapped.any():
        values = values.copy()
        part = np.where(missing[:, gapped].all(axis=0), 0, values[:, gapped])
        values[:, gapped] = np.where(missing[:, gapped], np.nanmedian(part, axis=0), part)
    return values


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    centre = values.mean(axis=0)
    offset = values - centre
    scale = np.sqrt(np.einsum("ij,ij->j", offset, offset) / len(values))
    scale[scale <= 1e-12 * np.abs(centre)] = 1
    offset /= scale
    return centre, scale, np.einsum("ij,ij,ij->j", offset, offset, offset) / len(values)


class Scaling(NamedTuple):
    log: np.ndarray
    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, values: Floats, *, logarithms: bool = True) -> tuple["Scaling", Floats]:
        """Also gives the values standardised. A missing one is put at the median: that is for
        training only, and `apply` leaves it missing."""
        values = _filled(values)
        centre, scale, skew = _moments(values)
        log = logarithms & (skew > SKEWED) & (values.min(axis=0) > 0)
        log_centre, log_scale, log_skew = _moments(np.log(values[:, log]))
        helps = np.abs(log_skew) < skew[log]
        log[log] = helps
        centre[log], scale[log] = log_centre[helps], log_scale[helps]
        scaling = cls(log, centre, scale)
        return scaling, scaling.apply(values)

    def apply(self, values: Floats) -> Floats:
        values = values.copy()
        # What has no logarithm is far from everyone, as it is for a node.
        values[:, self.log] = np.log(np.maximum(values[:, self.log], 1e-300))
        return (values - self.centre) / self.scale
