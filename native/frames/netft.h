/* ATI's RDT record: two sequence numbers, status, and six counts. Only UDP checks it. */
#pragma once

#include "frame.h"

static int netft_frame(const uint8_t *at, size_t n, struct frame *frame)
{
    enum { LENGTH = 36 };
    const uint32_t any = 1u << 31, saturated = 1u << 17, threshold = 1u << 16;
    if (n % LENGTH)
        return NEED_MORE; /* none will come, so the whole datagram is passed over */
    uint32_t status = frame->status = be32(at + 8);
    bool fault = status & ~(any | saturated | threshold) || status == any;
    frame->flags = (fault ? SENSOR_FAULT : 0) | (status & saturated ? OVERLOAD : 0);
    frame->is_sample = true;
    frame->counter = be32(at);
    for (size_t c = 0; c < 6; c++)
        frame->values[c] = (int32_t)be32(at + 12 + 4 * c);
    return LENGTH;
}
