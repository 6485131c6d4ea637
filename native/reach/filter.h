/* Zero-phase low-pass filtering and differentiation of an evenly sampled path. */
#pragma once

#include "../arena.h"
#include "point.h"

#define MIN_FILTER_HZ 1.0

/* Three periods of the cut-off leave a millionth of the filter's start-up transient. */
static size_t filter_padding(double cutoff_hz)
{
    return (size_t)ceil(3 * REACH_RATE_HZ / cutoff_hz);
}

/* One pass of a second-order Butterworth filter, in place, from a steady state at its first value.
 */
static inline void butterworth_pass(point *p, size_t n, ptrdiff_t stride, double cutoff_hz)
{
    double k = tan(PI * cutoff_hz / REACH_RATE_HZ), scale = 1 / (1 + sqrt(2.0) * k + k * k);
    double b = k * k * scale, a1 = 2 * (k * k - 1) * scale,
           a2 = (1 - sqrt(2.0) * k + k * k) * scale;
    point x1 = p[0], x2 = x1, y1 = x1, y2 = x1;
    for (ptrdiff_t i = 0; i < (ptrdiff_t)n; i++) {
        point x = p[i * stride];
        point y = ((x + x2 + (x1 + x1)) * b - y2 * a2) - y1 * a1;
        x2 = x1, x1 = x, y2 = y1, y1 = y;
        p[i * stride] = y;
    }
}

/* Filters forwards and backwards. Each end is extended by its point reflection, which continues
 * both position and velocity, so a recording that starts in motion shows no transient. */
static point *low_pass(const point *path, size_t n, double cutoff_hz, struct arena *arena)
{
    size_t pad = filter_padding(cutoff_hz) < n ? filter_padding(cutoff_hz) : n - 1;
    point *padded = TAKE(arena, point, n + 2 * pad), *middle = padded + pad;
    memcpy(middle, path, n * sizeof *path);
    for (size_t i = 1; i <= pad; i++) {
        padded[pad - i] = 2 * path[0] - path[i];
        middle[n - 1 + i] = 2 * path[n - 1] - path[n - 1 - i];
    }
    butterworth_pass(padded, n + 2 * pad, 1, cutoff_hz);
    butterworth_pass(middle + n + pad - 1, n + pad, -1, cutoff_hz);
    return middle;
}

/* Central differences, and one-sided ones at the ends. */
static inline point velocity_at(const point *path, size_t n, size_t i)
{
    if (i == 0 || i + 1 == n)
        return (i ? path[i] - path[i - 1] : path[1] - path[0]) * (double)REACH_RATE_HZ;
    return (path[i + 1] - path[i - 1]) * (REACH_RATE_HZ / 2.0);
}

/* The speed at count samples from first on. Zeros follow, for a last vector to read. */
static double *speeds(const point *path, size_t n, size_t first, size_t count, struct arena *arena)
{
    double *speed = TAKE(arena, double, count + LANES);
    for (size_t i = 0; i < count; i++)
        speed[i] = norm2(velocity_at(path, n, first + i));
    store(speed + count, splat(0.0));
    for (size_t i = 0; i < count; i += LANES)
        store(speed + i, vsqrt(load(speed + i)));
    return speed;
}
