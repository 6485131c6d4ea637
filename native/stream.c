/* Finds a device's frames in its bytes, whatever their format, and makes a timed row of each. */
#include "frames/bota.h"
#include "frames/bridge.h"
#include "frames/netft.h"
#include "frames/optoforce.h"
#include "frames/scans.h"
#include "frames/text.h"
#include "frames/timing.h"

static int frame_at(struct rn_stream *stream, const uint8_t *at, size_t n, struct frame *frame)
{
    switch (stream->format) {
    case RN_BRIDGE:
        return bridge_frame(stream, at, n, frame);
    case RN_BOTA:
        return bota_frame(at, n, frame);
    case RN_OPTOFORCE:
        return optoforce_frame(stream, at, n, frame);
    case RN_NETFT:
        return netft_frame(at, n, frame);
    case RN_TEXT:
        return text_frame(stream, at, n, frame);
    case RN_SCANS:
        return scan_frame(stream, at, n, frame);
    }
    return NO_FRAME;
}

/* Returns how many of the bytes are done with. */
static size_t decode(struct rn_stream *stream, const uint8_t *bytes, size_t n, double monotonic_s)
{
    size_t done = 0;
    while (done < n && stream->samples < stream->max_rows) {
        double *row = stream->rows + stream->samples * (RN_CHANNELS + stream->channels);
        struct frame frame = {.values = row + RN_CHANNELS};
        int length = frame_at(stream, bytes + done, n - done, &frame);
        if (length == NEED_MORE)
            break;
        /* No format escapes its header, so a good frame may start one byte into a false one. */
        stream->skipped_bytes += length == NO_FRAME;
        done += length == NO_FRAME ? 1 : (size_t)length;
        if (frame.is_sample && place(stream, &frame, monotonic_s, row)) {
            row[RN_FLAGS] = frame.flags | stream->flags;
            stream->status = frame.status;
            stream->samples++;
        }
    }
    return done;
}

size_t rn_stream_feed(struct rn_stream *stream, const uint8_t *bytes, size_t n, double monotonic_s)
{
    if (stream->datagrams) {
        size_t done = decode(stream, bytes, n, monotonic_s);
        if (stream->samples == stream->max_rows)
            return done;
        stream->skipped_bytes += n - done;
        return n;
    }
    size_t taken = 0;
    do {
        size_t room = RN_STREAM_BYTES - stream->held, more = n - taken < room ? n - taken : room;
        memcpy(stream->bytes + stream->held, bytes + taken, more);
        taken += more;
        stream->held += more;
        size_t done = decode(stream, stream->bytes, stream->held, monotonic_s);
        stream->held -= done;
        memmove(stream->bytes, stream->bytes + done, stream->held);
    } while (taken < n && stream->samples < stream->max_rows);
    return taken;
}
