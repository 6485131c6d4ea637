/* Puts each family's values in their places in the catalogue, or says why they are missing.
 * A family is computed only where one of its features is wanted. */
#pragma once

#include "autoregression.h"
#include "exponentials.h"
#include "information.h"
#include "series.h"

enum {
    MOMENTS = 5,
    ANGLE_STATISTICS = 11,
    FIT_VALUES = 5,
    MAGNITUDES_AT = PLANES * 2 * QUANTITIES * ANGLE_STATISTICS,
    FITS_AT = MAGNITUDES_AT + QUANTITIES * MOMENTS,
    PAIRS_AT = RN_SENSORS * RN_SENSOR_FEATURES,

    /* The fewest samples in a window. Mutual information grows by chance in short ones. */
    MIN_FOR_MOMENTS = 10,
    MIN_FOR_MODELS = 50,
    MIN_FOR_INFORMATION = 200,
};
_Static_assert(FITS_AT + 8 * FIT_VALUES == RN_SENSOR_FEATURES, "a sensor's features");
_Static_assert(PAIRS_AT + RN_SENSORS * (RN_SENSORS - 1) * 2 == RN_ISOMETRIC_FEATURES, "all");

struct effort {
    const struct wrench *rows[RN_SENSORS]; /* from onset; NULL for a sensor that is not there */
    size_t n;
    const uint8_t *wanted;
    struct rn_isometric *out;
};

static bool any_wanted(const struct effort *e, size_t at, size_t count)
{
    return memchr(e->wanted + at, 1, count) != NULL;
}

static void put(const struct effort *e, size_t at, double value, enum rn_missing why)
{
    e->out->value[at] = why ? NAN : value;
    e->out->missing[at] = (uint8_t)(why || isfinite(value) ? why : RN_CONSTANT);
}

/* The first fault among the axes (a bit each) of a sensor's force or torque, or else whether the
 * window is too short. */
static enum rn_missing obstacle(const struct effort *e, size_t sensor, int torque, int axes,
                                size_t min_samples)
{
    for (int axis = 0; axis < 3; axis++)
        if (axes >> axis & 1 && e->out->channel[sensor][3 * torque + axis].fault)
            return e->out->channel[sensor][3 * torque + axis].fault;
    return e->n < min_samples ? RN_SHORT_WINDOW : RN_PRESENT;
}

static void put_moments(const struct effort *e, size_t at, const struct moments *m, int lane,
                        enum rn_missing why, bool constant)
{
    put(e, at, m->mean[lane], why);
    put(e, at + 1, m->max[lane], why);
    put(e, at + 2, m->sd[lane], why);
    put(e, at + 3, m->skew[lane], why || !constant ? why : RN_CONSTANT);
    put(e, at + 4, m->kurtosis[lane], why || !constant ? why : RN_CONSTANT);
}

/* One angle series, of LANES quantities that start with a force or a velocity. */
static void describe_angles(const struct effort *e, size_t sensor, size_t at, int plane, bool step,
                            struct vectors v, vec *series, vec *difference)
{
    static const int axes_of[PLANES] = {7, 3, 5, 6};
    mask directed = ~(mask){0};
    if (step)
        step_angles(in_plane(v, plane), series);
    else
        directed = deviation_angles(in_plane(v, plane), series);
    struct moments m = centre_series(series, difference, v.n - step);
    struct autoregression ar = {0};
    bool modelled = false;
    for (int lane = 0; lane < LANES && v.n >= MIN_FOR_MODELS; lane++)
        modelled |= any_wanted(e, at + lane * ANGLE_STATISTICS + MOMENTS + 1, 5);
    if (modelled)
        ar = autoregress(series, difference, v.n - step);

    for (int lane = 0; lane < LANES; lane++, at += ANGLE_STATISTICS) {
        enum rn_missing why = obstacle(e, sensor, lane % 2, axes_of[plane], MIN_FOR_MOMENTS);
        why = why || directed[lane] ? why : RN_NO_DIRECTION;
        bool constant = m.sd[lane] <= SERIES_RESOLUTION;
        put_moments(e, at, &m, lane, why, constant);
        put(e, at + MOMENTS, m.max_deviation[lane], why);
        why = why ? why : !modelled ? RN_SHORT_WINDOW : constant ? RN_CONSTANT : RN_PRESENT;
        put(e, at + MOMENTS + 1, ar.order[lane], why);
        for (int k = 0; k < 3; k++)
            put(e, at + MOMENTS + 2 + k, ar.coefficient[k][lane], why);
        put(e, at + MOMENTS + 5, ar.noise[lane], why);
    }
}

static void describe_series(const struct effort *e, size_t sensor, struct arena *arena)
{
    size_t base = sensor * RN_SENSOR_FEATURES;
    for (int first = 0; first < QUANTITIES && any_wanted(e, base, FITS_AT); first += LANES) {
        size_t mark = arena->used;
        struct vectors v = quantity_vectors(e->rows[sensor], e->n, first, arena);
        vec *series = TAKE(arena, vec, e->n), *difference = TAKE(arena, vec, e->n);
        for (int kind = 0; kind < PLANES * 2; kind++) {
            size_t at = base + (kind * QUANTITIES + first) * ANGLE_STATISTICS;
            if (any_wanted(e, at, LANES * ANGLE_STATISTICS))
                describe_angles(e, sensor, at, kind / 2, kind % 2, v, series, difference);
        }
        magnitudes(v, series);
        struct moments m = centre_series(series, difference, e->n);
        for (int lane = 0; lane < LANES; lane++)
            put_moments(e, base + MAGNITUDES_AT + (first + lane) * MOMENTS, &m, lane,
                        obstacle(e, sensor, lane % 2, 7, MIN_FOR_MOMENTS),
                        m.sd[lane] <= SERIES_RESOLUTION * m.mean[lane]);
        arena_release(arena, mark);
    }
}

static void describe_fits(const struct effort *e, struct arena *arena)
{
    size_t mark = arena->used;
    const struct rate_grid *grid = NULL;
    for (size_t sensor = 0; sensor < RN_SENSORS; sensor++)
        for (int c = 0; c < 8 && e->rows[sensor]; c++) {
            size_t at = sensor * RN_SENSOR_FEATURES + FITS_AT + c * FIT_VALUES;
            if (!any_wanted(e, at, FIT_VALUES))
                continue;
            int axes = c % 4 == 3 ? 7 : 1 << c % 4;
            enum rn_missing why = obstacle(e, sensor, c / 4, axes, MIN_FOR_MODELS);
            struct fit fit = {0};
            double residual = 0.0;
            if (!why) {
                grid = grid ? grid : make_rate_grid(e->n, arena);
                residual =
                    fit_exponentials(grid, (const double *)e->rows[sensor] + c, 8, arena, &fit);
                why = isfinite(residual) ? RN_PRESENT : RN_CONSTANT;
            }
            for (int term = 0; term < 2; term++) {
                put(e, at + 2 * term, fit.weight[term], why);
                put(e, at + 2 * term + 1, fit.rate[term] * ISOMETRIC_RATE_HZ, why);
            }
            put(e, at + 4, residual, why);
        }
    arena_release(arena, mark);
}

static void describe_pairs(const struct effort *e, int torque, struct arena *arena)
{
    size_t mark = arena->used, at = PAIRS_AT + 2 * torque;
    const double *c_ln_c = NULL;
    const struct binned *binned[RN_SENSORS] = {0};
    bool tried[RN_SENSORS] = {0};
    for (size_t a = 0; a < RN_SENSORS; a++)
        for (size_t b = a + 1; b < RN_SENSORS; b++, at += 4) {
            if (!e->rows[a] || !e->rows[b] || !any_wanted(e, at, 2))
                continue;
            enum rn_missing why = obstacle(e, a, torque, 7, 0);
            why = why ? why : obstacle(e, b, torque, 7, MIN_FOR_INFORMATION);
            for (size_t s = a; s <= b && !why; s += b - a) {
                c_ln_c = c_ln_c ? c_ln_c : c_ln_c_table(e->n, arena);
                const double *magnitude = (const double *)e->rows[s] + 4 * torque + 3;
                if (!tried[s])
                    binned[s] = bin_series(magnitude, 8, e->n, c_ln_c, arena);
                tried[s] = true;
                why = binned[s] ? RN_PRESENT : RN_CONSTANT;
            }
            int lag = 0;
            put(e, at, why ? 0.0 : best_lag(binned[a], binned[b], e->n, c_ln_c, &lag), why);
            put(e, at + 1, (double)lag / ISOMETRIC_RATE_HZ, why);
        }
    arena_release(arena, mark);
}

static inline size_t catalogue_work_bytes(size_t n)
{
    return 5 * n * sizeof(quad) + fit_work_bytes(n) + RN_SENSORS * binned_bytes(n) + 4096;
}

static void describe_effort(const struct effort *e, struct arena *arena)
{
    for (size_t sensor = 0; sensor < RN_SENSORS; sensor++)
        if (e->rows[sensor])
            describe_series(e, sensor, arena);
    describe_fits(e, arena);
    describe_pairs(e, 0, arena);
    describe_pairs(e, 1, arena);
}
