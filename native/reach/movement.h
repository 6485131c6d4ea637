/* The part of a recording in which the hand moves, as every family of features sees it. */
#pragma once

#include "../rehabnode.h"
#include "point.h"

struct movement {
    const point *at_m; /* n filtered positions, from onset to end */
    const double *speed;
    const double *along, *across; /* the L and N velocity profiles */
    size_t n;
    double peak_speed;
    bool has_target;
    point target_m;
};

static inline void omit(struct rn_reach *out, enum rn_reach_feature feature, enum rn_missing why)
{
    out->value[feature] = NAN;
    out->missing[feature] = (uint8_t)why;
}

static inline void set_ratio(struct rn_reach *out, enum rn_reach_feature feature, double above,
                             double below, enum rn_missing if_zero)
{
    if (below > 0)
        out->value[feature] = above / below;
    else
        omit(out, feature, if_zero);
}
