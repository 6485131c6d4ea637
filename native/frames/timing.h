/* Sample times from a device's own counter or clock, unwrapped.
 *
 * Arrival times are useless for this, as USB adapters deliver in bursts. They only bridge a
 * restart, after which the device's stamps say nothing of the time that has passed. */
#pragma once

#include <math.h>

#include "frame.h"

/* A restart must show as a gap, however quickly the device came back. */
#define RESTART_GAP_S 0.25
#define BREAK_S 1.0
#define MAX_STEP_S 60.0
enum { MAX_LATE_FRAMES = 64 };

static inline uint64_t wrapped(uint64_t difference, unsigned bits)
{
    return bits < 64 ? difference & (((uint64_t)1 << bits) - 1) : difference;
}

/* Fills the first columns of the row. Returns false for a datagram that others have overtaken. */
static bool place(struct rn_stream *s, const struct frame *frame, double monotonic_s, double *row)
{
    bool follows = s->started && !s->restarted;
    if (follows && s->datagrams &&
        wrapped(s->counter - frame->counter, s->counter_bits) < MAX_LATE_FRAMES)
        return false;

    uint64_t counted = s->counter_bits ? wrapped(frame->counter - s->counter, s->counter_bits) : 1;
    if (s->counter_step > 1 && follows && counted % s->counter_step)
        s->counter_step = 1;
    if (s->counter_step > 1)
        counted /= s->counter_step;
    uint64_t ticks = s->clock_bits ? wrapped(frame->clock - s->clock, s->clock_bits) : counted;
    double tick_s = 1 / (s->clock_bits ? s->clock_hz : s->rate_hz), step_s = (double)ticks * tick_s;
    if (follows && counted > 0 && counted <= ticks && step_s <= MAX_STEP_S) {
        if (!s->counter_bits && step_s * s->rate_hz > 1.5)
            counted = (uint64_t)(step_s * s->rate_hz + 0.5);
        s->ticks += ticks;
    } else if (s->started) {
        double away_s = monotonic_s - s->arrived_s;
        counted = away_s * s->rate_hz > 1 ? (uint64_t)(away_s * s->rate_hz) : 1;
        s->epoch_s = s->time_s + fmax(away_s, RESTART_GAP_S);
        s->ticks = 0;
        step_s = INFINITY;
    } else
        counted = 1, step_s = INFINITY;

    if (step_s > BREAK_S) {
        s->broken = true;
        s->least_late_s = INFINITY;
    }
    s->started = true;
    s->restarted = false;
    s->counter = frame->counter;
    s->clock = frame->clock;
    s->arrived_s = monotonic_s;
    s->lost += counted - 1;
    s->number += counted;
    s->time_s = row[RN_TIME_S] = s->epoch_s + (double)s->ticks * tick_s;
    row[RN_DEVICE_S] = s->clock_bits ? (double)frame->clock * tick_s : s->time_s - s->epoch_s;
    row[RN_NUMBER] = (double)s->number;
    if (monotonic_s - s->time_s < s->least_late_s) {
        s->least_late_s = monotonic_s - s->time_s;
        s->least_late_at_s = s->time_s;
    }
    return true;
}
