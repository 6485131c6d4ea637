import time

import numpy as np


def side_by_side(*functions, rounds=9):
    """Each function's median time. They take turns, so that all meet the same machine."""
    times_s = []
    for _ in range(rounds):
        for function in functions:
            started_s = time.perf_counter()
            function()
            times_s.append(time.perf_counter() - started_s)
    return np.median(np.reshape(times_s, (rounds, -1)), axis=0).tolist()
