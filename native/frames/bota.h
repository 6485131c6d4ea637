/* Bota's first serial generation: AA, status, six floats, microseconds, temperature, CRC. */
#pragma once

#include <math.h>

#include "frame.h"

static int bota_frame(const uint8_t *at, size_t n, struct frame *frame)
{
    enum { LENGTH = 37, OVER_RANGE = 2, INVALID = 4, RAW_GAUGES = 8 };
    if (at[0] != 0xAA)
        return NO_FRAME;
    if (n < LENGTH)
        return NEED_MORE;
    if (crc_x25(at + 1, LENGTH - 3) != le16(at + LENGTH - 2))
        return NO_FRAME;
    frame->status = le16(at + 1);
    frame->flags = (frame->status & OVER_RANGE ? OVERLOAD : 0) |
                   (frame->status & (INVALID | RAW_GAUGES) ? SENSOR_FAULT : 0);
    frame->clock = le32(at + 27);
    frame->is_sample = true;
    for (size_t c = 0; c < 6; c++) {
        uint32_t word = le32(at + 3 + 4 * c);
        float value;
        memcpy(&value, &word, sizeof value);
        frame->values[c] = value;
        frame->is_sample &= isfinite(value) != 0;
    }
    return LENGTH;
}
