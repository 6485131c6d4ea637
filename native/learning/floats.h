/* Vectors of single floats. Selection only ranks candidates, so it takes twice the lanes; the model
 * that it leads to is fitted again in float64. */
#pragma once

#include "../simd.h"

enum { FLANES = 2 * LANES };

typedef float floats __attribute__((vector_size(8 * LANES)));
typedef int32_t fmask __attribute__((vector_size(8 * LANES)));

static inline floats fsplat(float x) { return x - (floats){0}; }

static inline floats fload(const float *from)
{
    floats v;
    memcpy(&v, from, sizeof v);
    return v;
}

static inline void fstore(float *to, floats v) { memcpy(to, &v, sizeof v); }

#if LANES == 4
static inline floats ffma(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
static inline floats fgreater(floats a, floats b) { return _mm256_max_ps(a, b); }
static inline floats flesser(floats a, floats b) { return _mm256_min_ps(a, b); }
#elif defined(__aarch64__)
static inline floats ffma(floats a, floats b, floats c) { return vfmaq_f32(c, a, b); }
static inline floats fgreater(floats a, floats b) { return vmaxq_f32(a, b); }
static inline floats flesser(floats a, floats b) { return vminq_f32(a, b); }
#else
static inline floats ffma(floats a, floats b, floats c) { return a * b + c; }
static inline floats fgreater(floats a, floats b)
{
    return (floats)(((a > b) & (fmask)a) | (~(a > b) & (fmask)b));
}
static inline floats flesser(floats a, floats b)
{
    return (floats)(((a < b) & (fmask)a) | (~(a < b) & (fmask)b));
}
#endif

/* 2^x for x <= 0, to a relative 2e-7. Stops falling at 2^-30, so products stay normal numbers. */
static inline floats fexp2(floats x)
{
    typedef uint32_t fbits __attribute__((vector_size(8 * LANES)));
    const float series[] = {1.5403530e-4f, 1.3400429e-3f, 9.6181291e-3f, 5.5503272e-2f,
                            2.4022651e-1f, 6.9314720e-1f, 1.0f};
    x = fgreater(x, fsplat(-30.0f));
    floats shifted = x + 0x1.8p23f, r = x - (shifted - 0x1.8p23f), sum = fsplat(series[0]);
    for (int i = 1; i < 7; i++)
        sum = ffma(sum, r, fsplat(series[i]));
    return (floats)((fbits)sum + ((fbits)shifted << 23));
}

#define LOG2_E 1.4426950408889634
