/* What every kernel asks of a recording's clock. */
#pragma once

#include <stddef.h>

#define MAX_GAP_S 0.0501 /* 50 ms, and room for rounded time stamps */

/* The first sample that is not later than the one before, or n. */
static inline size_t first_stall(const double *time_s, size_t n)
{
    for (size_t i = 1; i < n; i++)
        if (!(time_s[i] > time_s[i - 1]))
            return i;
    return n;
}

/* How many samples come before at_s. */
static inline size_t samples_before(const double *time_s, size_t n, double at_s)
{
    size_t low = 0;
    while (low < n) {
        size_t middle = low + (n - low) / 2;
        if (time_s[middle] < at_s)
            low = middle + 1;
        else
            n = middle;
    }
    return low;
}

/* Samples first to last - 1 are those from from_s to to_s, with a neighbour where an end falls
 * between two. */
struct cover {
    size_t first, last;
};

static inline struct cover covering(const double *time_s, size_t n, double from_s, double to_s)
{
    size_t first = samples_before(time_s, n, from_s + 1e-7);
    size_t last = samples_before(time_s, n, to_s - 1e-7);
    return (struct cover){first ? first - 1 : 0, last < n ? last + 1 : n};
}
