/* Leave-one-out predictions of a least-squares SVM, in closed form.
 *
 * With A the kernel matrix plus each subject's ridge, a subject's left-out error is its weight over
 * its diagonal element of the inverse (both corrected for the bias). Eliminating on [A y 1 | I]
 * gives the Cholesky factor and its inverse together, and all the rest is read off those. */
#pragma once

#include "../arena.h"
#include "../rehabnode.h"
#include "floats.h"

enum { PANEL_ROWS = 4, PANEL_VECTORS = 2, PANEL_WIDTH = PANEL_VECTORS * FLANES };

static inline size_t round_up(size_t n, size_t step) { return (n + step - 1) / step * step; }

static inline size_t lssvm_width(size_t n)
{
    return round_up(round_up(n, PANEL_ROWS) + 2, PANEL_WIDTH);
}

/* Takes rows from..i-1 of m, times the factor's column entries, off rows i..i+3 of m. */
static inline void eliminate_panel(float *m, const float *factor, size_t width, size_t from,
                                   size_t i, size_t column)
{
    floats sum[PANEL_ROWS][PANEL_VECTORS] = {0};
    for (size_t k = from; k < i; k++)
        for (int r = 0; r < PANEL_ROWS; r++)
            for (int v = 0; v < PANEL_VECTORS; v++)
                sum[r][v] = ffma(fsplat(factor[k * width + i + r]),
                                 fload(m + k * width + column + v * FLANES), sum[r][v]);
    for (int r = 0; r < PANEL_ROWS; r++)
        for (int v = 0; v < PANEL_VECTORS; v++) {
            float *cell = m + (i + r) * width + column + v * FLANES;
            fstore(cell, fload(cell) - sum[r][v]);
        }
}

/* Finishes the four rows of a panel among themselves, given the inverse of their own factor. */
static inline void finish_panel(float *rows, size_t width, size_t from, size_t to,
                                float inverse[PANEL_ROWS][PANEL_ROWS])
{
    for (size_t column = from; column < to; column += FLANES)
        for (int r = PANEL_ROWS - 1; r >= 0; r--) {
            floats sum = {0};
            for (int k = 0; k <= r; k++)
                sum = ffma(fsplat(inverse[r][k]), fload(rows + k * width + column), sum);
            fstore(rows + r * width + column, sum);
        }
}

static inline void invert_corner(const float *corner, size_t width,
                                 float inverse[PANEL_ROWS][PANEL_ROWS])
{
    float lower[PANEL_ROWS][PANEL_ROWS];
    for (int r = 0; r < PANEL_ROWS; r++)
        for (int c = 0; c <= r; c++) {
            float sum = corner[c * width + r];
            for (int k = 0; k < c; k++)
                sum -= lower[r][k] * lower[c][k];
            if (c < r)
                lower[r][c] = sum * inverse[c][c];
            else
                inverse[r][r] = 1 / sqrtf(sum);
        }
    for (int r = 1; r < PANEL_ROWS; r++)
        for (int c = 0; c < r; c++) {
            float sum = 0.0f;
            for (int k = c; k < r; k++)
                sum -= lower[r][k] * inverse[k][c];
            inverse[r][c] = sum * inverse[r][r];
        }
}

/* Row i of [A y 1], from the panel that holds its diagonal on. Rows past n are the identity's. */
static inline void kernel_row(const struct rn_search *s, const float *x, size_t i, size_t rows,
                              size_t from, size_t width, float *row)
{
    float rate = (float)(-LOG2_E / (s->width * s->dims));
    size_t j = from;
    for (; i < s->n && j < s->n; j += FLANES) {
        floats apart = fload(x + j) - x[i];
        fstore(row + j, fexp2(ffma(apart, apart, fload(s->squared + i * s->stride + j)) * rate));
    }
    for (j = i < s->n ? s->n : from; j < width; j++)
        row[j] = 0.0f;
    row[i] = 1 + (i < s->n ? (float)s->ridge / s->weight[i] : 0.0f);
    row[rows] = i < s->n ? s->target[i] : 0.0f;
    row[rows + 1] = i < s->n;
}

static void lssvm_decisions(const struct rn_search *s, const float *x, float *decision,
                            struct arena *arena)
{
    size_t rows = round_up(s->n, PANEL_ROWS), width = lssvm_width(s->n);
    float *factor = TAKE(arena, float, rows *width), *inverse = TAKE(arena, float, rows *width);
    for (size_t i = 0; i < rows; i += PANEL_ROWS) {
        size_t diagonal = i / PANEL_WIDTH * PANEL_WIDTH, past = diagonal + PANEL_WIDTH;
        for (size_t r = i; r < i + PANEL_ROWS; r++) {
            kernel_row(s, x, r, rows, diagonal, width, factor + r * width);
            for (size_t column = 0; column < past; column += FLANES)
                fstore(inverse + r * width + column, fsplat(0.0f));
            inverse[r * width + r] = 1.0f;
        }
        for (size_t column = diagonal; column < width; column += PANEL_WIDTH)
            eliminate_panel(factor, factor, width, 0, i, column);
        for (size_t column = 0; column < past; column += PANEL_WIDTH)
            eliminate_panel(inverse, factor, width, column, i, column);
        float corner[PANEL_ROWS][PANEL_ROWS];
        invert_corner(factor + i * width + i, width, corner);
        finish_panel(factor + i * width, width, diagonal, width, corner);
        finish_panel(inverse + i * width, width, 0, past, corner);
    }

    float one_y = 0.0f, one_one = 0.0f;
    for (const float *solved = factor + rows; solved < factor + s->n * width; solved += width) {
        one_y += solved[0] * solved[1];
        one_one += solved[1] * solved[1];
    }
    for (size_t i = 0; i < s->n; i += FLANES) {
        floats own = {0}, of_y = {0}, of_one = {0};
        for (size_t k = i; k < s->n; k++) {
            floats m = fload(inverse + k * width + i);
            own = ffma(m, m, own);
            of_y = ffma(m, fsplat(factor[k * width + rows]), of_y);
            of_one = ffma(m, fsplat(factor[k * width + rows + 1]), of_one);
        }
        floats error = (of_y - of_one * (one_y / one_one)) / (own - of_one * of_one / one_one);
        fstore(decision + i, fload(s->target + i) - error);
    }
}
