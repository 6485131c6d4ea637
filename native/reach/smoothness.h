/* Spectral arc length and log dimensionless jerk of a speed profile.
 *
 * SPARC is defined on a 16-fold zero-padded FFT, of which it reads only the bins up to 10 Hz: a
 * twentieth at 200 Hz. We take a 2-fold padded transform at those frequencies alone, and fill in
 * the bins between by Gaussian interpolation. Dividing the signal by that Gaussian's transform
 * beforehand makes the interpolation exact to about 1e-11 (the non-uniform FFT's gridding). */
#pragma once

#include "../arena.h"
#include "../simd.h"

#define SPARC_CUTOFF_HZ 10.0
#define SPARC_THRESHOLD 0.05
#define GRID_VARIANCE 2.6 /* in coarse bins squared; balances aliasing against truncation */

enum { FINE_PER_COARSE = 8, GRID_REACH = 12, GRID_TAPS = 2 * GRID_REACH + 2 };

struct phasor {
    double re, im;
};

/* Eight successive real samples, transformed as four complex sequences side by side. */
struct octet {
    quad re, im;
};

static inline struct phasor turned(struct phasor a, struct phasor b)
{
    return (struct phasor){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static struct phasor clockwise(double turns)
{
    return (struct phasor){cos(2 * PI * turns), -sin(2 * PI * turns)};
}

static size_t coarse_length(size_t n)
{
    size_t length = 16;
    while (length < 2 * n)
        length *= 2;
    return length;
}

static size_t sparc_work_bytes(size_t n) { return 64 * coarse_length(n) + 4096; }

/* In place, radix 2. Row k of the transform ends up at row order[k]. */
static size_t *fft_rows(struct octet *rows, size_t n, struct arena *arena)
{
    struct phasor *twiddle = TAKE(arena, struct phasor, n / 2), step = clockwise(1.0 / n);
    size_t *order = TAKE(arena, size_t, n);
    twiddle[0] = (struct phasor){1, 0};
    for (size_t k = 1; k < n / 2; k++)
        twiddle[k] = turned(twiddle[k - 1], step);
    order[0] = 0;
    for (size_t k = 1; k < n; k++)
        order[k] = order[k / 2] / 2 + (k & 1) * (n / 2);

    for (size_t half = n / 2, stride = 1; half; half /= 2, stride *= 2)
        for (struct octet *a = rows; a < rows + n; a += half)
            for (size_t k = 0; k < half; k++, a++) {
                struct octet *b = a + half;
                struct phasor w = twiddle[k * stride];
                quad re = a->re - b->re, im = a->im - b->im;
                a->re += b->re, a->im += b->im;
                b->re = re * w.re - im * w.im, b->im = re * w.im + im * w.re;
            }
    return order;
}

/* Bins -GRID_REACH, ... of the transform of the centred, pre-divided signal, up to a factor. */
static struct phasor *coarse_spectrum(const double *speed, size_t n, size_t length, size_t count,
                                      struct arena *arena)
{
    size_t n_rows = length / 8, middle = n / 2;
    double *boost = TAKE(arena, double, middle + LANES), *signal = TAKE(arena, double, length);
    for (size_t j = 0; j <= middle; j += LANES) {
        vec turns = (lane_numbers() + (double)j) * (1.0 / length);
        store(boost + j, vexp(turns * turns * (2 * PI * PI * GRID_VARIANCE)));
    }
    memset(signal, 0, length * sizeof *signal);
    for (size_t j = 0; middle + j < n; j++)
        signal[j] = speed[middle + j] * boost[j];
    for (size_t j = 1; j <= middle; j++)
        signal[length - j] = speed[middle - j] * boost[j];

    struct octet *rows = (struct octet *)signal;
    const size_t *order = fft_rows(rows, n_rows, arena);
    struct phasor *bins = TAKE(arena, struct phasor, count), step = clockwise(1.0 / length);
    struct phasor w = clockwise(-(double)GRID_REACH / length);
    for (size_t q = 0; q < count; q++, w = turned(w, step)) {
        const struct octet *plus = rows + order[(q - GRID_REACH) & (n_rows - 1)];
        const struct octet *minus = rows + order[(GRID_REACH - q) & (n_rows - 1)];
        struct phasor w2 = turned(w, w), w3 = turned(w2, w), w4 = turned(w2, w2);
        /* Symmetry parts the two real sequences of each lane; the second lags by four samples. */
        quad late_re = plus->im + minus->im, late_im = minus->re - plus->re;
        quad re = plus->re + minus->re + (late_re * w4.re - late_im * w4.im);
        quad im = plus->im - minus->im + (late_re * w4.im + late_im * w4.re);
        quad lag_re = {1, w.re, w2.re, w3.re}, lag_im = {0, w.im, w2.im, w3.im};
        quad x = re * lag_re - im * lag_im, y = re * lag_im + im * lag_re;
        bins[q] = (struct phasor){(x[0] + x[1]) + (x[2] + x[3]), (y[0] + y[1]) + (y[2] + y[3])};
    }
    return bins;
}

static double *fine_magnitudes(const struct phasor *coarse, size_t groups, struct arena *arena)
{
    enum { VECTORS = FINE_PER_COARSE / LANES };
    vec weight[GRID_TAPS][VECTORS];
    for (int tap = 0; tap < GRID_TAPS; tap++)
        for (int v = 0; v < VECTORS; v++) {
            vec apart = (lane_numbers() + (double)(v * LANES)) / (double)FINE_PER_COARSE -
                        (double)(tap - GRID_REACH);
            weight[tap][v] = vexp(apart * apart * (-0.5 / GRID_VARIANCE));
        }
    double *magnitude = TAKE(arena, double, groups *FINE_PER_COARSE);
    for (size_t q = 0; q < groups; q++) {
        vec re[VECTORS] = {0}, im[VECTORS] = {0};
        for (int tap = 0; tap < GRID_TAPS; tap++)
            for (int v = 0; v < VECTORS; v++) {
                re[v] = vfma(weight[tap][v], splat(coarse[q + tap].re), re[v]);
                im[v] = vfma(weight[tap][v], splat(coarse[q + tap].im), im[v]);
            }
        for (int v = 0; v < VECTORS; v++)
            store(magnitude + q * FINE_PER_COARSE + v * LANES,
                  vsqrt(re[v] * re[v] + im[v] * im[v]));
    }
    return magnitude;
}

static double sparc(const double *speed, size_t n, double rate_hz, struct arena *arena)
{
    size_t length = coarse_length(n);
    size_t last = (size_t)(lesser(SPARC_CUTOFF_HZ / rate_hz, 0.5) * length * FINE_PER_COARSE);
    size_t groups = last / FINE_PER_COARSE + 1;
    const double *magnitude = fine_magnitudes(
        coarse_spectrum(speed, n, length, groups + GRID_TAPS - 1, arena), groups, arena);

    /* No speed is negative, so the spectrum is highest at zero frequency. */
    double scale = 1 / magnitude[0], arc = 0.0;
    while (last > 0 && !(magnitude[last] * scale >= SPARC_THRESHOLD))
        last--;
    if (last == 0)
        return NAN;
    for (size_t k = 0; k < last; k++) {
        double across = 1.0 / last, up = (magnitude[k + 1] - magnitude[k]) * scale;
        arc += sqrt(across * across + up * up);
    }
    return -arc;
}

static double sparc_alone(const double *speed, size_t n, double rate_hz, void *work, size_t bytes)
{
    struct arena arena = arena_open(work, bytes);
    double value = sparc(speed, n, rate_hz, &arena);
    arena_close(&arena);
    return value;
}

/* The sampling interval cancels out of the definition. */
static double ldlj(const double *speed, size_t n)
{
    double peak = greater(speed[0], speed[n - 1]), sum = 0.0;
    for (size_t i = 1; i + 1 < n; i++) {
        double jerk = (speed[i + 1] - speed[i]) - (speed[i] - speed[i - 1]);
        sum += jerk * jerk;
        peak = greater(speed[i], peak);
    }
    double dimensionless = (double)n * n * n * sum / (peak * peak);
    /* A constant speed has only rounding error left, whose logarithm means nothing. */
    return dimensionless > 1e-6 && isfinite(dimensionless) ? -log(dimensionless) : NAN;
}
