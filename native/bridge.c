/* Finds and checks bridge frames in a stream of bytes. docs/bridge.md gives the layout. */
#include "rehabnode.h"

enum {
    HEADER_BYTES = 6,
    CRC_BYTES = 4,
    MAX_PAYLOAD_BYTES = 1024,
    SAMPLE_FIXED_BYTES = 10,
    VERSION = 1,
    TYPE_SAMPLE = 1,
};

static uint32_t read_u16(const uint8_t *at) { return at[0] | (uint32_t)at[1] << 8; }

static uint32_t read_u32(const uint8_t *at) { return read_u16(at) | read_u16(at + 2) << 16; }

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

static void unpack_sample(const uint8_t *payload, size_t channels, int32_t *row)
{
    row[0] = (int32_t)read_u32(payload);
    row[1] = (int32_t)read_u32(payload + 4);
    row[2] = (int32_t)read_u16(payload + 8);
    for (size_t c = 0; c < channels; c++)
        row[3 + c] = (int32_t)read_u32(payload + SAMPLE_FIXED_BYTES + 4 * c);
}

struct rn_bridge_scan rn_bridge_decode(const uint8_t *bytes, size_t n, size_t channels,
                                       int32_t *rows, size_t max_rows)
{
    struct rn_bridge_scan scan = {0};
    while (n - scan.consumed >= HEADER_BYTES && scan.samples < max_rows) {
        const uint8_t *frame = bytes + scan.consumed;
        size_t payload = read_u16(frame + 4), length = HEADER_BYTES + payload + CRC_BYTES;
        bool plausible = frame[0] == 0xA5 && frame[1] == 0x5A && payload <= MAX_PAYLOAD_BYTES;
        if (plausible && n - scan.consumed < length)
            break;
        /* One byte at a time, because a good frame may start inside a false one. */
        if (!plausible ||
            crc32_of(frame + 2, length - 2 - CRC_BYTES) != read_u32(frame + length - CRC_BYTES)) {
            scan.consumed++;
            scan.skipped++;
            continue;
        }
        scan.consumed += length;
        if (frame[2] != VERSION)
            scan.other_version = frame[2];
        else if (frame[3] != TYPE_SAMPLE || payload < SAMPLE_FIXED_BYTES)
            continue;
        else if (payload != SAMPLE_FIXED_BYTES + 4 * channels)
            scan.other_channels = (payload - SAMPLE_FIXED_BYTES) / 4;
        else
            unpack_sample(frame + HEADER_BYTES, channels, rows + (3 + channels) * scan.samples++);
    }
    return scan;
}
