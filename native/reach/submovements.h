/* The features that come from peaks of the tangential, L and N profiles. */
#pragma once

#include "movement.h"
#include "peaks.h"

#define PROMINENCE_FRACTION 0.02
#define MIN_PROMINENCE_M_S 0.002

/* Where one axis puts its results. Each pair is positive, then negative. */
struct axis_features {
    enum rn_reach_feature amp[2], npk[2], cont, cont_amp, ratio_amp;
};

static const struct axis_features L_FEATURES = {{RN_AMP_L_POS_M_S, RN_AMP_L_NEG_M_S},
                                                {RN_NPK_L_POS, RN_NPK_L_NEG},
                                                RN_CONT_L,
                                                RN_CONT_AMP_L,
                                                RN_RATIO_AMP_L};
static const struct axis_features N_FEATURES = {{RN_AMP_N_POS_M_S, RN_AMP_N_NEG_M_S},
                                                {RN_NPK_N_POS, RN_NPK_N_NEG},
                                                RN_CONT_N,
                                                RN_CONT_AMP_N,
                                                RN_RATIO_AMP_N};

static double min_prominence(const struct movement *m)
{
    return greater(PROMINENCE_FRACTION * m->peak_speed, MIN_PROMINENCE_M_S);
}

/* The first tangential peak within half its own sigma of this one. */
static const struct peak *contributes_to(const struct peak *peak, const struct peaks *tangential)
{
    for (size_t k = 0; k < tangential->n; k++)
        if (fabs(peak->centre - tangential->at[k].centre) <= tangential->at[k].sigma / 2)
            return tangential->at + k;
    return NULL;
}

static void describe_axis(const struct movement *m, const double *profile,
                          const struct peaks *tangential, const struct axis_features *name,
                          struct summit *summits, struct arena *arena, struct rn_reach *out)
{
    double largest = 0.0, count = 0.0, heights = 0.0;
    double contributing = 0.0, contributed = 0.0, received = 0.0;
    for (size_t i = 0; i < m->n; i++)
        largest = greater(fabs(profile[i]), largest);
    for (int part = 0; part < 2; part++) {
        struct peaks peaks = find_peaks(profile, m->n, part ? -1.0 : 1.0, largest,
                                        min_prominence(m), summits, arena);
        double sum = 0.0;
        for (size_t k = 0; k < peaks.n; k++) {
            sum += peaks.at[k].height;
            const struct peak *match = contributes_to(peaks.at + k, tangential);
            if (match) {
                contributing++;
                contributed += peaks.at[k].height;
                received += match->height;
            }
        }
        out->value[name->npk[part]] = (double)peaks.n;
        set_ratio(out, name->amp[part], sum, (double)peaks.n, RN_NO_PEAK);
        count += (double)peaks.n;
        heights += sum;
    }
    out->value[name->cont] = contributing;
    set_ratio(out, name->cont_amp, contributed, received, RN_NO_PEAK);
    out->value[name->ratio_amp] = count ? heights / count / out->value[RN_AMP_M_S] : 0.0;
}

static void describe_tangential(const struct peaks *peaks, struct rn_reach *out)
{
    double heights = 0.0, sigmas = 0.0, overlaps = 0.0, count = (double)peaks->n;
    for (size_t k = 0; k < peaks->n; k++) {
        heights += peaks->at[k].height;
        sigmas += peaks->at[k].sigma;
        if (k > 0)
            overlaps += gaussian_overlap(peaks->at + k - 1, peaks->at + k);
    }
    out->value[RN_NPK] = count;
    set_ratio(out, RN_AMP_M_S, heights, count, RN_NO_PEAK);
    set_ratio(out, RN_SIGMA_S, sigmas / REACH_RATE_HZ, count, RN_NO_PEAK);
    set_ratio(out, RN_OVERLAP, overlaps, count - 1, count ? RN_ONE_PEAK : RN_NO_PEAK);
}

/* Returns the last sample of the initial phase: the dip after the first peak, or the end. */
static size_t describe_submovements(const struct movement *m, struct arena *arena,
                                    struct rn_reach *out)
{
    struct summit *summits = TAKE(arena, struct summit, m->n / 2 + 1);
    struct peaks peaks =
        find_peaks(m->speed, m->n, 1.0, m->peak_speed, min_prominence(m), summits, arena);
    if (peaks.n)
        fit_submovements(m->speed, m->n, &peaks);
    describe_tangential(&peaks, out);
    for (size_t k = 0; k < peaks.n && k < RN_MAX_SUBMOVEMENTS; k++)
        out->pattern[k] = (struct rn_submovement){
            peaks.at[k].centre / (m->n - 1), peaks.at[k].height, peaks.at[k].sigma / REACH_RATE_HZ};
    describe_axis(m, m->along, &peaks, &L_FEATURES, summits, arena, out);
    describe_axis(m, m->across, &peaks, &N_FEATURES, summits, arena, out);
    set_ratio(out, RN_RATIO_NPK, out->value[RN_NPK_L_POS] + out->value[RN_NPK_L_NEG],
              (double)peaks.n, RN_NO_PEAK);

    /* Every whole movement has a peak. Without one it was cut, and zero would flatter it. */
    const enum rn_reach_feature need_peak[] = {RN_NPK, RN_CONT_L, RN_CONT_N, RN_RATIO_AMP_L,
                                               RN_RATIO_AMP_N};
    for (size_t i = 0; peaks.n == 0 && i < sizeof need_peak / sizeof *need_peak; i++)
        omit(out, need_peak[i], RN_NO_PEAK);
    return peaks.n > 1 ? lowest_between(m->speed, peaks.at[0].sample, peaks.at[1].sample)
                       : m->n - 1;
}
