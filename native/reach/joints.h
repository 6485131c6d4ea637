/* Shoulder and elbow angles of a two-link arm that follows a planar hand path. */
#pragma once

#include "movement.h"

/* Tracks how far a direction swings, with no arctangent per sample: it keeps the two directions
 * that lie farthest to either side of the first one. */
struct swing {
    double first_x, first_y;
    double low, high; /* pseudo-angles: they order as angles do, from -2 to 2 */
};

static inline void swing_through(struct swing *s, double x, double y)
{
    double ahead = x * s->first_x + y * s->first_y, aside = y * s->first_x - x * s->first_y;
    double pseudo = copysign(1 - ahead / (fabs(ahead) + fabs(aside)), aside);
    s->low = lesser(pseudo, s->low);
    s->high = greater(pseudo, s->high);
}

static double true_angle(double pseudo)
{
    double ahead = 1 - fabs(pseudo);
    return copysign(atan2(1 - fabs(ahead), ahead), pseudo);
}

/* The upper arm as a vector from the shoulder, for a right arm's hand at (x, y) from there.
 * False where the arm cannot put its hand. */
static inline bool upper_arm(double x, double y, const struct rn_reach_setup *arm, double *upper_x,
                             double *upper_y)
{
    double upper2 = arm->upper_arm_m * arm->upper_arm_m, inverse_r2 = 1 / (x * x + y * y);
    double ahead = 0.5 + 0.5 * (upper2 - arm->forearm_m * arm->forearm_m) * inverse_r2;
    double aside2 = upper2 * inverse_r2 - ahead * ahead;
    if (!(aside2 >= 0))
        return false;
    *upper_x = ahead * x + sqrt(aside2) * y;
    *upper_y = ahead * y - sqrt(aside2) * x;
    return true;
}

static double elbow_flexion(double r2, const struct rn_reach_setup *arm)
{
    double a = arm->upper_arm_m, b = arm->forearm_m;
    return acos(clamp((r2 - a * a - b * b) / (2 * a * b), -1.0, 1.0));
}

/* origin_m is where the movement's positions count from, in the rig's frame. */
static enum rn_missing follow_arm(const struct movement *m, point origin_m,
                                  const struct rn_reach_setup *arm, struct rn_reach *out)
{
    struct swing shoulder = {0}, forearm = {0};
    double upper_x = 0.0, upper_y = 0.0, r2 = 0.0, nearest2 = INFINITY, farthest2 = 0.0;
    for (size_t i = 0; i < m->n; i++) {
        point hand = m->at_m[i] + origin_m;
        double x = (arm->left ? -hand[0] : hand[0]) - arm->shoulder_m[0];
        double y = hand[1] - arm->shoulder_m[1];
        if (!upper_arm(x, y, arm, &upper_x, &upper_y))
            return RN_OUT_OF_REACH;
        r2 = x * x + y * y;
        if (i == 0) {
            shoulder = (struct swing){.first_x = upper_x, .first_y = upper_y};
            forearm = (struct swing){.first_x = x - upper_x, .first_y = y - upper_y};
            out->value[RN_SHOULDER_START_RAD] = atan2(upper_y, upper_x);
            out->value[RN_ELBOW_START_RAD] = elbow_flexion(r2, arm);
        }
        swing_through(&shoulder, upper_x, upper_y);
        swing_through(&forearm, x - upper_x, y - upper_y);
        nearest2 = lesser(r2, nearest2);
        farthest2 = greater(r2, farthest2);
    }
    out->value[RN_SHOULDER_END_RAD] = atan2(upper_y, upper_x);
    out->value[RN_ELBOW_END_RAD] = elbow_flexion(r2, arm);
    out->value[RN_SHOULDER_EXCURSION_RAD] = true_angle(shoulder.high) - true_angle(shoulder.low);
    out->value[RN_FOREARM_EXCURSION_RAD] = true_angle(forearm.high) - true_angle(forearm.low);
    out->value[RN_ELBOW_EXCURSION_RAD] =
        elbow_flexion(nearest2, arm) - elbow_flexion(farthest2, arm);
    return RN_PRESENT;
}

static void describe_joints(const struct movement *m, point origin_m, size_t dims,
                            const struct rn_reach_setup *setup, struct rn_reach *out)
{
    enum rn_missing why = dims != 2         ? RN_NOT_PLANAR
                          : !setup->has_arm ? RN_NO_ARM
                                            : follow_arm(m, origin_m, setup, out);
    for (int f = RN_SHOULDER_START_RAD; why != RN_PRESENT && f <= RN_FOREARM_EXCURSION_RAD; f++)
        omit(out, (enum rn_reach_feature)f, why);
}
