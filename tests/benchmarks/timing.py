import compileall
import time

import numpy as np


def timed(function, *arguments):
    started_s = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started_s


def side_by_side(*functions, rounds=9):
    """Each function's median time. They take turns, so that all meet the same machine."""
    return np.median([[*map(timed, functions)] for _ in range(rounds)], axis=0).tolist()


def compile_packages():
    """As an install does."""
    for package in ("edge", "calibration", "clinic", "rehabnode"):
        compileall.compile_dir(package, quiet=1)
