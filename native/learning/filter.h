/* The mutual-information filter, with its permutation test.
 *
 * The information is the feature's entropy less that within the classes, each estimated from the
 * distance of every value to its k-th nearest neighbour. Permuting the labels changes only the sum
 * of the logarithms of those distances within classes: the lower it is, the more information.
 *
 * Labels are permuted over a feature's sorted values, which is as random as over its subjects. One
 * permutation then picks the same rows for every feature, so each lane can hold a feature. A lane
 * takes the next feature as soon as its own can no longer pass. */
#pragma once

#include "../arena.h"
#include "../rehabnode.h"
#include "floats.h"

enum { MAX_K = 10 };

/* A feature's values in the fold, sorted and scaled to a range of 1, and their labels.
 * Missing ones stand at the median. Equal ones are spread out, at most halfway to the next value:
 * a distance of zero would have no logarithm. False if there is only one value. */
static bool spread_values(const struct rn_sorted *table, size_t feature, const int8_t *label,
                          size_t n, float *value, int8_t *label_of)
{
    const float *sorted = table->values + feature * table->rows;
    const uint16_t *order = table->order + feature * table->rows;
    size_t count = 0, present = 0;
    for (size_t r = 0; r < table->rows; r++) {
        value[count] = sorted[r], label_of[count] = label[order[r]];
        present += label_of[count] >= 0 && sorted[r] == sorted[r];
        count += label_of[count] >= 0;
    }
    if (present < 2 || !(value[present - 1] > value[0]))
        return false;
    for (; present < n; present++) {
        size_t middle = present / 2;
        int8_t moved = label_of[present];
        memmove(value + middle + 1, value + middle, (present - middle) * sizeof *value);
        memmove(label_of + middle + 1, label_of + middle, present - middle);
        label_of[middle] = moved;
    }
    float centre = value[n / 2], scale = 1 / (value[n - 1] - value[0]), before = -INFINITY;
    for (size_t from = 0, to; from < n; from = to) {
        float tied = value[from];
        for (to = from + 1; to < n && value[to] == tied;)
            to++;
        float gap = to < n && value[to] - tied < tied - before ? value[to] - tied : tied - before;
        float step = to - from > 1 ? gap / (float)(to - from) : 0.0f;
        for (size_t i = from; i < to; i++)
            value[i] =
                (tied - centre + step * ((float)(i - from) - (float)(to - from - 1) / 2)) * scale;
        before = tied;
    }
    return true;
}

/* A product of many distances, as a mantissa from 1 to 2 and a power of two. */
struct product {
    floats mantissa;
    fmask exponent;
};

/* x holds a class's sorted values, with room for MAX_K more at each end. */
static inline void multiply_distances(floats *x, size_t count, int k, struct product *p)
{
    for (int a = 1; a <= k; a++)
        x[-a] = fsplat(-1e9f), x[count - 1 + a] = fsplat(1e9f);
    for (const floats *own = x; own < x + count; own++) {
        floats nearest = flesser(own[k] - *own, *own - own[-k]);
        for (int a = 1; a < k; a++)
            nearest = flesser(fgreater(*own - own[-a], own[k - a] - *own), nearest);
        fmask raw = (fmask)(p->mantissa * (nearest + 1e-20f));
        p->exponent += (raw >> 23) - 127;
        p->mantissa = (floats)((raw & 0x007FFFFF) | 0x3F800000);
    }
}

/* rows lists the controls' places in x, and then the patients'. */
static struct product distance_product(const floats *x, const uint16_t *rows,
                                       const struct rn_permutations *test, floats *scratch)
{
    struct product p = {fsplat(1.0f), {0}};
    const size_t edge[3] = {0, test->controls, test->n};
    for (int c = 0; c < 2; c++) {
        for (size_t i = edge[c]; i < edge[c + 1]; i++)
            scratch[MAX_K + i - edge[c]] = x[rows ? rows[i] : i];
        if (test->k == MAX_K) /* a constant lets the compiler unroll */
            multiply_distances(scratch + MAX_K, edge[c + 1] - edge[c], MAX_K, &p);
        else
            multiply_distances(scratch + MAX_K, edge[c + 1] - edge[c], test->k, &p);
    }
    return p;
}

static inline double log2_of(const struct product *p, int lane)
{
    return p->exponent[lane] + (double)log2f(p->mantissa[lane]);
}

static inline size_t filter_work_bytes(size_t n) { return 80 * (n + 2 * MAX_K) + 4096; }

static void information_filter(const struct rn_sorted *table, const int8_t *label,
                               const struct rn_permutations *test, void *work, size_t work_bytes,
                               double *observed, bool *passed)
{
    struct arena arena = arena_open(work, work_bytes);
    size_t n = test->n;
    floats *x = memset(TAKE(&arena, floats, n), 0, n * sizeof(floats));
    floats *scratch = TAKE(&arena, floats, n + 2 * MAX_K);
    float *value = TAKE(&arena, float, n + 1);
    int8_t *label_of = TAKE(&arena, int8_t, n + 1);

    for (size_t first = 0; first < table->features; first += FLANES) {
        size_t lanes = table->features - first < FLANES ? table->features - first : FLANES;
        for (size_t lane = 0; lane < lanes; lane++) {
            size_t next[2] = {test->controls, 0};
            passed[first + lane] = spread_values(table, first + lane, label, n, value, label_of);
            for (size_t i = 0; i < n && passed[first + lane]; i++)
                x[next[label_of[i]]++][lane] = value[i];
        }
        struct product p = distance_product(x, NULL, test, scratch);
        for (size_t lane = 0; lane < lanes; lane++)
            observed[first + lane] = passed[first + lane] ? log2_of(&p, (int)lane) : NAN;
    }

    struct {
        size_t feature, left, beaten;
    } held[FLANES] = {0};
    for (size_t next = 0, round = 0, busy = 1; busy; round = (round + 1) % test->count) {
        busy = 0;
        for (int lane = 0; lane < FLANES; lane++) {
            while (!held[lane].left && next < table->features && !passed[next])
                next++;
            if (!held[lane].left && next < table->features) {
                spread_values(table, next, label, n, value, label_of);
                for (size_t i = 0; i < n; i++)
                    x[i][lane] = value[i];
                held[lane].feature = next++, held[lane].left = test->count, held[lane].beaten = 0;
            }
            busy += held[lane].left > 0;
        }
        struct product p = distance_product(x, test->rows + round * n, test, scratch);
        for (int lane = 0; lane < FLANES; lane++) {
            if (!held[lane].left)
                continue;
            held[lane].left--;
            held[lane].beaten += log2_of(&p, lane) <= observed[held[lane].feature] + 1e-4;
            if (held[lane].beaten > test->max_beaten)
                passed[held[lane].feature] = false, held[lane].left = 0;
        }
    }
    arena_close(&arena);
}
