/* Sorts every column of a table by counting: a value's rank is the number of values below it.
 * That is quadratic, but has no branches and a feature in each lane, so it beats a comparison sort
 * up to some thousands of rows. */
#pragma once

#include "../arena.h"
#include "../rehabnode.h"
#include "floats.h"

static void sort_columns(const double *table, const uint16_t *shuffled, struct rn_sorted *out,
                         void *work, size_t work_bytes)
{
    struct arena arena = arena_open(work, work_bytes);
    size_t n = out->rows;
    floats *x = TAKE(&arena, floats, n);
    for (size_t first = 0; first < out->features; first += FLANES) {
        size_t lanes = out->features - first < FLANES ? out->features - first : FLANES;
        for (size_t i = 0; i < n; i++) {
            const double *row = table + shuffled[i] * out->features + first;
            for (size_t lane = 0; lane < FLANES; lane++)
                x[i][lane] = lane < lanes && fabs(row[lane]) < 1e38 ? (float)row[lane] : INFINITY;
        }
        for (size_t i = 0; i < n; i++) {
            fmask rank = {0};
            for (size_t j = 0; j < i; j++)
                rank -= x[j] <= x[i];
            for (size_t j = i + 1; j < n; j++)
                rank -= x[j] < x[i];
            for (size_t lane = 0; lane < lanes; lane++) {
                size_t at = (first + lane) * n + (size_t)rank[lane];
                out->values[at] = x[i][lane] < INFINITY ? x[i][lane] : NAN;
                out->order[at] = shuffled[i];
            }
        }
    }
    arena_close(&arena);
}
