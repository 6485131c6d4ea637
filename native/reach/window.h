/* Where the movement starts and ends within a recording.
 *
 * A speed threshold alone would let a twitch at rest, and so the place where the recording was
 * cut, decide the duration. Distance finds the movement first; the threshold then finds its edges.
 */
#pragma once

#include <stdbool.h>

#include "point.h"

#define EDGE_FRACTION 0.05

/* The first and last samples of the movement, and its edges in fractions of a sample. */
struct window {
    size_t first, last;
    double onset, end;
    bool starts_moving, ends_moving;
};

/* Walks from *sample by step to the nearest place where speed drops under the threshold, and
 * returns that place. With none, the edge is the recording's own if the hand is moving there, or
 * stays put if the hand only crept. */
static double find_edge(const double *speed, size_t limit, ptrdiff_t step, double threshold,
                        size_t *sample, bool *cut_short)
{
    for (size_t i = *sample; i != limit; i += step)
        if (speed[i] >= threshold && speed[i + step] < threshold) {
            *sample = i;
            return i + step * (speed[i] - threshold) / (speed[i] - speed[i + step]);
        }
    *cut_short = speed[limit] >= threshold;
    if (*cut_short)
        *sample = limit;
    return (double)*sample;
}

/* False if the hand never gets STILL_M from its start. */
static bool find_window(const point *path, const double *speed, size_t n, struct window *w)
{
    *w = (struct window){.last = n - 1};
    while (w->first < n && norm2(path[w->first] - path[0]) < STILL_M * STILL_M)
        w->first++;
    if (w->first == n)
        return false;
    while (w->last > w->first && norm2(path[w->last - 1] - path[n - 1]) < STILL_M * STILL_M)
        w->last--;

    double peak = 0.0;
    for (size_t i = 0; i < n; i++)
        peak = greater(speed[i], peak);
    w->onset = find_edge(speed, 0, -1, EDGE_FRACTION * peak, &w->first, &w->starts_moving);
    w->end = find_edge(speed, n - 1, 1, EDGE_FRACTION * peak, &w->last, &w->ends_moving);
    return true;
}
