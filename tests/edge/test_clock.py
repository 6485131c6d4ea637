import numpy as np
import pytest

from edge.clock import ClockFit


@pytest.mark.parametrize("drift", [-0.02, -1e-4, 0, 1e-4, 0.02])
@pytest.mark.parametrize(("rate_hz", "burst_s"), [(1000, 0.001), (800, 0.016), (100, 0.001)])
def test_the_fit_follows_drift_through_bursts_and_a_busy_node(drift, rate_hz, burst_s):
    rng, fit, errors_s = np.random.default_rng(0), ClockFit(), []
    reads_s = np.cumsum(
        0.0101 + rng.exponential(0.0005, 30_000) + 0.3 * (rng.random(30_000) < 1e-3)
    )
    device_s = np.floor(reads_s // burst_s * burst_s * (1 + drift) * rate_hz) / rate_hz
    for number, marks in enumerate(np.column_stack([device_s, 900 + reads_s]).reshape(-1, 4, 2)):
        fit.add(tuple(marks[np.diff(marks).argmin()]))
        if number > 200 and number % 100 == 0:
            now_s = marks[-1, 0]
            errors_s.append(fit.time_base().monotonic_s(now_s) - 900 - now_s / (1 + drift))
    assert np.abs(errors_s).max() < 0.001


def test_a_fast_emulator_keeps_its_own_spacing():
    fit = ClockFit()
    for arrival_s in np.arange(0, 5, 0.01):
        fit.add((20 * arrival_s, arrival_s))
    assert (fit.rate(), fit.time_base().rate) == (pytest.approx(0.05), 1)
