/* Rank correlations of many features with one score, within any subset of the rows. */
#include <math.h>

#include "rehabnode.h"

/* Whether the values rise throughout: none is missing, and no two are equal. */
static bool all_distinct(const float *value, size_t n)
{
    int distinct = n > 1;
    for (size_t i = 1; i < n; i++)
        distinct &= value[i - 1] < value[i];
    return distinct;
}

void rn_rank_test(const struct rn_sorted *table, const float *score, double *z, uint16_t *present)
{
    double all = 0.0, all_sum = 0.0, all_squares = 0.0;
    for (size_t i = 0; i < table->rows; i++)
        if (score[i] >= 0)
            all++, all_sum += score[i], all_squares += (double)score[i] * score[i];
    for (size_t f = 0; f < table->features; f++) {
        const float *value = table->values + f * table->rows;
        const uint16_t *order = table->order + f * table->rows;
        double n = 0.0, sum = 0.0, squares = 0.0, products = 0.0, rank_squares = 0.0;
        size_t from = 0;
        if (all_distinct(value, table->rows)) { /* as a rule; only the products differ then */
            n = all, sum = all_sum, squares = all_squares;
            rank_squares = n * (n + 1) * (2 * n + 1) / 6;
            for (int rank = 0; from < table->rows; from++) {
                int counted = score[order[from]] >= 0;
                products += (double)((rank += counted) * counted) * score[order[from]];
            }
        }
        for (size_t to; from < table->rows && value[from] == value[from]; from = to) {
            double tied = 0.0, tied_sum = 0.0;
            for (to = from; to < table->rows && value[to] == value[from]; to++) {
                double y = score[order[to]], counted = y >= 0;
                tied += counted, tied_sum += counted * y, squares += counted * y * y;
            }
            double rank = n + (tied + 1) / 2;
            products += rank * tied_sum, rank_squares += rank * rank * tied;
            n += tied, sum += tied_sum;
        }
        double mean_rank = (n + 1) / 2, of_ranks = rank_squares - n * mean_rank * mean_rank;
        double variance = of_ranks * (squares - sum * sum / n) / (n - 1);
        z[f] = of_ranks > 0.1 && variance > 0 ? (products - mean_rank * sum) / sqrt(variance) : NAN;
        present[f] = (uint16_t)n;
    }
}
