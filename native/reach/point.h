/* Points and directions in space. A planar one has z = 0; the fourth lane is always 0. */
#pragma once

#include "../simd.h"

typedef quad point;

enum { REACH_RATE_HZ = 200 };

/* How far the hand must get to have moved, and how near it must stay to have stopped. */
#define STILL_M 0.01

static inline double dot(point a, point b)
{
    point p = a * b;
    return p[0] + p[1] + p[2];
}

static inline double norm2(point a) { return dot(a, a); }

static inline double norm(point a) { return sqrt(norm2(a)); }

static inline point cross(point a, point b)
{
    return (point){a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

static inline double angle_between(point a, point b) { return atan2(norm(cross(a, b)), dot(a, b)); }
