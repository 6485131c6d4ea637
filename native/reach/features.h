/* From one reach's samples to all its features. docs/reach-features.md defines them. */
#pragma once

#include "filter.h"
#include "joints.h"
#include "path.h"
#include "samples.h"
#include "smoothness.h"
#include "submovements.h"
#include "window.h"

#define JERK_FILTER_HZ 4.0
#define MIN_MOVEMENT_SAMPLES 5

static inline size_t reach_work_bytes(const double *time_s, size_t n)
{
    double span_s = n > 1 ? time_s[n - 1] - time_s[0] : 0.0;
    if (!(span_s > 0 && span_s <= RN_MAX_TRIAL_S))
        return 0; /* check_clock() refuses these before any memory is taken */
    size_t m = even_count(span_s), padded = m + 2 * filter_padding(MIN_FILTER_HZ);
    return n * (sizeof(double) + sizeof(point)) + (m + 2 * padded) * sizeof(point) +
           m * 4 * sizeof(double) +
           (m / 2 + 1) * (sizeof(struct summit) + 5 * sizeof(struct peak)) + sparc_work_bytes(m) +
           4096;
}

static void set_smoothness(struct rn_reach *out, enum rn_reach_feature feature, double value)
{
    out->value[feature] = value;
    if (isnan(value))
        omit(out, feature, RN_NO_JERK);
}

static void describe_timing(struct movement *m, const struct window *w,
                            const struct rn_reach_setup *setup, struct rn_reach *out)
{
    size_t fastest = 0;
    double sum = 0.0;
    for (size_t i = 0; i < m->n; i++) {
        sum += m->speed[i];
        if (m->speed[i] > m->peak_speed)
            m->peak_speed = m->speed[fastest = i];
    }
    out->value[RN_DURATION_S] = (w->end - w->onset) / REACH_RATE_HZ;
    out->value[RN_MV_M_S] = sum / m->n;
    out->value[RN_PEAK_SPEED_M_S] = m->peak_speed;
    out->value[RN_TIME_TO_PEAK_S] = (w->first + fastest - w->onset) / REACH_RATE_HZ;
    out->value[RN_REACTION_TIME_S] = out->onset_s - setup->cue_s;
    if (!setup->has_cue)
        omit(out, RN_REACTION_TIME_S, RN_NO_CUE);
    else if (w->starts_moving || !(out->onset_s >= setup->cue_s))
        omit(out, RN_REACTION_TIME_S, RN_BEFORE_CUE);
}

/* Fills in the L and N profiles. The whole path gives the movement's ends their neighbours. */
static void project(struct movement *m, const point *path, size_t n, point along, point across,
                    struct arena *arena, struct rn_reach *out)
{
    double *l = TAKE(arena, double, m->n), *normal = TAKE(arena, double, m->n);
    double l_sum = 0.0, n_sum = 0.0;
    for (size_t i = 0; i < m->n; i++) {
        point velocity = velocity_at(path, n, (size_t)(m->at_m - path) + i);
        l_sum += l[i] = dot(velocity, along);
        n_sum += fabs(normal[i] = dot(velocity, across));
    }
    m->along = l;
    m->across = normal;
    out->value[RN_MV_L_M_S] = l_sum / m->n;
    out->value[RN_MV_N_M_S] = n_sum / m->n;
}

static double extent_of(const point *path, size_t n)
{
    return norm(farthest_point(&(struct movement){.at_m = path, .n = n}) - path[0]);
}

static enum rn_status measure_reach(const double *time_s, const double *position_m, size_t rows,
                                    size_t dims, const struct rn_reach_setup *setup,
                                    struct arena *arena, struct rn_reach *out)
{
    enum rn_status status = check_clock(time_s, rows, out);
    if (status != RN_OK)
        return status;
    struct samples s = finite_samples(time_s, position_m, rows, dims, arena);
    if (s.n < 3 || s.time_s[s.n - 1] < MIN_TRIAL_S)
        return check_complete(time_s, position_m, rows, dims, -INFINITY, INFINITY, out);
    if ((status = check_motion(&s, out)) != RN_OK)
        return status;
    point target_m = row_point(setup->target_m, dims, 0) - s.origin_m;
    if (setup->has_target && !(norm(target_m) <= MAX_EXTENT_M))
        return refuse(out, RN_TARGET_TOO_FAR, 0.0, norm(target_m));

    size_t n = even_count(s.time_s[s.n - 1]);
    point *even = TAKE(arena, point, n);
    resample(&s, even, n);
    const point *path = low_pass(even, n, setup->filter_hz, arena);
    const double *speed = speeds(path, n, 0, n, arena);

    struct window w;
    if (!find_window(path, speed, n, &w)) {
        /* Inability is only claimed of a recording that could have shown a movement. */
        status = check_complete(time_s, position_m, rows, dims, -INFINITY, INFINITY, out);
        return status != RN_OK ? status : refuse(out, RN_NO_MOVEMENT, 0.0, extent_of(path, n));
    }
    out->onset_s = s.origin_s + w.onset / REACH_RATE_HZ;
    out->end_s = s.origin_s + w.end / REACH_RATE_HZ;
    out->starts_moving = w.starts_moving;
    out->ends_moving = w.ends_moving;
    status = check_complete(time_s, position_m, rows, dims, out->onset_s - MAX_GAP_S,
                            out->end_s + MAX_GAP_S, out);
    if (status != RN_OK)
        return status;

    struct movement m = {.at_m = path + w.first,
                         .speed = speed + w.first,
                         .n = w.last - w.first + 1,
                         .target_m = target_m};
    if (m.n < MIN_MOVEMENT_SAMPLES)
        return refuse(out, RN_NO_MOVEMENT, 0.0, extent_of(path, n));
    out->target_at_start = setup->has_target && norm(target_m - m.at_m[0]) < STILL_M;
    m.has_target = setup->has_target && !out->target_at_start;
    point reached_m = farthest_point(&m) - m.at_m[0];
    point aim_m = m.has_target ? target_m - m.at_m[0] : reached_m, along = aim_m / norm(aim_m);
    out->value[RN_EXTENT_M] = norm(reached_m);

    describe_timing(&m, &w, setup, out);
    project(&m, path, n, along, normal_axis(&m, along, dims, setup->left), arena, out);
    describe_path(&m, aim_m, describe_submovements(&m, arena, out), out);
    describe_joints(&m, s.origin_m, dims, setup, out);
    set_smoothness(out, RN_SPARC, sparc(m.speed, m.n, REACH_RATE_HZ, arena));
    set_smoothness(out, RN_LDLJ, ldlj(m.speed, m.n));
    const point *slow = low_pass(even, n, JERK_FILTER_HZ, arena);
    set_smoothness(out, RN_LDLJ_4HZ, ldlj(speeds(slow, n, w.first, m.n, arena), m.n));
    return RN_OK;
}

static enum rn_status reach_features(const double *time_s, const double *position_m, size_t n,
                                     size_t dims, const struct rn_reach_setup *setup, void *work,
                                     size_t work_bytes, struct rn_reach *out)
{
    struct arena arena = arena_open(work, work_bytes);
    *out = (struct rn_reach){0};
    enum rn_status status = measure_reach(time_s, position_m, n, dims, setup, &arena, out);
    arena_close(&arena);
    return status;
}
