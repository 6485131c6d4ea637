/* OptoForce DAQ: a header that gives the length, counter, status, counts, and a sum. */
#pragma once

#include "frame.h"

static int optoforce_frame(struct rn_stream *stream, const uint8_t *at, size_t n,
                           struct frame *frame)
{
    enum { HEADER = 4, SUM = 2, FAULTS = 0xFC00, OVERLOADS = 0x03F0 };
    if (n < HEADER)
        return NEED_MORE;
    uint32_t header = be32(at);
    bool data = header == 0xAA07080A || header == 0xAA070810 || header == 0xAA07081C;
    bool reply = header == 0xAA005001 || header == 0xAA001208;
    if (!data && !reply)
        return NO_FRAME;
    size_t summed = HEADER + at[3];
    if (n < summed + SUM)
        return NEED_MORE;
    uint32_t sum = 0;
    for (size_t i = 0; i < summed; i++)
        sum += at[i];
    if (sum != be16(at + summed))
        return NO_FRAME;
    if (data && at[3] != 4 + 2 * stream->channels)
        stream->other_channels = (at[3] - 4u) / 2;
    else if (data) {
        frame->is_sample = true;
        frame->counter = be16(at + 4);
        frame->status = be16(at + 6);
        frame->flags = (frame->status & FAULTS ? SENSOR_FAULT : 0) |
                       (frame->status & OVERLOADS ? OVERLOAD : 0);
        for (size_t c = 0; c < stream->channels; c++)
            frame->values[c] = (int16_t)be16(at + 8 + 2 * c);
    }
    return (int)(summed + SUM);
}
