/* What a format's decoder is given, and what it answers. */
#pragma once

#include <string.h>

#include "rehabnode.h"

/* As in edge/samples.py. */
enum { SENSOR_FAULT = 4, OVERLOAD = 8 };

/* A decoder looks at the start of the bytes. It answers with the length of the intact frame there,
 * or with one of these. */
enum { NEED_MORE = 0, NO_FRAME = -1 };

struct frame {
    bool is_sample;
    uint64_t counter, clock;
    uint32_t flags, status;
    double *values;
};

static inline uint32_t le16(const uint8_t *at) { return at[0] | (uint32_t)at[1] << 8; }
static inline uint32_t le32(const uint8_t *at) { return le16(at) | le16(at + 2) << 16; }
static inline uint32_t be16(const uint8_t *at) { return (uint32_t)at[0] << 8 | at[1]; }
static inline uint32_t be32(const uint8_t *at) { return be16(at) << 16 | be16(at + 2); }

/* CRC-16/X-25. Its polynomial is sparse enough to do two bytes at a time with no table. */
static inline uint32_t crc_x25(const uint8_t *bytes, size_t n)
{
    uint32_t crc = 0xFFFF;
    size_t i = 0;
    for (; i + 2 <= n; i += 2) {
        uint32_t x = crc ^ le16(bytes + i);
        x ^= x << 4 ^ x << 8 ^ x << 11 ^ x << 12;
        x &= 0xFFFF;
        crc = x ^ x >> 5 ^ x >> 12;
    }
    if (i < n) {
        uint32_t x = (crc ^ bytes[i]) & 0xFF;
        x = (x ^ x << 4) & 0xFF;
        crc = crc >> 8 ^ x << 8 ^ x << 3 ^ x >> 4;
    }
    return crc ^ 0xFFFF;
}
