import numpy as np
import pytest

from edge.sources.clock import DeviceClock


def stamps(numbers, first=0, first_us=0):
    numbers = np.asarray(numbers, np.int64)
    return (np.column_stack([first + numbers, first_us + numbers * 5000]) % 2**32).astype("u4")


def test_counters_wrap_and_lost_samples_are_counted():
    clock, numbers = DeviceClock(), np.delete(np.arange(100), [40, 41, 70])
    wrapping = stamps(numbers, 2**32 - 20, 2**32 - 300_000)
    runs = [clock.place(run, 0.0) for run in np.array_split(wrapping, 7)]
    time_s = np.concatenate([run.time_s for run in runs])
    np.testing.assert_allclose(time_s - time_s[0], numbers * 0.005, atol=1e-9)
    assert sum(run.lost for run in runs) == 3


@pytest.mark.parametrize("away_s", [0.0, 3.0])
def test_a_restarted_device_leaves_a_gap(away_s):
    clock = DeviceClock()
    before = clock.place(stamps(range(500, 510)), 100.0)
    after = clock.place(stamps(range(10)), 100.0 + away_s)
    assert after.time_s[0] - before.time_s[-1] == pytest.approx(max(away_s, 0.25), abs=0.05)
    assert after.lost == 0
