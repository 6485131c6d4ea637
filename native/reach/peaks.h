/* Peaks of a velocity profile, and the Gaussian submovement under each. Times are in samples. */
#pragma once

#include "../arena.h"
#include "point.h"

#define PEAK_HEIGHT_FRACTION 0.1
#define MIN_SIGMA_SAMPLES (0.010 * REACH_RATE_HZ)

struct peak {
    size_t sample;
    double centre; /* refined between samples */
    double height; /* positive, also for a trough */
    double sigma;
};

struct peaks {
    struct peak *at;
    size_t n;
};

/* A local maximum, and the lowest value since the one before. */
struct summit {
    size_t sample;
    double height, low_before;
};

/* Lists maxima of sign * v above min_height, then one entry more for the stretch after them. */
static size_t find_summits(const double *v, size_t n, double sign, double min_height,
                           struct summit *summits)
{
    size_t count = 0;
    double low = sign * v[0];
    for (size_t i = 1; i + 1 < n; i++) {
        double here = sign * v[i];
        low = lesser(here, low);
        if (here <= min_height || here <= sign * v[i - 1] || here < sign * v[i + 1])
            continue;
        size_t from = i;
        while (i + 1 < n && v[i + 1] == v[from])
            i++;
        if (i + 1 < n && sign * v[i + 1] < here) {
            summits[count++] = (struct summit){(from + i) / 2, here, low};
            low = here;
        }
    }
    summits[count].low_before = lesser(low, sign * v[n - 1]);
    return count;
}

/* How far one must descend from a summit to get anywhere higher, with zero as the floor. */
static double prominence(const struct summit *s, size_t count, size_t k)
{
    double left = s[k].low_before, right = s[k + 1].low_before;
    for (size_t j = k; j > 0 && s[j - 1].height <= s[k].height; j--)
        left = lesser(left, s[j - 1].low_before);
    for (size_t j = k + 1; j < count && s[j].height <= s[k].height; j++)
        right = lesser(right, s[j + 1].low_before);
    return s[k].height - greater(greater(left, right), 0.0);
}

/* The peaks of the positive part of sign * v, whose largest absolute value is given. */
static struct peaks find_peaks(const double *v, size_t n, double sign, double largest,
                               double min_prominence, struct summit *summits, struct arena *arena)
{
    size_t count = find_summits(v, n, sign, PEAK_HEIGHT_FRACTION * largest, summits);
    struct peaks peaks = {.at = TAKE(arena, struct peak, count)};
    for (size_t k = 0; k < count; k++) {
        if (prominence(summits, count, k) < min_prominence)
            continue;
        size_t i = summits[k].sample;
        double bend = (v[i - 1] - v[i]) + (v[i + 1] - v[i]);
        double offset = bend != 0.0 ? (v[i - 1] - v[i + 1]) / (2 * bend) : 0.0;
        peaks.at[peaks.n++] = (struct peak){i, i + offset, summits[k].height, 0.0};
    }
    return peaks;
}

static size_t lowest_between(const double *v, size_t from, size_t to)
{
    size_t lowest = from;
    double low = v[from];
    for (size_t i = from + 1; i <= to; i++)
        if (v[i] < low)
            low = v[lowest = i];
    return lowest;
}

/* The least-squares sigma of a Gaussian with the peak's centre and height, over samples from..to.
 * Newton's method on log sigma, from the Gaussian of equal area. Reads up to a vector past to. */
static double fit_sigma(const double *speed, size_t from, size_t to, const struct peak *peak)
{
    double widest = greater((to - from) / 2.0, MIN_SIGMA_SAMPLES), area = 0.0;
    for (size_t i = from; i <= to; i++)
        area += speed[i];
    double sigma = clamp(area / peak->height / sqrt(2 * PI), MIN_SIGMA_SAMPLES, widest);

    for (int round = 0; round < 60; round++) {
        vec descent = {0}, gauss_newton = {0}, correction = {0};
        vec sample = lane_numbers() + (double)from;
        for (size_t i = from; i <= to; i += LANES, sample += LANES) {
            vec z = (sample - peak->centre) * (1 / sigma), z2 = z * z;
            vec g = keep(sample <= (double)to, vexp(z2 * -0.5));
            vec slope = g * z2, pull = slope * vfma(load(speed + i), splat(1 / peak->height), -g);
            descent += pull;
            gauss_newton = vfma(slope, slope, gauss_newton);
            correction = vfma(pull, z2 - 2.0, correction);
        }
        double curvature = greater(total(gauss_newton - correction), total(gauss_newton) / 4);
        double step = clamp(total(descent) / curvature, -0.5, 0.5), before = sigma;
        sigma = clamp(sigma * exp(step), MIN_SIGMA_SAMPLES, widest);
        if (fabs(sigma - before) < 1e-6 * before)
            break;
    }
    return sigma;
}

/* Fits each peak between the lowest points that part it from its neighbours. */
static void fit_submovements(const double *speed, size_t n, struct peaks *peaks)
{
    size_t from = lowest_between(speed, 0, peaks->at[0].sample);
    for (size_t k = 0; k < peaks->n; k++) {
        size_t next = k + 1 < peaks->n ? peaks->at[k + 1].sample : n - 1;
        size_t to = lowest_between(speed, peaks->at[k].sample, next);
        peaks->at[k].sigma = fit_sigma(speed, from, to, &peaks->at[k]);
        from = to;
    }
}

static double gaussian_area(const struct peak *g, double from, double to)
{
    double scale = 1 / (sqrt(2.0) * g->sigma);
    return g->height * g->sigma * sqrt(PI / 2) *
           (erf((to - g->centre) * scale) - erf((from - g->centre) * scale));
}

/* The area under both Gaussians, over the sum of their areas: 0.5 at most.
 *
 * The narrow one is the higher between the roots of a quadratic, and the wide one outside them.
 * With equal widths one root goes to infinity, which the arithmetic below carries through. */
static double gaussian_overlap(const struct peak *one, const struct peak *other)
{
    const struct peak *narrow = one->sigma <= other->sigma ? one : other;
    const struct peak *wide = narrow == one ? other : one;
    double apart = wide->centre - narrow->centre, wide_rate = 0.5 / (wide->sigma * wide->sigma);
    double a = 0.5 / (narrow->sigma * narrow->sigma) - wide_rate, half_b = wide_rate * apart;
    double c = log(wide->height / narrow->height) - half_b * apart;
    double discriminant = half_b * half_b - a * c;

    double narrow_area = sqrt(2 * PI) * narrow->height * narrow->sigma, shared = narrow_area;
    if (discriminant > 0) {
        double q = -(half_b + copysign(sqrt(discriminant), half_b));
        double from = narrow->centre + lesser(q / a, c / q);
        double to = narrow->centre + greater(q / a, c / q);
        shared += gaussian_area(wide, from, to) - gaussian_area(narrow, from, to);
    }
    return greater(shared, 0.0) / (narrow_area + sqrt(2 * PI) * wide->height * wide->sigma);
}
