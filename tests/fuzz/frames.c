/* A libFuzzer target for one format of frame, chosen with -DFORMAT. The first bytes of an input
 * choose the stream's settings. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "rehabnode.h"

static void lay_out(struct rn_stream *s, struct rn_element *elements, const uint8_t *choice)
{
    for (size_t i = 0; i <= s->channels; i++) {
        uint8_t pick = choice[i % 4], bytes = 1 << (pick & 3),
                shift = (pick >> 2 & 7) % (8 * bytes);
        uint8_t bits = 1 + choice[(i + 1) % 4] % (8 * bytes - shift);
        elements[i] = (struct rn_element){s->scan_bytes, bytes, bits, shift, pick & 32, pick & 64};
        s->scan_bytes += bytes;
    }
    s->elements = elements;
    s->clock_bits = choice[0] & 128 ? elements[s->channels].bits : 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { SETTINGS = 8 };
    if (size < SETTINGS)
        return 0;
    bool six = FORMAT == RN_BOTA || FORMAT == RN_NETFT, option = data[1] & 1;
    bool clock = FORMAT == RN_BRIDGE || FORMAT == RN_BOTA || (FORMAT == RN_TEXT && data[1] & 2);
    struct rn_stream *s = calloc(1, sizeof *s);
    s->format = FORMAT;
    s->channels = six ? 6 : 1 + data[0] % RN_MAX_CHANNELS;
    s->rate_hz = FORMAT == RN_BRIDGE ? 0 : 1000;
    s->clock_hz = FORMAT == RN_SCANS ? 1e9 : 1e6;
    s->clock_bits = clock ? 32 : 0;
    s->counter_bits = FORMAT == RN_OPTOFORCE                                  ? 16
                      : FORMAT == RN_BRIDGE || (!clock && FORMAT != RN_SCANS) ? 32
                                                                              : 0;
    s->counter_step = FORMAT == RN_OPTOFORCE && option ? 10 : 0;
    s->datagrams = FORMAT == RN_NETFT || (FORMAT == RN_BRIDGE && option);
    s->checksum = option;
    struct rn_element elements[RN_MAX_CHANNELS + 1];
    if (FORMAT == RN_SCANS)
        lay_out(s, elements, data + 4);
    size_t width = RN_CHANNELS + s->channels, piece = 1 + (size_t)data[3] * data[3];
    s->max_rows = 1 + data[2] % 8;
    s->rows = malloc(s->max_rows * width * sizeof *s->rows);

    double last_s = -1, now_s = 0;
    for (size_t at = SETTINGS; at < size;) {
        size_t n = size - at < piece ? size - at : piece;
        size_t taken = rn_stream_feed(s, data + at, n, now_s += 0.01);
        assert(taken == n || s->samples == s->max_rows);
        for (size_t i = 0; i < s->samples * width; i++)
            assert(isfinite(s->rows[i]));
        for (size_t row = 0; row < s->samples; row++) {
            assert(s->rows[row * width + RN_TIME_S] > last_s);
            last_s = s->rows[row * width + RN_TIME_S];
        }
        s->samples = 0;
        at += taken;
    }
    free(s->rows);
    free(s);
    return 0;
}
