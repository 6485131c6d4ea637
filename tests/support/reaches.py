"""Reaches with known answers."""

import numpy as np
from scipy.special import ndtr

import rehabnode
from edge.kernels.generation import generate


def gaussian_reach(centres_s, sigmas_s, heights_m_s, rate_hz=200, rest_s=0.6, heading_rad=0.0):
    """A straight reach whose speed is a sum of Gaussians."""
    centres_s, sigmas_s, heights_m_s = map(np.asarray, (centres_s, sigmas_s, heights_m_s))
    time_s = np.arange(0, centres_s[-1] + 4 * sigmas_s[-1] + rest_s, 1 / rate_hz)
    areas_m = heights_m_s * sigmas_s * np.sqrt(2 * np.pi)
    along_m = ndtr((time_s[:, None] - centres_s) / sigmas_s) @ areas_m
    return time_s, along_m[:, None] * [np.cos(heading_rad), np.sin(heading_rad)]


def wandering_reach(rng, submovements, dims=2, rate_hz=200, noise_m=2e-5):
    """A curved reach of about 14 cm along x, with rests at both ends."""
    sigmas_s = rng.uniform(0.07, 0.16, submovements)
    centres_s = 0.5 + np.cumsum(sigmas_s * rng.uniform(2.5, 4, submovements))
    time_s = np.arange(0, centres_s[-1] + 0.9, 1 / rate_hz)
    steps_m = rng.normal(0, 0.05 / submovements, (submovements, dims))
    steps_m[:, 0] += 0.14 / submovements
    path_m = ndtr((time_s[:, None] - centres_s) / sigmas_s) @ steps_m
    return time_s, path_m + rng.normal(0, noise_m, path_m.shape)


def write_csv(path, time_s, position_m, header=None):
    header = header or ",".join(["time_s", "x_m", "y_m", "z_m"][: 1 + position_m.shape[1]])
    rows = np.column_stack([time_s, position_m])
    np.savetxt(path, rows, "%.9f", ",", header=header, comments="")
    return path


def inmotion_log(rows, extra=""):
    header = f"# imt log\ns logfile /home/Ann Other/1.dat\ns logcolumns 4\n{extra}#####\n"
    return header.encode() + np.asarray(rows, "<f8").tobytes()


def present(measurement):
    assert measurement.valid, measurement.problems
    return {name: value for name, value in measurement.features.items() if value is not None}


def assert_parameters_come_back(draws):
    paths_m = generate(draws, np.zeros(2), 1.0, np.random.default_rng(0))
    found = [rehabnode.reach_features(np.arange(len(p)) / 200, p).features for p in paths_m]
    errors = {
        name: np.abs([features[name] for features in found] / draws.parameters[name] - 1)
        for name in ("npk", "duration_s", "mv_m_s", "mv_n_m_s")
    }
    assert np.mean(errors.pop("npk") == 0) >= 0.9
    assert max(map(np.median, errors.values())) < 0.05
