/* Least-squares fits of a exp(-r t) + b exp(-s t).
 *
 * For given rates, a and b have a closed form, so only the rates are searched. They are searched as
 * places u, where rate = sinh(u) * 2 / window: equal steps of u change an exponential's shape about
 * equally, from slow growth to fast decay. The error has several minima. A scan of all pairs on a
 * grid finds the most promising, and Newton's method finishes each. Time is in samples here. */
#pragma once

#include "../arena.h"
#include "../simd.h"

#define LOWEST_PLACE -1.6472311463710958 /* a rate of -5 / window */
#define FASTEST_RATE 1.0                 /* 100 per second */
#define MIN_SEPARATION 0.1
enum { GRID = 48, GRID_VECTORS = GRID / LANES, MAX_STARTS = 3, MAX_NEWTON_STEPS = 40 };

/* A later start is tried only if its residual on the grid is within this factor of the best fit. */
#define PROMISING 1.1

struct rate_grid {
    size_t n;
    double unit_rate, highest_place, spacing;
    vec decay[GRID_VECTORS], inverse_norm[GRID_VECTORS];
    /* Of each two normalised exponentials: their correlation c, and 1 / (1 - c^2). */
    vec correlation[GRID][GRID_VECTORS], gain[GRID][GRID_VECTORS];
};

struct fit {
    double place[2], rate[2], weight[2], squared_error;
    double gradient[2], hessian[3]; /* of half that error, in the places: 00, 01, 11 */
};

/* A channel, alone and times t and t^2, with zeros up to a whole vector. */
struct weighted {
    vec (*at)[3];
    size_t vectors;
    double energy;
};

static struct rate_grid *make_rate_grid(size_t n, struct arena *arena)
{
    struct rate_grid *g = TAKE(arena, struct rate_grid, 1);
    g->n = n;
    g->unit_rate = 2.0 / n;
    g->highest_place = asinh(FASTEST_RATE / g->unit_rate);
    g->spacing = (g->highest_place - LOWEST_PLACE) / (GRID - 1);
    double decay[GRID], whole[GRID], gram[GRID][GRID], scale[GRID];
    for (int i = 0; i < GRID; i++) {
        double rate = g->unit_rate * sinh(LOWEST_PLACE + i * g->spacing);
        decay[i] = exp(-rate);
        whole[i] = exp(greater(-rate * n, -300.0));
        for (int j = 0; j <= i; j++) {
            double loss = 1 - decay[i] * decay[j];
            gram[i][j] = gram[j][i] = fabs(loss) * n > 1e-7 ? (1 - whole[i] * whole[j]) / loss : n;
        }
        scale[i] = 1 / sqrt(gram[i][i]);
    }
    memcpy(g->decay, decay, sizeof decay);
    memcpy(g->inverse_norm, scale, sizeof scale);
    for (int i = 0; i < GRID; i++)
        for (int v = 0; v < GRID_VECTORS; v++) {
            vec c = load(gram[i] + v * LANES) * g->inverse_norm[v] * scale[i];
            g->correlation[i][v] = c;
            g->gain[i][v] =
                keep(lane_numbers() + (double)(v * LANES) != (double)i, 1 / (1 - c * c));
        }
    return g;
}

/* For each rate of the grid: the most energy that it explains with a partner, and that partner's
 * place in grid steps. A parabola through the best three partners takes out the grid's coarseness,
 * which would otherwise outweigh a small second exponential. */
static void scan_pairs(const struct rate_grid *g, const double *y, double *explained,
                       double *partner)
{
    enum { CHAINS = 12 };
    double projection[GRID];
    for (int block = 0; block < GRID_VECTORS; block += CHAINS) {
        vec sum[CHAINS] = {0};
        for (size_t t = g->n; t-- > 0;)
            for (int v = 0; v < CHAINS; v++)
                sum[v] = vfma(sum[v], g->decay[block + v], splat(y[t]));
        for (int v = 0; v < CHAINS; v++)
            store(projection + (block + v) * LANES, sum[v] * g->inverse_norm[block + v]);
    }
    for (int v = 0; v < GRID_VECTORS; v++) {
        vec own = load(projection + v * LANES), added[GRID], best = splat(-1.0), where = {0};
        for (int i = 0; i < GRID; i++) {
            vec novel = vfma(g->correlation[i][v], -own, splat(projection[i]));
            added[i] = novel * novel * g->gain[i][v];
            where = vmax(keep(added[i] > best, splat(i)), where);
            best = vmax(added[i], best);
        }
        for (int lane = 0; lane < LANES; lane++) {
            int j = v * LANES + lane, i = (int)where[lane];
            double offset = 0.0, top = best[lane];
            if (i > 0 && i + 1 < GRID && (i < j - 1 || i > j + 1)) {
                double before = added[i - 1][lane], after = added[i + 1][lane];
                offset = (after - before) / (2 * ((top - before) + (top - after)));
                top += (after - before) * offset / 4;
            }
            explained[j] = own[lane] * own[lane] + top;
            partner[j] = i + offset;
        }
    }
}

/* The sums of q^t, t q^t and t^2 q^t over t < n, by doubling: closed forms cancel near q = 1. */
static void power_sums(const quad *q, size_t n, quad sum[3])
{
    quad power = {1, 1, 1, 1};
    double m = 0.0;
    sum[0] = sum[1] = sum[2] = (quad){0};
    for (int bit = 63 - __builtin_clzll(n); bit >= 0; bit--) {
        sum[2] += power * (sum[2] + sum[1] * (2 * m) + sum[0] * (m * m));
        sum[1] += power * (sum[1] + sum[0] * m);
        sum[0] += power * sum[0];
        power = (power + 1e-100) * power; /* keeps clear of subnormals for longer */
        m *= 2;
        if (n >> bit & 1) {
            sum[0] += power, sum[1] += power * m, sum[2] += power * (m * m);
            power *= *q;
            m++;
        }
    }
}

/* Completes a fit whose places are set. */
static void evaluate_fit(const struct rate_grid *g, const struct weighted *y, struct fit *f)
{
    double decay[2], slope[2], p[2][3];
    vec offset[2] = {0}, stride[2], sum[2][3] = {0};
    for (int e = 0; e < 2; e++) {
        double grown = exp(f->place[e]), power = 1.0;
        f->rate[e] = g->unit_rate * (grown - 1 / grown) / 2;
        slope[e] = g->unit_rate * (grown + 1 / grown) / 2;
        decay[e] = exp(-f->rate[e]);
        for (int lane = 0; lane < LANES; lane++, power *= decay[e])
            offset[e][lane] = power;
        stride[e] = splat(power);
    }
    for (size_t v = y->vectors; v-- > 0;)
        for (int e = 0; e < 2; e++)
            for (int k = 0; k < 3; k++)
                sum[e][k] = vfma(sum[e][k], stride[e], y->at[v][k]);
    for (int e = 0; e < 2; e++)
        for (int k = 0; k < 3; k++)
            p[e][k] = total(sum[e][k] * offset[e]);
    quad m[3]; /* each has the products 00, 01 and 11 of the two exponentials */
    power_sums(&(quad){decay[0] * decay[0], decay[0] * decay[1], decay[1] * decay[1]}, g->n, m);

    double scale = 1 / (m[0][0] * m[0][2] - m[0][1] * m[0][1]);
    double inverse[3] = {m[0][2] * scale, -m[0][1] * scale, m[0][0] * scale}, *w = f->weight;
    w[0] = inverse[0] * p[0][0] + inverse[1] * p[1][0];
    w[1] = inverse[1] * p[0][0] + inverse[2] * p[1][0];
    f->squared_error = y->energy - w[0] * p[0][0] - w[1] * p[1][0];

    double pull[2][3], mixed[2][2]; /* mixed: the second derivatives in a rate and a weight */
    for (int e = 0; e < 2; e++) {
        for (int k = 1; k < 3; k++)
            pull[e][k] = p[e][k] - w[0] * m[k][e] - w[1] * m[k][e + 1];
        for (int c = 0; c < 2; c++)
            mixed[e][c] = (c == e ? pull[e][1] : 0.0) - w[e] * m[1][e + c];
        f->gradient[e] = w[e] * pull[e][1] * slope[e];
    }
    for (int e = 0; e < 2; e++)
        for (int o = e; o < 2; o++) {
            double h = w[e] * w[o] * m[2][e + o] - (e == o ? w[e] * pull[e][2] : 0.0);
            for (int c = 0; c < 4; c++)
                h -= mixed[e][c / 2] * inverse[c / 2 + c % 2] * mixed[o][c % 2];
            f->hessian[e + o] =
                h * slope[e] * slope[o] + (e == o ? w[e] * pull[e][1] * f->rate[e] : 0.0);
        }
}

/* The minimum of the damped quadratic model over the triangle of allowed places: inside it, or else
 * on one of its sides. Returns the fall in squared error that the model promises. */
static double newton_step(const struct rate_grid *g, const struct fit *f, double damping,
                          double to[2])
{
    const double *u = f->place, *grad = f->gradient;
    double mean = (f->hessian[0] + f->hessian[2]) / 2, b = f->hessian[1];
    double radius = sqrt((f->hessian[0] - mean) * (f->hessian[0] - mean) + b * b);
    double shift = greater(2 * (radius - mean), 0.0) + damping * (fabs(grad[0]) + fabs(grad[1])) +
                   1e-12 * (fabs(mean) + radius) + 1e-300;
    double a = f->hessian[0] + shift, c = f->hessian[2] + shift, low = LOWEST_PLACE;
    double high = g->highest_place, determinant = a * c - b * b;
    to[0] = u[0] - (c * grad[0] - b * grad[1]) / determinant;
    to[1] = u[1] - (a * grad[1] - b * grad[0]) / determinant;
    if (to[0] >= low && to[1] <= high && to[1] - to[0] >= MIN_SEPARATION)
        return -(grad[0] * (to[0] - u[0]) + grad[1] * (to[1] - u[1]));

    const double corner[4][2] = {{low, low + MIN_SEPARATION},
                                 {low, high},
                                 {high - MIN_SEPARATION, high},
                                 {low, low + MIN_SEPARATION}};
    double most = -INFINITY;
    for (int side = 0; side < 3; side++) {
        double x = corner[side][0] - u[0], dx = corner[side + 1][0] - corner[side][0];
        double y = corner[side][1] - u[1], dy = corner[side + 1][1] - corner[side][1];
        double hx = a * dx + b * dy, hy = b * dx + c * dy;
        double along = -(grad[0] * dx + grad[1] * dy + hx * x + hy * y) / (hx * dx + hy * dy);
        x += dx * clamp(along, 0.0, 1.0);
        y += dy * clamp(along, 0.0, 1.0);
        double fall = -(2 * (grad[0] * x + grad[1] * y + b * x * y) + a * x * x + c * y * y);
        if (fall > most)
            most = fall, to[0] = u[0] + x, to[1] = u[1] + y;
    }
    return most;
}

static void descend(const struct rate_grid *g, const struct weighted *y, struct fit *f)
{
    evaluate_fit(g, y, f);
    double damping = 1.0;
    for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
        struct fit next;
        if (!(newton_step(g, f, damping, next.place) >
              1e-11 * f->squared_error + 1e-13 * y->energy))
            return;
        evaluate_fit(g, y, &next);
        bool better = next.squared_error < f->squared_error;
        damping = better ? damping / 4 : greater(damping * 4, 1.0);
        if (better)
            *f = next;
    }
}

/* The best summit of the scan that has not been taken, or -1. Each minimum shows twice, once at
 * each of its rates, so taking one strikes out its partner's as well. */
static int take_start(const double *explained, const double *partner, bool *taken)
{
    int best = -1;
    for (int j = 0; j < GRID; j++) {
        bool summit = (j == 0 || explained[j] >= explained[j - 1]) &&
                      (j + 1 == GRID || explained[j] > explained[j + 1]);
        if (summit && !taken[j] && (best < 0 || explained[j] > explained[best]))
            best = j;
    }
    for (int j = 0; best >= 0 && j < GRID; j++)
        taken[j] |= j == best || (fabs(j - partner[best]) < 1.5 && fabs(partner[j] - best) < 1.5);
    return best;
}

static inline size_t fit_work_bytes(size_t n) { return sizeof(struct rate_grid) + 32 * n + 1024; }

/* Fits grid->n samples that lie stride apart. Returns the residual as a part of the signal. */
static double fit_exponentials(const struct rate_grid *g, const double *channel, size_t stride,
                               struct arena *arena, struct fit *best)
{
    size_t mark = arena->used;
    struct weighted y = {.vectors = (g->n + LANES - 1) / LANES};
    double *samples = TAKE(arena, double, y.vectors *LANES);
    y.at = arena_take(arena, y.vectors * sizeof *y.at);
    store(samples + (y.vectors - 1) * LANES, splat(0.0));
    for (size_t t = 0; t < g->n; t++)
        samples[t] = channel[t * stride];
    vec energy = {0}, t = lane_numbers();
    for (size_t v = 0; v < y.vectors; v++, t += LANES) {
        vec value = y.at[v][0] = load(samples + v * LANES);
        y.at[v][1] = value * t;
        y.at[v][2] = value * t * t;
        energy = vfma(value, value, energy);
    }
    y.energy = total(energy);

    double explained[GRID], partner[GRID];
    bool taken[GRID] = {0};
    scan_pairs(g, samples, explained, partner);
    *best = (struct fit){.squared_error = INFINITY};
    for (int start = 0, j; start < MAX_STARTS && (j = take_start(explained, partner, taken)) >= 0;
         start++) {
        if (y.energy - explained[j] > PROMISING * PROMISING * best->squared_error)
            break;
        struct fit f = {.place = {LOWEST_PLACE + lesser(j, partner[j]) * g->spacing,
                                  LOWEST_PLACE + greater(j, partner[j]) * g->spacing}};
        descend(g, &y, &f);
        if (f.squared_error < best->squared_error)
            *best = f;
    }
    arena_release(arena, mark);
    return sqrt(greater(best->squared_error, 0.0) / y.energy);
}
