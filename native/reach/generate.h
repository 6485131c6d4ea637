/* Generates a reach from the ten model parameters, as sums of Gaussian submovements.
 *
 * The tangential profile gives the submovements' times and sizes. The L and N profiles start from
 * those, and their amplitudes are then solved for the means that the parameters ask for. Many
 * amplitudes would do, so we take those nearest to the start, measuring each change against the
 * submovement's own area. In that measure all of one sign change by one factor, so the solution
 * needs no optimiser and leaves no error. Time is in samples, from the onset. */
#pragma once

#include "movement.h"
#include "submovements.h"
#include "window.h"

#define MIN_SEPARATION_SIGMAS 3.5 /* closer than this, two peaks merge */
#define MIN_RELATIVE_HEIGHT 0.15  /* clear of the 10 % at which a peak stops counting */
#define GOOD_ENOUGH 0.045
enum { MAX_LAYOUTS = 8 };

static double next_uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) * 0x1p-53;
}

static inline double area_within(const struct rn_submovement *g, double duration)
{
    return gaussian_area(&(struct peak){0, g->centre, g->height, g->sigma}, 0.0, duration);
}

/* The first and last peaks lie where their flanks cross the movement's threshold at its ends: 2.45
 * sigmas away, for the highest. Sigmas shrink if the peaks do not fit; room that is left goes to
 * the gaps that were drawn wider. */
static void place_tangential(const struct rn_reach_plan *p, double duration, struct rn_profile *t)
{
    size_t last = (t->n = p->peaks) - 1;
    double highest = 0.0, sigmas = 0.0, gap[RN_MAX_SUBMOVEMENTS], margin[2], needed = 0.0;
    for (size_t i = 0; i <= last; i++) {
        highest = greater(p->pattern[i].height, highest);
        sigmas += p->pattern[i].sigma;
    }
    for (size_t i = 0; i <= last; i++) {
        t->at[i].height = greater(p->pattern[i].height / highest, MIN_RELATIVE_HEIGHT);
        t->at[i].sigma = p->pattern[i].sigma * t->n / sigmas * p->sigma_s * REACH_RATE_HZ;
        needed += gap[i] =
            i ? MIN_SEPARATION_SIGMAS * (t->at[i].sigma + t->at[i - 1].sigma) / 2 : 0.0;
    }
    for (int end = 0; end < 2; end++) {
        const struct rn_submovement *g = t->at + end * last;
        needed += margin[end] = g->sigma * sqrt(2 * log(g->height / EDGE_FRACTION));
    }
    double scale = needed > duration || !last ? duration / needed : 1.0, wish[RN_MAX_SUBMOVEMENTS];
    double wishes = 0.0, centre = margin[0] * scale, area = 0.0;
    for (size_t i = 1; i <= last; i++) {
        double drawn = (p->pattern[i].centre - p->pattern[i - 1].centre) * duration;
        wishes += wish[i] = greater(drawn - gap[i], 0.1 * gap[i]);
    }
    for (size_t i = 0; i <= last; i++) {
        centre += i ? gap[i] * scale + (duration - needed * scale) * wish[i] / wishes : 0.0;
        t->at[i].centre = centre;
        t->at[i].sigma *= scale;
        area += area_within(t->at + i, duration);
    }
    for (size_t i = 0; i <= last; i++)
        t->at[i].height *= p->mv_m_s * duration / area;
}

/* Puts the indices of n keys in order, the largest key first. */
static void order_by(const double *key, size_t n, size_t *order)
{
    for (size_t i = 0, j; i < n; order[j] = i++)
        for (j = i; j > 0 && key[order[j - 1]] < key[i]; j--)
            order[j] = order[j - 1];
}

static void add_peak(struct rn_profile *to, const struct rn_submovement *like, double sigmas_off,
                     double height)
{
    to->at[to->n++] =
        (struct rn_submovement){like->centre + sigmas_off * like->sigma, height, like->sigma};
}

/* Path that neither the distance nor the sideways speed accounts for is made by going back. */
static void turn_some_back(const struct rn_reach_plan *p, double duration, struct rn_profile *l)
{
    double forward = sqrt(greater(p->mv_m_s * p->mv_m_s - p->mv_n_m_s * p->mv_n_m_s, 0.0));
    double back = (forward - p->distance_m / p->duration_s) * duration / 2, whole = 0.0;
    for (size_t i = 0; i < l->n; i++)
        whole += area_within(l->at + i, duration);
    /* The peaks come largest first, and that one always goes forward. */
    for (size_t i = 1; i < l->n; i++) {
        double area = area_within(l->at + i, duration) * forward * duration / whole;
        if (area < 1.5 * back)
            l->at[i].height *= -1, back -= area;
    }
}

/* Each goes to the side that has less so far, so that the hand comes back to the line. */
static void balance_sides(struct rn_profile *n, uint64_t *random)
{
    double area[2 * RN_MAX_SUBMOVEMENTS], net = 0.0, first = next_uniform(random) < 0.5 ? -1 : 1;
    size_t order[2 * RN_MAX_SUBMOVEMENTS];
    for (size_t i = 0; i < n->n; i++)
        area[i] = n->at[i].height * n->at[i].sigma;
    order_by(area, n->n, order);
    for (size_t k = 0; k < n->n; k++) {
        double side = net > 0 ? -1 : 1;
        net += side * area[order[k]];
        n->at[order[k]].height *= side * first;
    }
}

/* The highest tangential peaks are the ones that L contributes to. Those that L leaves are N's, and
 * N's other peaks fall on random ones or on their flanks. `care`, from 0 to 1, moves a layout that
 * lost or gained a peak towards the plainest one. */
static void lay_out(const struct rn_reach_plan *p, double duration, double care, uint64_t *random,
                    struct rn_layout *out)
{
    const struct rn_profile *t = &out->tangential;
    double key[RN_MAX_SUBMOVEMENTS];
    size_t order[RN_MAX_SUBMOVEMENTS], k = t->n;
    size_t count = (size_t)clamp(p->ratio_npk * k + 0.5, 1.0, 2.0 * k - 1);
    size_t on_l = care > 0.5 ? k : count < k ? count : k;
    for (size_t i = 0; i < k; i++)
        key[i] = t->at[i].height;
    order_by(key, k, order);
    out->along.n = out->across.n = 0;
    for (size_t r = 0; r < k; r++) {
        const struct rn_submovement *g = t->at + order[r];
        double off =
            r < p->cont_l || r == 0 ? 0.0 : (1 - care) * (next_uniform(random) < 0.5 ? -0.6 : 0.6);
        if (r < on_l)
            add_peak(&out->along, g, off, g->height * greater(p->ratio_amp_l, 0.1));
        key[order[r]] =
            next_uniform(random) + (r >= on_l) + care * g->height / t->at[order[0]].height;
    }
    for (size_t r = k; r < count && care <= 0.5; r++) /* small ones, in the troughs */
        add_peak(&out->along, t->at + r - k, MIN_SEPARATION_SIGMAS / 2, 0.1 * t->at[r - k].height);
    turn_some_back(p, duration, &out->along);

    order_by(key, k, order);
    size_t on_n = (size_t)clamp(greater(p->cont_n, (double)(k - on_l)), 0.0, (double)k);
    double share = greater(p->ratio_amp_n, 0.01), flank = next_uniform(random) < 0.5 ? -1.0 : 1.0;
    for (size_t r = 0; r < on_n; r++)
        add_peak(&out->across, t->at + order[r], 0.0,
                 t->at[order[r]].height * (r < k - on_l ? 1 : share));
    for (size_t r = 0; out->across.n < (count > 2 ? count : 2); r++) {
        const struct rn_submovement *g = t->at + order[r / 2 % k];
        add_peak(&out->across, g, (r % 2 ? -flank : flank) * (1 - care / 2), g->height * share);
    }
    balance_sides(&out->across, random);
}

/* Fills rows samples, of which the first RN_GENERATED_MARGIN come before the onset. */
static void sum_profile(const struct rn_profile *profile, double *v, size_t rows)
{
    memset(v, 0, (rows + LANES) * sizeof *v);
    for (const struct rn_submovement *g = profile->at; g < profile->at + profile->n; g++) {
        double centre = g->centre + RN_GENERATED_MARGIN;
        size_t to = (size_t)clamp(centre + 6 * g->sigma, 0.0, (double)rows);
        for (size_t i = (size_t)greater(centre - 6 * g->sigma, 0.0); i < to; i += LANES) {
            vec z = (lane_numbers() + ((double)i - centre)) * (1 / g->sigma);
            store(v + i, vfma(vexp(z * z * -0.5), splat(g->height), load(v + i)));
        }
    }
}

/* Forward peaks grow by a factor and backward ones shrink by it, until the net area is as asked. */
static void solve_net_area(struct rn_profile *profile, double duration, double wanted)
{
    double area[2] = {0};
    for (const struct rn_submovement *g = profile->at; g < profile->at + profile->n; g++)
        area[g->height < 0] += fabs(area_within(g, duration));
    double change = (wanted - area[0] + area[1]) / (area[0] + area[1]);
    for (struct rn_submovement *g = profile->at; g < profile->at + profile->n; g++)
        g->height *= g->height < 0 ? 1 - change : 1 + change;
}

static void solve_amplitudes(const struct rn_reach_plan *p, double duration,
                             struct rn_layout *layout, double *along, double *across, size_t rows)
{
    solve_net_area(&layout->along, duration, p->distance_m * REACH_RATE_HZ);
    solve_net_area(&layout->across, duration, 0.0);
    sum_profile(&layout->along, along, rows);
    sum_profile(&layout->across, across, rows);
    double sum = 0.0;
    for (size_t i = RN_GENERATED_MARGIN; i < rows - RN_GENERATED_MARGIN; i++)
        sum += fabs(across[i]);
    double scale = sum > 0 ? p->mv_n_m_s * (rows - 2 * RN_GENERATED_MARGIN) / sum : 0.0;
    for (size_t i = 0; i < rows; i++)
        across[i] *= scale;
    for (size_t i = 0; i < layout->across.n; i++)
        layout->across.at[i].height *= scale;
}

/* How far the speed is from what was drawn: its mean's relative error, and 1 more unless it clearly
 * has as many peaks. */
static double misfit(const struct rn_reach_plan *p, const double *along, const double *across,
                     size_t rows, struct arena *arena)
{
    size_t mark = arena->used, moving = rows - 2 * RN_GENERATED_MARGIN;
    double *speed = TAKE(arena, double, rows), highest = 0.0, sum = 0.0;
    for (size_t i = 0; i < rows; i++)
        speed[i] = sqrt(along[i] * along[i] + across[i] * across[i]);
    for (size_t i = RN_GENERATED_MARGIN; i < RN_GENERATED_MARGIN + moving; i++)
        highest = greater(speed[i], highest), sum += speed[i];
    /* With a margin, since the features see the speed after a filter. */
    double prominence = min_prominence(&(struct movement){.peak_speed = highest});
    struct summit *summits = TAKE(arena, struct summit, rows / 2 + 1);
    bool counted =
        find_peaks(speed, rows, 1.0, highest, prominence, summits, arena).n == p->peaks &&
        find_peaks(speed, rows, 1.0, 1.1 * highest, 2 * prominence, summits, arena).n == p->peaks;
    arena_release(arena, mark);
    return !counted + fabs(sum / moving / p->mv_m_s - 1);
}

static inline size_t generate_work_bytes(size_t rows) { return 80 * rows + 4096; }

static void generate_reach(const struct rn_reach_plan *p, void *work, size_t work_bytes,
                           double *path_m, size_t rows, struct rn_layout *start,
                           struct rn_layout *solved)
{
    struct arena arena = arena_open(work, work_bytes);
    double *along = TAKE(&arena, double, rows + LANES),
           *across = TAKE(&arena, double, rows + LANES);
    double duration = p->duration_s * REACH_RATE_HZ;
    place_tangential(p, duration, &start->tangential);
    /* The layout is random. If none is good enough, a last round makes the best one again. */
    double least = INFINITY;
    for (int round = 0, best = 0; round <= MAX_LAYOUTS; round++) {
        int number = round < MAX_LAYOUTS ? round : best;
        uint64_t random = p->seed + (uint64_t)number * 0x9E3779B97F4A7C15u;
        lay_out(p, duration, greater(number - 2, 0) / (MAX_LAYOUTS - 3), &random, start);
        *solved = *start;
        solve_amplitudes(p, duration, solved, along, across, rows);
        double off = misfit(p, along, across, rows, &arena);
        if (off < GOOD_ENOUGH)
            break;
        if (off < least)
            least = off, best = number;
    }
    double l = 0.0, n = 0.0, step_s = 0.5 / REACH_RATE_HZ;
    for (size_t i = 0; i < rows; i++) {
        l += i ? (along[i - 1] + along[i]) * step_s : 0.0;
        n += i ? (across[i - 1] + across[i]) * step_s : 0.0;
        path_m[2 * i] = p->start_m[0] + l * p->heading[0] - n * p->heading[1];
        path_m[2 * i + 1] = p->start_m[1] + l * p->heading[1] + n * p->heading[0];
    }
    arena_close(&arena);
}
