/* Least-squares autoregression with a constant, and its order by BIC, on a series in each lane.
 *
 * Every order is fitted to the same samples, those after the first MAX_ORDER. A smooth series makes
 * its own lags almost collinear, so we fit the equivalent model of its differences d: d[t] on
 * x[t-1], d[t-1], ..., d[t-9]. The orders nest, so one elimination gives all their residuals, and
 * the whole Gram matrix follows from its first row and the samples at the two ends. */
#pragma once

#include "../simd.h"

enum { MAX_ORDER = 10, AR_SIZE = MAX_ORDER + 1 };

/* A regressor or a residual that is this small a part of its own variance is rounding error. */
#define AR_RESOLUTION 1e-10

struct autoregression {
    vec order, coefficient[3], noise;
};

/* The lower triangle for x[t-1], d[t-1], ..., d[t-9] and last d[t], each less its mean. */
static void gram_of(const vec *x, const vec *d, size_t n, vec gram[AR_SIZE][AR_SIZE])
{
    vec dd[MAX_ORDER][MAX_ORDER], first_row[MAX_ORDER] = {0}, sum_x = {0}, sum_xx = {0};
    for (size_t t = MAX_ORDER; t < n; t++) {
        for (int k = 0; k < MAX_ORDER; k++)
            first_row[k] = vfma(d[t], d[t - k], first_row[k]);
        sum_x += x[t - 1];
        sum_xx = vfma(x[t - 1], x[t - 1], sum_xx);
    }
    memcpy(dd[0], first_row, sizeof first_row);
    for (int j = 1; j < MAX_ORDER; j++)
        for (int k = j; k < MAX_ORDER; k++)
            dd[j][k] = dd[j - 1][k - 1] + d[MAX_ORDER - j] * d[MAX_ORDER - k] - d[n - j] * d[n - k];

    double per_sample = 1.0 / (n - MAX_ORDER);
    vec sum_d[MAX_ORDER];
    gram[0][0] = sum_xx - sum_x * sum_x * per_sample;
    for (int k = 0; k < MAX_ORDER; k++) {
        vec early = x[MAX_ORDER - 1 - k], late = x[n - 1 - k];
        vec xd = (late * late - early * early - dd[k][k]) * 0.5; /* the sum telescopes */
        sum_d[k] = late - early;
        for (int j = 1; j <= k; j++)
            xd += dd[j][k];
        gram[k ? k : MAX_ORDER][0] = xd - sum_x * sum_d[k] * per_sample;
        for (int j = 0; j <= k; j++) {
            vec *cell = j ? &gram[k][j] : &gram[MAX_ORDER][k ? k : MAX_ORDER];
            *cell = dd[j][k] - sum_d[j] * sum_d[k] * per_sample;
        }
    }
}

/* x has n > 2 * MAX_ORDER samples near a mean of zero, and d[t] = x[t] - x[t-1]. */
static struct autoregression autoregress(const vec *x, const vec *d, size_t n)
{
    vec gram[AR_SIZE][AR_SIZE], *target = gram[MAX_ORDER], least[AR_SIZE], inverse[MAX_ORDER];
    gram_of(x, d, n, gram);
    for (int k = 0; k < AR_SIZE; k++)
        least[k] = gram[k][k] * AR_RESOLUTION;

    /* BIC orders as the residual times m^(order / m) does, which needs no logarithms. */
    double m = (double)(n - MAX_ORDER), step = pow(m, 1 / m), penalty = 1.0;
    vec residual = vmax(gram[0][0] + 2 * target[0] + target[MAX_ORDER], splat(0.0));
    vec best = residual, order = {0};
    mask usable = residual > 0.0;
    for (int k = 0; k < MAX_ORDER; k++) {
        usable &= gram[k][k] > least[k];
        inverse[k] = keep(usable, 1 / gram[k][k]);
        for (int i = k + 1; i < AR_SIZE; i++)
            for (int j = k + 1; j <= i; j++)
                gram[i][j] -= gram[i][k] * inverse[k] * gram[j][k];
        vec left = vmax(target[MAX_ORDER], least[MAX_ORDER]), score = left * (penalty *= step);
        mask better = usable & (score < best);
        best = choose(better, score, best);
        residual = choose(better, left, residual);
        order = choose(better, splat(k + 1), order);
    }

    vec weight[MAX_ORDER];
    for (int k = MAX_ORDER - 1; k >= 0; k--) {
        vec sum = target[k];
        for (int j = k + 1; j < MAX_ORDER; j++)
            sum -= gram[j][k] * weight[j];
        weight[k] = keep(order > (double)k, sum * inverse[k]);
    }
    vec first = keep(order > 0.0, 1 + weight[0] + weight[1]);
    return (struct autoregression){
        order, {first, weight[2] - weight[1], weight[3] - weight[2]}, vsqrt(residual / m)};
}
