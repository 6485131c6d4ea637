/* Leave-one-out kernel densities and nearest neighbours, for a subset with one candidate added.
 * Each lane is a subject being classified, so no sum runs across lanes. */
#pragma once

#include "../arena.h"
#include "../rehabnode.h"
#include "floats.h"

/* Puts the squared distances from subjects i... to subjects from..to-1 in row, and returns the
 * least. Only the candidate's own term is new. */
static inline floats distances_from(const struct rn_search *s, const float *x, size_t i,
                                    size_t from, size_t to, floats *row)
{
    floats own = fload(x + i), least[2] = {fsplat(INFINITY), fsplat(INFINITY)};
    for (size_t j = from; j < to; j++) {
        floats apart = own - x[j];
        row[j] = ffma(apart, apart, fload(s->squared + j * s->stride + i));
        floats lower = flesser(row[j], least[0]);
        least[0] = least[1], least[1] = lower; /* two chains, so that neither waits */
    }
    return flesser(least[0], least[1]);
}

/* Kernels are summed relative to the nearest subject's, which keeps them from underflowing. The
 * variances halve from one bandwidth to the next, so each kernel is the square of the one before:
 * one exponential serves them all. */
struct own_class {
    floats least, sum[RN_BANDWIDTHS];
};

static inline double kde_variance(int k) { return ldexp(RN_WIDEST_VARIANCE, -k); }

static void own_class_sums(const floats *row, size_t from, size_t to, struct own_class *own)
{
    enum { HALF = RN_BANDWIDTHS / 2 };
    /* A second exponential halfway keeps the squares' rounding error from piling up. */
    for (int first = 0; first < RN_BANDWIDTHS; first += HALF) {
        floats sum[HALF] = {0};
        float rate = (float)(LOG2_E / 2 / kde_variance(first));
        for (size_t j = from; j < to; j++) {
            floats kernel = fexp2((own->least - row[j]) * rate);
            for (int k = 0; k < HALF; k++) {
                sum[k] += kernel;
                kernel = ffma(kernel, kernel, fsplat(1e-12f));
            }
        }
        memcpy(own->sum + first, sum, sizeof sum);
    }
}

/* The bandwidth at which a class is likeliest, each subject given the others. */
static int likeliest_bandwidth(const struct own_class *own, size_t count, size_t dims)
{
    double least = 0.0, likelihood[RN_BANDWIDTHS] = {0}, product[RN_BANDWIDTHS];
    for (size_t from = 0; from < count; from += 64) {
        for (int k = 0; k < RN_BANDWIDTHS; k++)
            product[k] = 1.0;
        for (size_t i = from; i < count && i < from + 64; i++) {
            least += own[i / FLANES].least[i % FLANES];
            for (int k = 0; k < RN_BANDWIDTHS; k++)
                product[k] *= own[i / FLANES].sum[k][i % FLANES];
        }
        for (int k = 0; k < RN_BANDWIDTHS; k++)
            likelihood[k] += log(product[k]);
    }
    int best = 0;
    for (int k = 0; k < RN_BANDWIDTHS; k++) {
        double log_variance = log(RN_WIDEST_VARIANCE) - k * log(2.0);
        likelihood[k] -= least / (2 * kde_variance(k)) + 0.5 * count * dims * log_variance;
        best = likelihood[k] > likelihood[best] ? k : best;
    }
    return best;
}

/* Each subject's probability of being a control. */
static void kde_decisions(const struct rn_search *s, const float *x, float *decision,
                          struct arena *arena)
{
    const size_t edge[3] = {0, s->controls, s->n};
    floats *row = TAKE(arena, floats, s->n);
    struct own_class *own[2];
    int width[2];
    for (int c = 0; c < 2; c++) {
        own[c] = TAKE(arena, struct own_class, s->n / FLANES + 1);
        for (size_t i = edge[c], block = 0; i < edge[c + 1]; i += FLANES, block++) {
            own[c][block].least = distances_from(s, x, i, edge[c], edge[c + 1], row);
            own_class_sums(row, edge[c], edge[c + 1], own[c] + block);
        }
        width[c] = likeliest_bandwidth(own[c], edge[c + 1] - edge[c], s->dims);
    }
    for (int c = 0; c < 2; c++) {
        size_t from = edge[!c], to = edge[!c + 1];
        float rate = (float)(LOG2_E / 2 / kde_variance(width[!c]));
        float own_rate = (float)(LOG2_E / 2 / kde_variance(width[c]));
        float offset = (float)(log2((to - from) / (edge[c + 1] - edge[c] - 1.0)) +
                               0.5 * s->dims * (width[c] - width[!c]));
        for (size_t i = edge[c], block = 0; i < edge[c + 1]; i += FLANES, block++) {
            floats least = distances_from(s, x, i, from, to, row), other = {0};
            for (size_t j = from; j < to; j++)
                other += fexp2((least - row[j]) * rate);
            floats lead = least * rate - own[c][block].least * own_rate + offset;
            floats mine = own[c][block].sum[width[c]] * fexp2(flesser(lead, fsplat(0.0f)));
            other *= fexp2(flesser(-lead, fsplat(0.0f)));
            fstore(decision + i, (c ? other : mine) / (mine + other));
        }
    }
}

/* The controls' share of the nearest subjects' votes, with the classes weighted equally.
 * A distance carries its subject's class in its last bit. */
static void knn_decisions(const struct rn_search *s, const float *x, float *decision)
{
    for (size_t i = 0; i < s->n; i += FLANES) {
        floats own = fload(x + i), nearest[RN_NEIGHBOURS];
        for (int k = 0; k < RN_NEIGHBOURS; k++)
            nearest[k] = fsplat(INFINITY);
        for (size_t j = 0; j < s->n; j++) {
            floats apart = own - x[j];
            floats squared = ffma(apart, apart, fload(s->squared + j * s->stride + i) + 1e-30f);
            floats entry = (floats)(((fmask)squared & ~1) | (int32_t)(j < s->controls));
            for (int k = 0; k < RN_NEIGHBOURS; k++) {
                floats kept = flesser(entry, nearest[k]);
                entry = fgreater(entry, nearest[k]);
                nearest[k] = kept;
            }
        }
        floats votes = {0};
        for (int k = 0; k < RN_NEIGHBOURS; k++)
            votes += __builtin_convertvector((fmask)nearest[k] & 1, floats);
        floats for_control = votes / (float)s->controls;
        floats for_stroke = ((float)RN_NEIGHBOURS - votes) / (float)(s->n - s->controls);
        fstore(decision + i, for_control / (for_control + for_stroke));
    }
}
