/* A line of text: a counter or clock, the values, then `*` and a CRC in four hex digits. */
#pragma once

#include <math.h>

#include "frame.h"

enum { MAX_LINE = 4096 };

static bool checksum_holds(const uint8_t *line, size_t n)
{
    if (line[n] != '*')
        return false;
    uint32_t crc = crc_x25(line, n);
    for (size_t i = 0; i < 4; i++)
        if ((line[n + 1 + i] | 32) != "0123456789abcdef"[crc >> (12 - 4 * i) & 15])
            return false;
    return true;
}

/* Copies the line with one comma between its cells, and returns how many cells there are. */
static size_t as_cells(const uint8_t *line, size_t n, char *cells)
{
    size_t count = 0;
    for (size_t i = 0, inside = false; i < n; i++) {
        bool between = line[i] == ',' || line[i] == ';' || line[i] == ' ' || line[i] == '\t';
        if (!between && !inside && count++)
            *cells++ = ',';
        if (!between)
            *cells++ = line[i] < ' ' ? '?' : (char)line[i];
        inside = !between;
    }
    *cells = '\0';
    return count;
}

static bool read_line(struct rn_stream *stream, const uint8_t *line, size_t n, struct frame *frame)
{
    if (stream->checksum && (n < 5 || !checksum_holds(line, n -= 5)))
        return false;
    char cells[MAX_LINE + 1];
    uint8_t wanted[1 + RN_MAX_CHANNELS];
    double row[1 + RN_MAX_CHANNELS];
    size_t count = as_cells(line, n, cells);
    memset(wanted, 1, sizeof wanted);
    if (count < 2 || count > sizeof wanted ||
        rn_parse_numbers(cells, strlen(cells), ',', wanted, count, row, 1) != 1)
        return false;
    for (size_t c = 0; c < count; c++)
        if (!(fabs(row[c]) < 1e15))
            return false;
    if (row[0] != floor(row[0]))
        return false;
    if (count != 1 + stream->channels) {
        stream->other_channels = count - 1;
        return false;
    }
    frame->counter = frame->clock = (uint64_t)(int64_t)row[0];
    memcpy(frame->values, row + 1, stream->channels * sizeof *row);
    return true;
}

static int text_frame(struct rn_stream *stream, const uint8_t *at, size_t n, struct frame *frame)
{
    const uint8_t *end = memchr(at, '\n', n < MAX_LINE ? n : MAX_LINE);
    if (!end)
        return n < MAX_LINE ? NEED_MORE : NO_FRAME;
    size_t length = (size_t)(end - at) + 1, text = length - 1 - (end > at && end[-1] == '\r');
    frame->is_sample = read_line(stream, at, text, frame);
    /* With no checksum, the tail of a bad line could pass for a good one. */
    if (!frame->is_sample && stream->checksum && text > 0)
        return NO_FRAME;
    stream->skipped_bytes += frame->is_sample ? 0 : text;
    return (int)length;
}
