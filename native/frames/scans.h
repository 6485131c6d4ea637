/* Records of one size with no header, as Linux IIO gives them. */
#pragma once

#include "frame.h"

static int64_t element_of(const struct rn_element *element, const uint8_t *scan)
{
    uint64_t word = 0;
    for (size_t i = 0; i < element->bytes; i++)
        word =
            word << 8 | scan[element->offset + (element->big_endian ? i : element->bytes - 1 - i)];
    /* The other bits may hold anything. */
    unsigned spare = 64u - element->bits;
    word = word >> element->shift << spare;
    return element->is_signed ? (int64_t)word >> spare : (int64_t)(word >> spare);
}

static int scan_frame(struct rn_stream *stream, const uint8_t *at, size_t n, struct frame *frame)
{
    if (n < stream->scan_bytes)
        return NEED_MORE;
    frame->is_sample = true;
    for (size_t c = 0; c < stream->channels; c++)
        frame->values[c] = (double)element_of(stream->elements + c, at);
    if (stream->clock_bits)
        frame->clock = (uint64_t)element_of(stream->elements + stream->channels, at);
    return (int)stream->scan_bytes;
}
