/* Vectors of LANES doubles, on the compiler's vector extensions.
 * LANES is 2 for SSE2 and NEON, and 4 for AVX2; the including file sets it. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define PI 3.14159265358979323846

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef int64_t mask __attribute__((vector_size(8 * LANES)));
typedef uint64_t bits __attribute__((vector_size(8 * LANES)));

/* Four doubles whatever LANES is. Only its arithmetic is fast everywhere, not its comparisons. */
typedef double quad __attribute__((vector_size(32)));

/* Unlike fmin() and fmax(), these compile to one instruction. */
static inline double lesser(double a, double b) { return a < b ? a : b; }
static inline double greater(double a, double b) { return a > b ? a : b; }
static inline double clamp(double x, double low, double high)
{
    return lesser(greater(x, low), high);
}

static inline vec splat(double x) { return x - (vec){0}; }

static inline vec lane_numbers(void)
{
    vec v = {0};
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = lane;
    return v;
}

static inline vec load(const double *from)
{
    vec v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void store(double *to, vec v) { memcpy(to, &v, sizeof v); }

static inline vec keep(mask where, vec v) { return (vec)(where & (mask)v); }

static inline vec choose(mask where, vec yes, vec no)
{
    return (vec)((where & (mask)yes) | (~where & (mask)no));
}

static inline double total(vec v)
{
    double sum = v[0];
    for (int lane = 1; lane < LANES; lane++)
        sum += v[lane];
    return sum;
}

/* a * b + c, in one rounding where the instruction set has it. */
static inline vec vfma(vec a, vec b, vec c)
{
#if LANES == 4
    return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
    return vfmaq_f64(c, a, b);
#else
    return a * b + c;
#endif
}

static inline vec vsqrt(vec v)
{
    for (int lane = 0; lane < LANES; lane++)
        v[lane] = sqrt(v[lane]);
    return v;
}

/* Of numbers; what these give for NaN differs between instruction sets. */
#if LANES == 4
static inline vec vmax(vec a, vec b) { return _mm256_max_pd(a, b); }
static inline vec vmin(vec a, vec b) { return _mm256_min_pd(a, b); }
#elif defined(__x86_64__)
static inline vec vmax(vec a, vec b) { return _mm_max_pd(a, b); }
static inline vec vmin(vec a, vec b) { return _mm_min_pd(a, b); }
#elif defined(__aarch64__)
static inline vec vmax(vec a, vec b) { return vmaxq_f64(a, b); }
static inline vec vmin(vec a, vec b) { return vminq_f64(a, b); }
#else
static inline vec vmax(vec a, vec b) { return choose(a > b, a, b); }
static inline vec vmin(vec a, vec b) { return choose(a < b, a, b); }
#endif

static inline vec vabs(vec v) { return (vec)((mask)v & INT64_MAX); }

/* atan2(y, x) for y >= 0 comes in two halves, which run faster in two loops than in one. Together
 * they are right to a relative 4e-15 however small the angle, and give 0 where both are 0. */
struct split_angle {
    vec octant;  /* a multiple of 45 degrees */
    vec tangent; /* of what is left, within 22.5 degrees of it */
};

static inline struct split_angle split_angle(vec y, vec x)
{
    const double tan_22 = 0.41421356237309503;
    vec ahead = vabs(x);
    mask rising = y > ahead * tan_22, steep = y * tan_22 > ahead;
    vec above = keep(~steep, y) - keep(rising, ahead),
        below = keep(~steep, ahead) + keep(rising, y);
    vec octant = keep(rising, splat(PI / 4)) + keep(steep, splat(PI / 4));
    mask behind = x < 0.0;
    return (struct split_angle){choose(behind, PI - octant, octant),
                                choose(behind, -above, above) / (below + 1e-300)};
}

static inline vec whole_angle(struct split_angle angle)
{
    const double series[] = {-0.3333333333333086,  0.19999999997687926, -0.14285713926033242,
                             0.11111089443558947,  -0.0909025108863261, 0.07680982329869114,
                             -0.06550456124246704, 0.05167148463122285, -0.02720728783910493};
    vec t = angle.tangent, t2 = t * t, t4 = t2 * t2, sum = splat(series[8]);
    for (int i = 6; i >= 0; i -= 2)
        sum = vfma(sum, t4, vfma(splat(series[i + 1]), t2, splat(series[i])));
    return vfma(sum, t * t2, t + angle.octant);
}

/* e^x to about 1e-15, for x up to 700. Stops falling at e^-300, so that its square is still a
 * normal number: subnormals are slow. */
static inline vec vexp(vec x)
{
    const vec rounder = splat(0x1.8p52);
    x = vmax(x, splat(-300.0));
    vec shifted = vfma(x, splat(1.4426950408889634), rounder);
    vec k = shifted - rounder;
    vec r = vfma(k, splat(-1.9082149292705877e-10), vfma(k, splat(-0.69314718036912382), x));
    vec sum = splat(1.0 / 479001600);
    const double inverse_factorial[] = {1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320,
                                        1.0 / 5040,     1.0 / 720,     1.0 / 120,    1.0 / 24,
                                        1.0 / 6,        1.0 / 2,       1.0,          1.0};
    for (int i = 0; i < 12; i++)
        sum = vfma(sum, r, splat(inverse_factorial[i]));
    return (vec)((bits)sum + ((bits)shifted << 52));
}
