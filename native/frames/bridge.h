/* The bridge frame of docs/bridge.md. */
#pragma once

#include "frame.h"

#define CRC_BIT(c) ((c) >> 1 ^ ((c) & 1 ? 0xEDB88320u : 0))
#define CRC_NIBBLE(c) CRC_BIT(CRC_BIT(CRC_BIT(CRC_BIT(c))))
#define CRC_ROW(c) CRC_NIBBLE(c), CRC_NIBBLE(c + 1), CRC_NIBBLE(c + 2), CRC_NIBBLE(c + 3)

static uint32_t crc32_of(const uint8_t *bytes, size_t n)
{
    static const uint32_t table[16] = {CRC_ROW(0u), CRC_ROW(4u), CRC_ROW(8u), CRC_ROW(12u)};
    uint32_t crc = 0xFFFFFFFFu;
    for (size_t i = 0; i < n; i++) {
        crc ^= bytes[i];
        crc = crc >> 4 ^ table[crc & 15];
        crc = crc >> 4 ^ table[crc & 15];
    }
    return ~crc;
}

static int bridge_frame(struct rn_stream *stream, const uint8_t *at, size_t n, struct frame *frame)
{
    enum { HEADER = 6, CRC = 4, MAX_PAYLOAD = 1024, STAMPS = 10 };
    enum { VERSION = 1, TYPE_SAMPLE = 1, TYPE_HELLO = 3 };
    if (n < HEADER)
        return NEED_MORE;
    size_t payload = le16(at + 4), length = HEADER + payload + CRC;
    if (at[0] != 0xA5 || at[1] != 0x5A || payload > MAX_PAYLOAD)
        return NO_FRAME;
    if (n < length)
        return NEED_MORE;
    if (crc32_of(at + 2, length - 2 - CRC) != le32(at + length - CRC))
        return NO_FRAME;
    if (at[2] != VERSION)
        stream->other_version = at[2];
    else if (at[3] == TYPE_HELLO && payload < sizeof stream->firmware) {
        memcpy(stream->firmware, at + HEADER, payload);
        stream->firmware[payload] = '\0';
    } else if (at[3] != TYPE_SAMPLE || payload < STAMPS)
        return (int)length;
    else if (payload != STAMPS + 4 * stream->channels)
        stream->other_channels = (payload - STAMPS) / 4;
    else {
        frame->is_sample = true;
        frame->counter = le32(at + HEADER);
        frame->clock = le32(at + HEADER + 4);
        frame->flags = le16(at + HEADER + 8);
        for (size_t c = 0; c < stream->channels; c++)
            frame->values[c] = (int32_t)le32(at + HEADER + STAMPS + 4 * c);
    }
    return (int)length;
}
