"""The filter and the forward search in vectorised NumPy: the reference, and the speed baseline.

They take the same shortcuts as the kernels: single floats, distances updated a feature at a time,
permutations that stop early, and closed-form leave-one-out. Controls come first.
"""

import numpy as np

VARIANCES = 16 / 2.0 ** np.arange(12)


def _log_distances(x, k):
    """Summed over sorted rows, to each one's k-th nearest neighbour; a column for each feature."""
    n, far = len(x), np.full((k, x.shape[1]), 1e9, x.dtype)
    padded = np.concatenate([-far, x, far])
    nearest = np.minimum(padded[2 * k :] - x, x - padded[:n])
    for a in range(1, k):
        wider = np.maximum(x - padded[k - a : k - a + n], padded[2 * k - a : 2 * k - a + n] - x)
        np.minimum(nearest, wider, out=nearest)
    return np.log2(nearest).sum(axis=0, dtype=float)


def information_filter(values, is_control, shuffles, max_beaten, k=10):
    """For features with no ties."""
    passed = np.zeros(values.shape[1], bool)
    for start in range(0, len(passed), 2048):  # blocks that stay in the cache
        block = values[:, start : start + 2048].astype(np.float32)
        observed = sum(
            _log_distances(np.sort(block[side], 0), k) for side in (is_control, ~is_control)
        )
        ordered, alive, beaten = (
            np.sort(block, axis=0),
            np.arange(len(observed)),
            np.zeros(len(observed)),
        )
        for done, batch in enumerate(
            np.array_split(shuffles, [10, 20, 40, 70, 120, 200, 350, 600])
        ):
            rows = np.argsort(~batch, kind="stable").T
            step = len(batch) if done > 3 else 1  # few features are left, so take many at once
            for at in range(0, len(batch), max(step, 1)):
                x = ordered[rows[:, at : at + step]].reshape(len(rows), -1)
                sums = sum(_log_distances(part, k) for part in np.split(x, [is_control.sum()]))
                beaten += (sums.reshape(min(step, len(batch) - at), -1) <= observed + 1e-4).sum(
                    axis=0
                )
            kept = beaten <= max_beaten
            ordered, alive, beaten, observed = (
                ordered[:, kept],
                alive[kept],
                beaten[kept],
                observed[kept],
            )
        passed[start + alive] = True
    return passed


def _log_mean_kernels(squared, variances, dims, count):
    """Candidate, then variance, then subject."""
    least = squared.min(axis=2)
    beyond = squared - least[..., None]
    rates = (0.5 / variances).astype(np.float32)
    sums = [
        np.exp(np.maximum(beyond * -rate[..., None, None], -30)).sum(axis=2) for rate in rates.T
    ]
    sums = np.stack(sums, axis=1).astype(float)
    return (
        np.log(sums / count)
        - (0.5 / variances)[..., None] * least[:, None]
        - dims / 2 * np.log(variances)[..., None]
    )


def kde(squared, target, weight, dims):
    controls, each = int(target.sum()), np.arange(len(squared))
    density = np.empty((2, *squared.shape[:2]))
    for c, (own, other) in enumerate([np.s_[:controls, controls:], np.s_[controls:, :controls]]):
        count = squared[:, own].shape[1]
        within = _log_mean_kernels(squared[:, own, own], VARIANCES[None], dims, count - 1)
        best = within.sum(axis=2).argmax(axis=1)
        density[c, :, own] = within[each, best]
        density[c, :, other] = _log_mean_kernels(
            squared[:, other, own], VARIANCES[best, None], dims, count
        )[:, 0]
    return 1 / (1 + np.exp((density[1] - density[0]).clip(-60, 60)))


def knn(squared, target, weight, dims):
    votes = (np.argpartition(squared, 4, axis=2)[..., :5] < target.sum()).sum(axis=2)
    for_control, for_stroke = votes / target.sum(), (5 - votes) / (1 - target).sum()
    return for_control / (for_control + for_stroke)


def lssvm(squared, target, weight, dims):
    kernel = np.exp(np.maximum(squared / np.float32(-2 * dims), -30))
    inverse = np.linalg.inv(kernel + np.diag(1 + 1 / weight).astype(np.float32))
    of_y, of_one = inverse @ target.astype(np.float32), inverse.sum(axis=2)
    total = of_one.sum(axis=1, keepdims=True)
    weights = of_y - of_one * of_y.sum(axis=1, keepdims=True) / total
    return target - weights / (np.einsum("cii->ci", inverse) - of_one**2 / total)


def score_candidates(classifier, base, candidates, target, weight, dims):
    decisions = []
    for start in range(0, len(candidates), 16):
        x = candidates[start : start + 16]
        decisions.append(classifier(base + (x[:, :, None] - x[:, None]) ** 2, target, weight, dims))
    miss = np.concatenate(decisions).clip(0, 1) - target
    return (np.abs(miss) < 0.5) @ weight / len(target), miss**2 @ weight / len(target)


def forward_search(classifier, values, is_control, steps=10):
    """The chosen columns, and the leave-one-out accuracy after each."""
    candidates = ((values - values.mean(axis=0)) / values.std(axis=0)).T.astype(
        np.float32, order="C"
    )
    target, base = is_control.astype(float), 1e9 * np.eye(len(values), dtype=np.float32)
    weight = 0.5 / np.where(is_control, target.mean(), 1 - target.mean())
    chosen, accuracies = [], []
    for dims in range(1, steps + 1):
        accuracy, error = score_candidates(classifier, base, candidates, target, weight, dims)
        accuracy[chosen] = -1
        chosen.append(np.lexsort((error, -accuracy.round(6)))[0])
        accuracies.append(accuracy[chosen[-1]])
        base += (candidates[chosen[-1], :, None] - candidates[chosen[-1]]) ** 2
    return chosen, accuracies
