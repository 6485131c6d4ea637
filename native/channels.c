/* Tells whether a channel is missing, has lost samples, is saturated or is frozen.
 *
 * A file does not say what its sensors' range is, so the last two are told by noise: a live channel
 * changes at almost every sample, and often turns. One that is too coarse or too clean for that is
 * only called frozen if it never changes at all. */
#include <math.h>

#include "rehabnode.h"
#include "sampling.h"

#define FROZEN_S 0.5
#define SATURATED_S 0.05
#define PROBE_S 0.25
enum { MIN_SATURATED_REPEATS = 4, MIN_TURNS = 4 };

static struct rn_channel_check found(enum rn_missing fault, double at_s)
{
    return (struct rn_channel_check){fault, at_s};
}

static struct rn_channel_check check_repeats(const double *t, const double *v, size_t n,
                                             size_t stride)
{
    size_t probed = samples_before(t, n, t[0] + PROBE_S), changes = 0, turns = 0;
    for (size_t i = 1; i < probed; i++)
        changes += v[i * stride] != v[(i - 1) * stride];
    for (size_t i = 2; i < n; i++)
        turns +=
            (v[i * stride] - v[(i - 1) * stride]) * (v[(i - 1) * stride] - v[(i - 2) * stride]) < 0;
    if (2 * changes < probed || turns < MIN_TURNS)
        return found(RN_PRESENT, 0.0);

    double low = v[0], high = v[0];
    for (size_t i = 1; i < n; i++) {
        low = v[i * stride] < low ? v[i * stride] : low;
        high = v[i * stride] > high ? v[i * stride] : high;
    }
    double clipped_s = 0.0, first_clipped_s = NAN;
    for (size_t from = 0, to = 0, repeats = 0; from < n; from = ++to) {
        double value = v[from * stride];
        while (to + 1 < n && v[(to + 1) * stride] == value)
            to++;
        if (to > from && (value == low || value == high)) {
            first_clipped_s = repeats ? first_clipped_s : t[from];
            repeats += to - from;
            clipped_s += t[to] - t[from];
            if (repeats >= MIN_SATURATED_REPEATS && clipped_s >= SATURATED_S)
                return found(RN_SATURATED, first_clipped_s);
        } else if (t[to] - t[from] >= FROZEN_S)
            return found(RN_FROZEN, t[from]);
    }
    return found(RN_PRESENT, 0.0);
}

struct rn_channel_check rn_check_channel(const double *time_s, const double *values, size_t n,
                                         size_t stride, double from_s, double to_s)
{
    struct cover cover = covering(time_s, n, from_s, to_s);
    if (cover.last < cover.first + 2)
        return found(RN_MISSING_CHANNEL, from_s);
    const double *t = time_s + cover.first, *v = values + cover.first * stride;
    n = cover.last - cover.first;

    size_t repeats = 0, holes = 0;
    double longest_s = 0.0, sum = v[0];
    for (size_t i = 1; i < n; i++) {
        sum += v[i * stride];
        longest_s = t[i] - t[i - 1] > longest_s ? t[i] - t[i - 1] : longest_s;
        repeats += v[i * stride] == v[(i - 1) * stride];
    }
    for (size_t i = 0; i < n && !isfinite(sum); i++)
        holes += !isfinite(v[i * stride]);
    if (holes == n)
        return found(RN_MISSING_CHANNEL, from_s);
    if (t[0] - from_s > MAX_GAP_S)
        return found(RN_LOST_SAMPLES, from_s);
    for (size_t i = 0; holes > 0 || longest_s > MAX_GAP_S; i++)
        if (!isfinite(v[i * stride]) || (i + 1 < n && t[i + 1] - t[i] > MAX_GAP_S))
            return found(RN_LOST_SAMPLES, t[i]);
    if (to_s - t[n - 1] > MAX_GAP_S)
        return found(RN_LOST_SAMPLES, t[n - 1]);
    if (repeats + 1 == n)
        return found(RN_FROZEN, t[0]);
    return repeats >= MIN_SATURATED_REPEATS ? check_repeats(t, v, n, stride)
                                            : found(RN_PRESENT, 0.0);
}
