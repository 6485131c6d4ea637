/* Brings a six-axis sensor to 100 Hz.
 *
 * Samples are first put on an even grid at a multiple of 100 Hz, then filtered and thinned. The
 * grid is moved by up to half its step to meet the sensor's own samples. Interpolating midway would
 * smooth the noise, so step angles would depend on when the device was switched on. */
#pragma once

#include "../arena.h"
#include "../rehabnode.h"
#include "../sampling.h"
#include "../simd.h"

enum { ISOMETRIC_RATE_HZ = 100, TAPS_PER_SIDE = 10 };

/* Low enough that 50 Hz and 60 Hz mains fall in the stop band. */
#define ANTI_ALIAS_HZ 40.0

/* x, y, z and the magnitude, which is filled in once the baseline is gone. */
struct wrench {
    quad force, torque;
};

static inline struct wrench wrench_at(const struct rn_sensor *sensor, size_t i)
{
    const double *v = sensor->values + i * RN_AXES;
    return (struct wrench){{v[0], v[1], v[2]}, {v[3], v[4], v[5]}};
}

static void interpolate(const struct rn_sensor *sensor, struct cover cover, double start_s,
                        double step_s, struct wrench *out, size_t count)
{
    const double *t = sensor->time_s;
    size_t i = cover.first;
    double shift_s = remainder(t[i] - start_s, step_s);
    for (size_t k = 0; k < count; k++) {
        double since_s = shift_s + (double)k * step_s;
        while (i + 2 < cover.last && t[i + 1] - start_s <= since_s)
            i++;
        double u = (since_s - (t[i] - start_s)) / (t[i + 1] - t[i]);
        struct wrench a = wrench_at(sensor, i), b = wrench_at(sensor, i + 1);
        if (u < 1e-6 || u > 1 - 1e-6)
            out[k] = u < 0.5 ? a : b;
        else
            out[k] = (struct wrench){a.force + (b.force - a.force) * u,
                                     a.torque + (b.torque - a.torque) * u};
    }
}

/* A Hamming-windowed sinc, from its centre outwards. */
static double *low_pass_taps(size_t factor, struct arena *arena)
{
    size_t half = TAPS_PER_SIDE * factor;
    double *tap = TAKE(arena, double, half + 1), sum = tap[0] = 1.0;
    for (size_t j = 1; j <= half; j++) {
        double phase = 2 * PI * ANTI_ALIAS_HZ * j / (ISOMETRIC_RATE_HZ * factor);
        tap[j] = sin(phase) / phase * (0.54 + 0.46 * cos(PI * j / half));
        sum += 2 * tap[j];
    }
    for (size_t j = 0; j <= half; j++)
        tap[j] /= sum;
    return tap;
}

static void filter_at(const struct wrench *centre, const double *tap, size_t half,
                      struct wrench *out)
{
    enum { VECTORS = 8 / LANES };
    const vec *mid = (const vec *)centre;
    vec sum[2][VECTORS] = {0};
    for (ptrdiff_t j = 1; j <= (ptrdiff_t)half; j += 2)
        for (int odd = 0; odd < 2; odd++)
            for (int v = 0; v < VECTORS; v++) {
                vec both = mid[(j + odd) * VECTORS + v] + mid[-(j + odd) * VECTORS + v];
                sum[odd][v] = vfma(both, splat(tap[j + odd]), sum[odd][v]);
            }
    for (int v = 0; v < VECTORS; v++)
        store((double *)out + v * LANES, vfma(mid[v], splat(tap[0]), sum[0][v] + sum[1][v]));
}

static inline size_t resample_work_bytes(size_t samples, size_t m)
{
    return (2 * samples + 2 * m + 64) * (sizeof(struct wrench) + sizeof(double));
}

/* Fills m rows from start_s on. The sensor has two or more samples there. */
static void resample_sensor(const struct rn_sensor *sensor, double start_s, double end_s,
                            struct wrench *even, size_t m, struct arena *arena)
{
    struct cover cover = covering(sensor->time_s, sensor->n, start_s, end_s);
    double span_s = sensor->time_s[cover.last - 1] - sensor->time_s[cover.first];
    double rate_hz = (cover.last - cover.first - 1) / greater(span_s, end_s - start_s);
    size_t factor = (size_t)greater(ceil(rate_hz / ISOMETRIC_RATE_HZ - 0.05), 1.0);
    double step_s = 1.0 / (ISOMETRIC_RATE_HZ * factor);
    if (factor == 1) {
        interpolate(sensor, cover, start_s, step_s, even, m);
        return;
    }
    size_t mark = arena->used, half = TAPS_PER_SIDE * factor, count = (m - 1) * factor + 1;
    struct wrench *fine = TAKE(arena, struct wrench, count + 2 * half) + half;
    interpolate(sensor, cover, start_s, step_s, fine, count);
    for (size_t j = 1; j <= half; j++) {
        *(fine - j) = fine[j];
        fine[count - 1 + j] = fine[count - 1 - j];
    }
    const double *tap = low_pass_taps(factor, arena);
    for (size_t k = 0; k < m; k++)
        filter_at(fine + k * factor, tap, half, even + k);
    arena_release(arena, mark);
}
