"""The C decoder against the emulator's encoder, which shares no code with it."""

import numpy as np
import pytest

from edge.emulator.wire import sample_frames
from edge.kernels.decoding import decode_bridge


def stream(rng, count, channels):
    counts = rng.integers(-(2**31), 2**31, (count, channels))
    return counts, sample_frames(0, 200, np.zeros(count, int), counts)


def decode_in_pieces(rng, data, channels):
    rows, unread = [], b""
    for piece in np.split(np.frombuffer(data, "u1"), np.sort(rng.integers(0, len(data), 40))):
        scan = decode_bridge(unread := unread + piece.tobytes(), channels)
        rows.append(scan.rows)
        unread = unread[scan.consumed :]
    return np.concatenate(rows)


@pytest.mark.parametrize("channels", [1, 2, 48, 253])
def test_frames_survive_any_chopping(channels):
    rng = np.random.default_rng(channels)
    counts, data = stream(rng, 50, channels)
    rows = decode_in_pieces(rng, data, channels)
    np.testing.assert_array_equal(rows[:, 3:], counts)
    np.testing.assert_array_equal(rows[:, :2], np.outer(range(50), [1, 5000]))


@pytest.mark.parametrize("seed", range(10))
def test_damage_costs_only_the_frames_that_it_hits(seed):
    rng = np.random.default_rng(seed)
    counts, data = stream(rng, 300, 2)
    damaged, size = bytearray(data), len(data) // 300
    hit = rng.choice(200, 20, replace=False)
    for frame in hit:
        damaged[frame * size + rng.integers(size)] ^= 1 << rng.integers(8)
    rows = decode_in_pieces(rng, rng.bytes(100) + damaged, 2)
    np.testing.assert_array_equal(rows[:, 3:], np.delete(counts, hit, 0))


def test_another_channel_count_is_named_and_not_read():
    scan = decode_bridge(stream(np.random.default_rng(0), 5, 3)[1], 2)
    assert (len(scan.rows), scan.other_channels) == (0, 3)


def test_noise_gives_no_samples():
    noise = np.random.default_rng(0).choice([0xA5, 0x5A, 1, 0, 18], 100_000).astype("u1")
    assert len(decode_bridge(noise.tobytes(), 2).rows) == 0
