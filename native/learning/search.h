/* One step of a forward search: how well the subset does with each candidate added. */
#pragma once

#include "lssvm.h"
#include "neighbours.h"

static inline size_t search_work_bytes(size_t n)
{
    return 2 * (n + PANEL_ROWS) * (n + 24) * sizeof(float) + 256 * (n + 16) + 4096;
}

static void score_candidates(const struct rn_search *s, const float *candidates, size_t count,
                             void *work, size_t work_bytes, double *accuracy, double *error)
{
    struct arena arena = arena_open(work, work_bytes);
    float *decision = TAKE(&arena, float, s->stride);
    for (size_t c = 0, mark = arena.used; c < count; c++, arena_release(&arena, mark)) {
        const float *x = candidates + c * s->stride;
        if (s->classifier == RN_KDE)
            kde_decisions(s, x, decision, &arena);
        else if (s->classifier == RN_KNN)
            knn_decisions(s, x, decision);
        else
            lssvm_decisions(s, x, decision, &arena);

        double right = 0.0, squared = 0.0;
        for (size_t i = 0; i < s->n; i++) {
            double miss = clamp(decision[i], 0.0, 1.0) - s->target[i];
            right += s->weight[i] * (fabs(miss) < 0.5);
            squared += s->weight[i] * miss * miss;
        }
        accuracy[c] = right / s->n;
        error[c] = squared / s->n;
    }
    arena_close(&arena);
}
