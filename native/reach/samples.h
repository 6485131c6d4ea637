/* A reach as it was sampled: checks on it, and its resampling to an even rate. */
#pragma once

#include "../arena.h"
#include "../rehabnode.h"
#include "../sampling.h"
#include "point.h"

#define MIN_TRIAL_S 0.1
#define MAX_EXTENT_M 1.5   /* about twice an arm's length */
#define MAX_SPEED_M_S 10.0 /* reaches stay under 3 */
#define MAX_ACCELERATION_M_S2 100.0
#define MAX_NOISE_M 0.003

/* The finite samples. Times and positions count from the first of them, so that a large offset
 * costs no precision. */
struct samples {
    double *time_s;
    point *at_m;
    size_t n;
    double origin_s;
    point origin_m;
};

static enum rn_status refuse(struct rn_reach *out, enum rn_status why, double at_s, double size)
{
    out->problem_at_s = at_s;
    out->problem_size = size;
    return why;
}

static inline point row_point(const double *position_m, size_t dims, size_t i)
{
    const double *row = position_m + i * dims;
    return (point){row[0], row[1], dims == 3 ? row[2] : 0.0};
}

static inline bool is_hole(point p) { return !isfinite(p[0] + p[1] + p[2]); }

static size_t even_count(double span_s) { return (size_t)(span_s * REACH_RATE_HZ + 1e-3) + 1; }

static enum rn_status check_clock(const double *time_s, size_t n, struct rn_reach *out)
{
    size_t i = first_stall(time_s, n);
    if (i < n)
        return refuse(out, RN_BAD_TIME, time_s[i - 1], time_s[i] - time_s[i - 1]);
    double span_s = n > 1 ? time_s[n - 1] - time_s[0] : 0.0;
    if (span_s > RN_MAX_TRIAL_S)
        return refuse(out, RN_TOO_LONG, 0.0, span_s);
    if (n < 3 || span_s < MIN_TRIAL_S)
        return refuse(out, RN_TOO_SHORT, 0.0, span_s);
    return RN_OK;
}

static struct samples finite_samples(const double *time_s, const double *position_m, size_t n,
                                     size_t dims, struct arena *arena)
{
    struct samples s = {.time_s = TAKE(arena, double, n), .at_m = TAKE(arena, point, n)};
    for (size_t i = 0; i < n; i++) {
        point p = row_point(position_m, dims, i);
        if (is_hole(p))
            continue;
        if (s.n == 0) {
            s.origin_s = time_s[i];
            s.origin_m = p;
        }
        s.time_s[s.n] = time_s[i] - s.origin_s;
        s.at_m[s.n++] = p - s.origin_m;
    }
    return s;
}

/* A jump is a step that is too fast, or a sample too far off the line between its neighbours.
 * The second test catches steps of about 1 cm at 200 Hz, which are not too fast but too sudden. */
static enum rn_status check_motion(const struct samples *s, struct rn_reach *out)
{
    const double *t = s->time_s;
    const point *p = s->at_m;
    double extent2 = 0.0;
    for (size_t i = 0; i < s->n; i++)
        extent2 = greater(norm2(p[i]), extent2);
    if (extent2 > MAX_EXTENT_M * MAX_EXTENT_M)
        return refuse(out, RN_TOO_FAR, 0.0, sqrt(extent2));

    for (size_t i = 1; i < s->n; i++) {
        size_t next = i + 1 < s->n ? i + 1 : i;
        double before_s = t[i] - t[i - 1], after_s = t[next] - t[i];
        point step = p[i] - p[i - 1], onward = p[next] - p[i];
        point bend = step * after_s - onward * before_s;
        double step_limit = 2 * MAX_NOISE_M + MAX_SPEED_M_S * before_s;
        double bend_limit =
            (MAX_NOISE_M + MAX_ACCELERATION_M_S2 / 2 * before_s * after_s) * (before_s + after_s);
        if (norm2(step) > step_limit * step_limit || norm2(bend) > bend_limit * bend_limit)
            return refuse(out, RN_JUMP, s->origin_s + t[i], greater(norm(step), norm(onward)));
    }
    return RN_OK;
}

/* Refuses the first hole or gap that touches the span from from_s to to_s. A hole reaches as far
 * as its neighbours, so a marker lost for good in mid-movement is caught too. */
static enum rn_status check_complete(const double *time_s, const double *position_m, size_t n,
                                     size_t dims, double from_s, double to_s, struct rn_reach *out)
{
    for (size_t i = 0; i < n; i++) {
        double before_s = time_s[i ? i - 1 : 0], after_s = time_s[i + 1 < n ? i + 1 : i];
        if (before_s > to_s)
            break;
        if (after_s >= from_s && is_hole(row_point(position_m, dims, i)))
            return refuse(out, RN_HOLE, time_s[i], 0.0);
        if (time_s[i] >= from_s && time_s[i] - before_s > MAX_GAP_S)
            return refuse(out, RN_GAP, before_s, time_s[i] - before_s);
    }
    return RN_OK;
}

/* The slope at sample i of the parabola through it and its neighbours. */
static inline point slope_at(const struct samples *s, size_t i)
{
    const double *t = s->time_s;
    const point *p = s->at_m;
    if (i == 0 || i + 1 == s->n) {
        size_t a = i ? i - 1 : 0;
        return (p[a + 1] - p[a]) / (t[a + 1] - t[a]);
    }
    double before_s = t[i] - t[i - 1], after_s = t[i + 1] - t[i];
    return ((p[i] - p[i - 1]) * (after_s * after_s) + (p[i + 1] - p[i]) * (before_s * before_s)) *
           (1.0 / (before_s * after_s * (before_s + after_s)));
}

/* Cubic Hermite interpolation: straight lines would put a kink, and so false jerk, at each slow or
 * dropped sample. Gaps are bridged straight, since a cubic would swing on the noise at their ends.
 */
static void resample(const struct samples *s, point *even_m, size_t m)
{
    const double *t = s->time_s;
    size_t i = 0;
    for (size_t k = 0; k < m; k++) {
        double now_s = (double)k * (1.0 / REACH_RATE_HZ);
        while (i + 2 < s->n && t[i + 1] <= now_s + 1e-9)
            i++;
        if (now_s - t[i] < 1e-9) {
            even_m[k] = s->at_m[i];
            continue;
        }
        double width_s = t[i + 1] - t[i], u = (now_s - t[i]) / width_s;
        point chord = s->at_m[i + 1] - s->at_m[i];
        even_m[k] = s->at_m[i] + chord * u;
        if (width_s <= MAX_GAP_S) {
            point early = slope_at(s, i) * width_s - chord;
            point late = slope_at(s, i + 1) * width_s - chord;
            even_m[k] += (early * (1 - u) - late * u) * (u * (1 - u));
        }
    }
}
