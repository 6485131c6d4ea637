/* The resting level of each channel, and the onset of the effort. */
#pragma once

#include "resample.h"

#define ONSET_SDS 5.0
enum { ONSET_SAMPLES = 5 };

/* A rest that raises the threshold to this many floors could hide a real effort. If it is not just
 * noisy but moving, its mean is no baseline either. */
#define RESTLESS_FLOORS 4.0

static inline double magnitude_of(quad v) { return sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }

/* Subtracts the mean of the first rest rows, mirrors a left side in x, and fills in magnitudes.
 * Torque is a pseudovector, so its x keeps its sign. What is not finite becomes 0: such a channel
 * has a fault, and no feature that depends on it is given. */
static void level(struct wrench *rows, size_t m, size_t rest, bool left, bool sound)
{
    double *cells = (double *)rows;
    for (size_t i = 0; !sound && i < 8 * m; i++)
        cells[i] = isfinite(cells[i]) ? cells[i] : 0.0;
    struct wrench mean = {0};
    double share = rest ? 1.0 / rest : 0.0;
    for (size_t k = 0; k < rest; k++) {
        mean.force += rows[k].force * share;
        mean.torque += rows[k].torque * share;
    }
    double flip = left ? -1.0 : 1.0;
    for (size_t k = 0; k < m; k++) {
        quad force = (rows[k].force - mean.force) * (quad){flip, 1, 1};
        quad torque = (rows[k].torque - mean.torque) * (quad){1, flip, flip};
        force[3] = magnitude_of(force);
        torque[3] = magnitude_of(torque);
        rows[k] = (struct wrench){force, torque};
    }
}

/* effort_n is the summed force magnitude of the onset sensors. Without a rest, the window is the
 * whole trial, if there is any effort in it. */
static enum rn_status find_onset(const double *effort_n, size_t m, size_t rest, double floor_n,
                                 size_t *onset, double *threshold_n)
{
    double mean = 0.0, variance = 0.0, roughness = 0.0;
    for (size_t k = 0; k < rest; k++)
        mean += effort_n[k] / rest;
    for (size_t k = 0; k < rest; k++)
        variance += (effort_n[k] - mean) * (effort_n[k] - mean) / rest;
    *threshold_n = greater(ONSET_SDS * sqrt(variance), floor_n);
    for (size_t k = 1; k < rest; k++)
        roughness += (effort_n[k] - effort_n[k - 1]) * (effort_n[k] - effort_n[k - 1]) / rest;
    bool restless = *threshold_n > RESTLESS_FLOORS * floor_n;
    if (restless && roughness < variance / 2)
        return RN_NO_REST;
    for (size_t k = rest, above = 0; k < m; k++) {
        above = effort_n[k] > mean + *threshold_n ? above + 1 : 0;
        if (above == ONSET_SAMPLES) {
            *onset = rest ? k + 1 - ONSET_SAMPLES : 0;
            return RN_OK;
        }
    }
    return restless ? RN_NO_REST : RN_NO_EFFORT;
}
