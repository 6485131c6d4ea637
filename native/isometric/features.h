/* From one effort's samples to its catalogue. docs/isometric-features.md defines the features. */
#pragma once

#include "catalogue.h"
#include "onset.h"

#define MIN_EFFORT_TRIAL_S 0.3

static size_t even_rows(double span_s) { return (size_t)(span_s * ISOMETRIC_RATE_HZ + 1e-3) + 1; }

static inline size_t isometric_work_bytes(const struct rn_isometric_setup *setup)
{
    double span_s = setup->end_s - setup->start_s;
    if (!(span_s >= MIN_EFFORT_TRIAL_S && span_s <= RN_MAX_TRIAL_S))
        return 0; /* refused before any memory is taken */
    size_t m = even_rows(span_s), bytes = m * sizeof(double) + 4096,
           passing = catalogue_work_bytes(m);
    for (const struct rn_sensor *s = setup->sensor; s < setup->sensor + RN_SENSORS; s++) {
        bytes += s->present ? m * sizeof(struct wrench) : 0;
        if (s->present && resample_work_bytes(s->n, m) > passing)
            passing = resample_work_bytes(s->n, m);
    }
    return bytes + passing;
}

static enum rn_status refuse_effort(struct rn_isometric *out, enum rn_status why, size_t sensor,
                                    size_t axis, double at_s, double size)
{
    out->problem_sensor = sensor, out->problem_axis = axis;
    out->problem_at_s = at_s, out->problem_size = size;
    return why;
}

static bool exceeds_limits(const struct rn_sensor *s)
{
    enum { PERIOD = 12 }; /* whole rows, and whole vectors */
    double limit[PERIOD];
    for (int i = 0; i < PERIOD; i++)
        limit[i] = i % RN_AXES < 3 ? s->max_force_n : s->max_torque_nm;
    size_t at = 0, count = s->n * RN_AXES;
    mask over = {0};
    for (; at + PERIOD <= count; at += PERIOD)
        for (int i = 0; i < PERIOD; i += LANES)
            over |= vabs(load(s->values + at + i)) > load(limit + i);
    bool any = total(keep(over, splat(1.0))) > 0;
    for (; at < count; at++)
        any |= fabs(s->values[at]) > limit[at % PERIOD];
    return any;
}

static enum rn_status check_sensor(const struct rn_isometric_setup *setup, size_t number,
                                   struct rn_isometric *out)
{
    const struct rn_sensor *s = setup->sensor + number;
    size_t stall = first_stall(s->time_s, s->n);
    if (stall < s->n)
        return refuse_effort(out, RN_BAD_TIME, number, 0, s->time_s[stall - 1], 0.0);
    bool suspect = exceeds_limits(s);
    for (size_t i = 0; i < s->n * RN_AXES && suspect; i++) {
        double size = fabs(s->values[i]),
               limit = i % RN_AXES < 3 ? s->max_force_n : s->max_torque_nm;
        if (size > limit && isfinite(size))
            return refuse_effort(out, RN_TOO_STRONG, number, i % RN_AXES, s->time_s[i / RN_AXES],
                                 size);
    }
    for (size_t axis = 0; axis < RN_AXES; axis++) {
        struct rn_channel_check *check = &out->channel[number][axis];
        *check = (struct rn_channel_check){s->n ? s->fault[axis] : RN_MISSING_CHANNEL, NAN};
        if (!check->fault)
            *check = rn_check_channel(s->time_s, s->values + axis, s->n, RN_AXES, setup->start_s,
                                      setup->end_s);
        out->faulty_channels += check->fault != RN_PRESENT;
    }
    return RN_OK;
}

/* The sensor at 100 Hz, less its baseline. */
static struct wrench *levelled(const struct rn_isometric_setup *setup, size_t number, size_t m,
                               size_t rest, struct arena *arena, const struct rn_isometric *out)
{
    size_t faulty = 0, missing = 0;
    for (size_t axis = 0; axis < RN_AXES; axis++) {
        faulty += out->channel[number][axis].fault != RN_PRESENT;
        missing += out->channel[number][axis].fault == RN_MISSING_CHANNEL;
    }
    const struct rn_sensor *sensor = setup->sensor + number;
    struct cover cover = covering(sensor->time_s, sensor->n, setup->start_s, setup->end_s);
    struct wrench *rows = TAKE(arena, struct wrench, m);
    if (missing == RN_AXES || cover.last < cover.first + 2)
        memset(rows, 0, m * sizeof *rows);
    else
        resample_sensor(sensor, setup->start_s, setup->end_s, rows, m, arena);
    level(rows, m, rest, setup->left, faulty == 0);
    return rows;
}

/* Samples lost before until_s could have moved the onset, or hidden the effort. */
static enum rn_status check_onset_seen(const struct rn_isometric_setup *setup, double until_s,
                                       struct rn_isometric *out)
{
    for (size_t s = 0; s < RN_SENSORS; s++)
        for (size_t axis = 0; axis < 3 && setup->sensor[s].finds_onset; axis++) {
            struct rn_channel_check check = out->channel[s][axis];
            if (check.fault == RN_LOST_SAMPLES && !(check.at_s > until_s))
                return refuse_effort(out, RN_GAP, s, axis, check.at_s, 0.0);
        }
    return RN_OK;
}

static enum rn_status measure_effort(const struct rn_isometric_setup *setup, struct arena *arena,
                                     struct rn_isometric *out)
{
    double span_s = setup->end_s - setup->start_s;
    enum rn_status status = RN_OK;
    for (size_t s = 0; s < RN_SENSORS && status == RN_OK && !(span_s > RN_MAX_TRIAL_S); s++)
        status = setup->sensor[s].present ? check_sensor(setup, s, out) : RN_OK;
    if (status != RN_OK)
        return status;
    if (!(span_s >= MIN_EFFORT_TRIAL_S && span_s <= RN_MAX_TRIAL_S && setup->rest_s < span_s))
        return refuse_effort(out, span_s > RN_MAX_TRIAL_S ? RN_TOO_LONG : RN_TOO_SHORT, 0, 0, 0.0,
                             span_s);

    size_t m = even_rows(span_s), rest = (size_t)(setup->rest_s * ISOMETRIC_RATE_HZ + 0.5), onset;
    struct effort effort = {.wanted = setup->wanted, .out = out};
    double *effort_n = memset(TAKE(arena, double, m), 0, m * sizeof(double)), threshold_n;
    for (size_t s = 0; s < RN_SENSORS; s++) {
        if (!setup->sensor[s].present)
            continue;
        effort.rows[s] = levelled(setup, s, m, rest, arena, out);
        for (size_t k = 0; k < m && setup->sensor[s].finds_onset; k++)
            effort_n[k] += effort.rows[s][k].force[3];
    }
    status = find_onset(effort_n, m, rest, setup->onset_floor_n, &onset, &threshold_n);
    if (status != RN_OK)
        return refuse_effort(out, status, 0, 0, 0.0, threshold_n);
    out->onset_s = setup->start_s + (double)onset / ISOMETRIC_RATE_HZ;
    /* The filter carries a lost sample's effect backwards by its own length. */
    double clear_s = (double)(ONSET_SAMPLES + TAPS_PER_SIDE) / ISOMETRIC_RATE_HZ;
    if (rest && (status = check_onset_seen(setup, out->onset_s + clear_s, out)) != RN_OK)
        return status;

    effort.n = m - onset;
    out->window_s = (double)effort.n / ISOMETRIC_RATE_HZ;
    for (size_t s = 0; s < RN_SENSORS; s++)
        effort.rows[s] = effort.rows[s] ? effort.rows[s] + onset : NULL;
    describe_effort(&effort, arena);
    return RN_OK;
}

static enum rn_status isometric_features(const struct rn_isometric_setup *setup, void *work,
                                         size_t work_bytes, struct rn_isometric *out)
{
    struct arena arena = arena_open(work, work_bytes);
    memset(out, 0, sizeof *out);
    enum rn_status status = measure_effort(setup, &arena, out);
    arena_close(&arena);
    return status;
}
