/* Mutual information between two magnitudes in eight equal-count bins, at every lag.
 *
 * A sample of b is a 64-bit word with a 1 in the byte of its bin. Adding up such words counts all
 * eight bins at once, and a vector of successive words does so for successive lags. So for each bin
 * of a, the joint counts at all lags are a sum of stretches of b, one for each sample in the bin.
 */
#pragma once

#include "../arena.h"
#include "../simd.h"

enum {
    BINS = 8,
    MAX_LAG = 50,
    LAG_VECTORS = 13,            /* as many sums as fit in registers */
    LAG_SLOTS = 8 * LAG_VECTORS, /* the 101 lags, rounded up to whole blocks */
    MAX_BYTE_COUNT = 255,
};

struct binned {
    uint64_t *one_hot; /* with MAX_LAG zeros before it, and more after */
    uint32_t *by_bin;  /* the samples, sorted by bin */
    size_t bin_start[BINS + 1];
    /* The sum of c ln c over the bins' counts, without the last k samples (at MAX_LAG + k) or the
     * first k (at MAX_LAG - k). */
    double marginal[2 * MAX_LAG + 1];
};

static inline size_t binned_bytes(size_t n) { return sizeof(struct binned) + 12 * n + 2048; }

static const double *c_ln_c_table(size_t n, struct arena *arena)
{
    double *table = TAKE(arena, double, n + 1);
    table[0] = 0.0;
    for (size_t c = 1; c <= n; c++)
        table[c] = c * log((double)c);
    return table;
}

static size_t count_below(const double *x, size_t vectors, double limit)
{
    mask count = {0};
    for (size_t v = 0; v < vectors; v++)
        count -= load(x + v * LANES) < limit;
    size_t sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += (size_t)count[lane];
    return sum;
}

/* A limit that the same samples reach as reach the one of this rank, so equal values share a bin.
 * Bisects on the bits, which order as non-negative numbers do; that bounds the number of rounds. */
static double rank_limit(const double *x, size_t vectors, size_t rank, double low, double high)
{
    union {
        double value;
        uint64_t bits;
    } from = {low}, to = {high}, middle;
    for (to.bits++; to.bits - from.bits > 1;) {
        middle.bits = from.bits + (to.bits - from.bits) / 2;
        size_t below = count_below(x, vectors, middle.value);
        if (below == rank)
            return middle.value;
        *(below < rank ? &from : &to) = middle;
    }
    return from.value;
}

/* NULL if all the magnitudes, which lie stride apart, fall in one bin. */
static struct binned *bin_series(const double *magnitude, size_t stride, size_t n,
                                 const double *c_ln_c, struct arena *arena)
{
    struct binned *b = TAKE(arena, struct binned, 1);
    b->one_hot = memset(TAKE(arena, uint64_t, n + LAG_SLOTS), 0, (n + LAG_SLOTS) * 8);
    b->by_bin = TAKE(arena, uint32_t, n);
    size_t mark = arena->used, vectors = (n + LANES - 1) / LANES, count[BINS] = {0};
    double *x = TAKE(arena, double, vectors *LANES), limit[BINS] = {INFINITY}, high = 0.0;
    int64_t *bin = TAKE(arena, int64_t, vectors *LANES);
    store(x + (vectors - 1) * LANES, splat(INFINITY));
    for (size_t t = 0; t < n; t++) {
        x[t] = magnitude[t * stride];
        limit[0] = lesser(x[t], limit[0]);
        high = greater(x[t], high);
    }
    for (size_t k = 1; k < BINS; k++)
        limit[k] = rank_limit(x, vectors, k * n / BINS, limit[k - 1], high);
    for (size_t v = 0; v < vectors; v++) {
        mask reached = {0};
        for (size_t k = 1; k < BINS; k++)
            reached -= load(x + v * LANES) >= limit[k];
        memcpy(bin + v * LANES, &reached, sizeof reached);
    }
    for (size_t t = 0; t < n; t++) {
        count[bin[t]]++;
        b->one_hot[MAX_LAG + t] = (uint64_t)1 << 8 * bin[t];
    }
    size_t next[BINS];
    b->bin_start[0] = 0;
    for (size_t k = 0; k < BINS; k++)
        b->bin_start[k + 1] = (next[k] = b->bin_start[k]) + count[k];
    for (size_t t = 0; t < n; t++)
        b->by_bin[next[bin[t]]++] = (uint32_t)t;

    for (int sign = -1; sign <= 1; sign += 2) {
        memcpy(next, count, sizeof count);
        for (int k = 0; k <= MAX_LAG; k++) {
            double sum = 0.0;
            for (int j = 0; j < BINS; j++)
                sum += c_ln_c[next[j]];
            b->marginal[MAX_LAG + sign * k] = sum;
            next[bin[sign < 0 ? (size_t)k : n - 1 - k]]--;
        }
    }
    bool varies = count[bin[0]] < n;
    arena_release(arena, mark);
    return varies ? b : NULL;
}

/* Adds to joint the counts of b's bins, at each lag from each of the given samples of a. */
static void count_lags(const uint32_t *samples, size_t count, const struct binned *b,
                       uint16_t joint[LAG_SLOTS * BINS])
{
    uint8_t bytes[LAG_SLOTS * BINS];
    for (size_t block = 0; block < LAG_SLOTS; block += LAG_VECTORS * LANES) {
        bits sum[LAG_VECTORS] = {0};
        for (size_t i = 0; i < count; i++)
            for (int v = 0; v < LAG_VECTORS; v++)
                sum[v] += (bits)load((const void *)(b->one_hot + samples[i] + block + v * LANES));
        for (int v = 0; v < LAG_VECTORS; v++)
            memcpy(bytes + (block + v * LANES) * BINS, sum + v, sizeof *sum);
    }
    for (size_t cell = 0; cell < sizeof bytes; cell++)
        joint[cell] += bytes[cell];
}

/* The most information in nats, and its lag in samples: the nearest to zero, among equals. */
static double best_lag(const struct binned *a, const struct binned *b, size_t n,
                       const double *c_ln_c, int *lag)
{
    double joint_sum[2 * MAX_LAG + 1] = {0}, most = -INFINITY;
    for (size_t i = 0; i < BINS; i++) {
        uint16_t joint[LAG_SLOTS * BINS] = {0};
        for (size_t from = a->bin_start[i]; from < a->bin_start[i + 1]; from += MAX_BYTE_COUNT) {
            size_t left = a->bin_start[i + 1] - from;
            count_lags(a->by_bin + from, left < MAX_BYTE_COUNT ? left : MAX_BYTE_COUNT, b, joint);
        }
        for (size_t slot = 0; slot <= 2 * MAX_LAG; slot++) {
            const uint16_t *c = joint + slot * BINS;
            joint_sum[slot] += ((c_ln_c[c[0]] + c_ln_c[c[1]]) + (c_ln_c[c[2]] + c_ln_c[c[3]])) +
                               ((c_ln_c[c[4]] + c_ln_c[c[5]]) + (c_ln_c[c[6]] + c_ln_c[c[7]]));
        }
    }
    for (int k = 0; k <= 2 * MAX_LAG; k++) {
        int shift = k % 2 ? (k + 1) / 2 : -k / 2;
        size_t overlap = n - (size_t)(k + 1) / 2;
        double nats = (joint_sum[MAX_LAG + shift] + c_ln_c[overlap] - a->marginal[MAX_LAG + shift] -
                       b->marginal[MAX_LAG - shift]) /
                      overlap;
        if (nats > most + 1e-10)
            most = nats, *lag = shift;
    }
    return greater(most, 0.0);
}
