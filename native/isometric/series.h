/* A sensor's angle and magnitude series, and their moments.
 * The lanes are its four quantities: force, torque, and the running mean of each. */
#pragma once

#include "resample.h"

enum { QUANTITIES = 4, PLANES = 4 };

/* A spread of angles below this, or of magnitudes below this part of their mean, is rounding. */
#define SERIES_RESOLUTION 1e-12

struct vectors {
    const vec *x, *y, *z; /* in a plane, z is NULL and x and y are its two axes */
    size_t n;
};

struct moments {
    vec mean, max, sd, skew, kurtosis, max_deviation;
};

/* Lays out LANES quantities from first on. */
static struct vectors quantity_vectors(const struct wrench *rows, size_t n, int first,
                                       struct arena *arena)
{
    vec *axis[3] = {TAKE(arena, vec, n), TAKE(arena, vec, n), TAKE(arena, vec, n)};
    struct wrench sum = {0};
    for (size_t t = 0; t < n; t++) {
        double share = 1.0 / (double)(t + 1);
        sum.force += rows[t].force;
        sum.torque += rows[t].torque;
        const quad all[QUANTITIES] = {rows[t].force, rows[t].torque, sum.force * share,
                                      sum.torque * share};
        for (int a = 0; a < 3; a++) {
            vec v = {0};
            for (int lane = 0; lane < LANES; lane++)
                v[lane] = all[(LANES == QUANTITIES ? 0 : first) + lane][a];
            axis[a][t] = v;
        }
    }
    return (struct vectors){axis[0], axis[1], axis[2], n};
}

/* Planes are xyz, xy, xz and yz. */
static struct vectors in_plane(struct vectors v, int plane)
{
    return plane ? (struct vectors){plane == 3 ? v.y : v.x, plane == 1 ? v.y : v.z, NULL, v.n} : v;
}

/* The angles between n vectors and others, which are stride apart: 0 compares all with one.
 * The arctangent of cross over dot product stays accurate where an arccosine would not. */
static inline void angles_between(struct vectors a, struct vectors b, size_t stride, vec *angle)
{
    enum { BLOCK = 64 };
    for (size_t from = 0; from < a.n; from += BLOCK) {
        struct split_angle part[BLOCK];
        size_t count = a.n - from < BLOCK ? a.n - from : BLOCK;
        for (size_t t = from, u = from * stride; t < from + count; t++, u += stride) {
            vec k = a.x[t] * b.y[u] - a.y[t] * b.x[u], dot = vfma(a.x[t], b.x[u], a.y[t] * b.y[u]);
            if (a.z) {
                vec i = a.y[t] * b.z[u] - a.z[t] * b.y[u], j = a.z[t] * b.x[u] - a.x[t] * b.z[u];
                k = vsqrt(vfma(i, i, vfma(j, j, k * k)));
                dot = vfma(a.z[t], b.z[u], dot);
            }
            angle[t] = vabs(k);
            part[t - from].tangent = dot;
        }
        for (size_t i = 0; i < count; i++)
            part[i] = split_angle(angle[from + i], part[i].tangent);
        for (size_t i = 0; i < count; i++)
            angle[from + i] = whole_angle(part[i]);
    }
}

/* Returns the lanes whose mean vector has a direction. */
static mask deviation_angles(struct vectors v, vec *angle)
{
    vec sum[3] = {0}, size = {0};
    for (size_t t = 0; t < v.n; t++) {
        vec z = v.z ? v.z[t] : splat(0.0);
        sum[0] += v.x[t], sum[1] += v.y[t], sum[2] += z;
        size += vabs(v.x[t]) + vabs(v.y[t]) + vabs(z);
    }
    angles_between(v, (struct vectors){sum, sum + 1, sum + 2, 1}, 0, angle);
    return vabs(sum[0]) + vabs(sum[1]) + vabs(sum[2]) > size * SERIES_RESOLUTION;
}

/* There are n - 1 of these. */
static void step_angles(struct vectors v, vec *angle)
{
    struct vectors later = {v.x + 1, v.y + 1, v.z ? v.z + 1 : NULL, v.n - 1};
    angles_between(later, v, 1, angle);
}

static void magnitudes(struct vectors v, vec *magnitude)
{
    for (size_t t = 0; t < v.n; t++)
        magnitude[t] = vsqrt(vfma(v.x[t], v.x[t], vfma(v.y[t], v.y[t], v.z[t] * v.z[t])));
}

/* Population moments. Leaves the series less its mean, and fills in its differences. */
static struct moments centre_series(vec *x, vec *difference, size_t n)
{
    vec sum = {0}, low = x[0], high = x[0];
    for (size_t t = 0; t < n; t++) {
        sum += x[t];
        low = vmin(x[t], low);
        high = vmax(x[t], high);
    }
    vec mean = sum / (double)n, m2 = {0}, m3 = {0}, m4 = {0}, before = x[0];
    for (size_t t = 0; t < n; t++) {
        difference[t] = x[t] - before;
        before = x[t];
        vec e = x[t] -= mean, e2 = e * e;
        m2 += e2;
        m3 = vfma(e2, e, m3);
        m4 = vfma(e2, e2, m4);
    }
    vec variance = m2 / (double)n, sd = vsqrt(variance);
    return (struct moments){
        mean, high, sd, m3 / (m2 * sd), m4 / (m2 * variance) - 3, vmax(high - mean, mean - low)};
}
