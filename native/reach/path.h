/* The L and N axes of a movement, and the features of its shape. */
#pragma once

#include "movement.h"

static point farthest_point(const struct movement *m)
{
    size_t farthest = 0;
    double most = 0.0;
    for (size_t i = 1; i < m->n; i++) {
        double distance2 = norm2(m->at_m[i] - m->at_m[0]);
        if (distance2 > most)
            most = distance2, farthest = i;
    }
    return m->at_m[farthest];
}

/* The main axis of the path's deviation from the line along L, pointing to the side on which it
 * lies on average. Being taken from the path, it turns and mirrors with it. */
static point main_deviation(const struct movement *m, point along)
{
    point u = cross(along, fabs(along[0]) < 0.5 ? (point){1, 0, 0} : (point){0, 1, 0});
    u /= norm(u);
    point v = cross(along, u), sum = {0};
    double uu = 0.0, uv = 0.0, vv = 0.0;
    for (size_t i = 0; i < m->n; i++) {
        point offset = m->at_m[i] - m->at_m[0];
        double a = dot(offset, u), b = dot(offset, v);
        uu += a * a, uv += a * b, vv += b * b;
        sum += offset;
    }
    double angle = atan2(2 * uv, uu - vv) / 2;
    point axis = u * cos(angle) + v * sin(angle);
    return dot(axis, sum) < 0 ? -axis : axis;
}

/* In the plane, N points to the left of L for a right arm, and to its right for a left arm. */
static point normal_axis(const struct movement *m, point along, size_t dims, bool left)
{
    if (dims == 3)
        return main_deviation(m, along);
    return (point){-along[1], along[0]} * (left ? -1.0 : 1.0);
}

static double path_length(const point *path, size_t from, size_t to)
{
    double sum = 0.0;
    for (size_t i = from; i < to; i++)
        sum += norm(path[i + 1] - path[i]);
    return sum;
}

/* aim_m leads from the onset to the target, or to the farthest point. */
static void describe_path(const struct movement *m, point aim_m, size_t initial_last,
                          struct rn_reach *out)
{
    point along = aim_m / norm(aim_m);
    double deviation = 0.0, initial_peak = 0.0;
    for (size_t i = 0; i < m->n; i++) {
        point offset = m->at_m[i] - m->at_m[0];
        deviation += norm(offset - along * dot(offset, along));
    }
    for (size_t i = 0; i <= initial_last; i++)
        initial_peak = greater(m->speed[i], initial_peak);
    double initial_m = path_length(m->at_m, 0, initial_last);
    double length_m = initial_m + path_length(m->at_m, initial_last, m->n - 1);

    out->value[RN_MD_M] = deviation / m->n;
    out->value[RN_PATH_LENGTH_M] = length_m;
    out->value[RN_PATH_LENGTH_RATIO] = length_m / norm(aim_m);
    out->value[RN_INITIAL_DISTANCE_RATIO] = initial_m / length_m;
    out->value[RN_INITIAL_SPEED_RATIO] = initial_peak / m->peak_speed;
    if (m->has_target) {
        out->value[RN_INITIAL_DIRECTION_ERROR_RAD] =
            angle_between(aim_m, m->at_m[initial_last] - m->at_m[0]);
        out->value[RN_END_POINT_ERROR_M] = norm(m->target_m - m->at_m[m->n - 1]);
    } else {
        omit(out, RN_INITIAL_DIRECTION_ERROR_RAD, RN_NO_TARGET);
        omit(out, RN_END_POINT_ERROR_M, RN_NO_TARGET);
    }
}
