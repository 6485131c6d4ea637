/* The kernels for any CPU of the target's family, and the choice among instruction sets. */
#define LANES 2
#define TABLE rn_portable_kernels
#if defined(__aarch64__)
#define ISA "neon"
#elif defined(__x86_64__)
#define ISA "sse2"
#else
#define ISA "generic"
#endif
#include "kernels.h"

extern const struct rn_kernels rn_avx2_kernels;

const struct rn_kernels *rn_kernels(bool portable)
{
    (void)portable;
#if defined(__x86_64__) && !defined(__clang__)
    if (!portable && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &rn_avx2_kernels;
#endif
    return &rn_portable_kernels;
}

size_t rn_reach_work_bytes(const double *time_s, size_t n) { return reach_work_bytes(time_s, n); }

size_t rn_sparc_work_bytes(size_t n) { return sparc_work_bytes(n); }

size_t rn_isometric_work_bytes(const struct rn_isometric_setup *setup)
{
    return isometric_work_bytes(setup);
}

size_t rn_filter_work_bytes(size_t n) { return filter_work_bytes(n); }

size_t rn_search_work_bytes(size_t n) { return search_work_bytes(n); }

size_t rn_generate_work_bytes(size_t rows) { return generate_work_bytes(rows); }

void rn_joint_angles(const double *hand_m, size_t n, const struct rn_reach_setup *arm,
                     double *angles_rad)
{
    for (size_t i = 0; i < 2 * n; i += 2) {
        double x = hand_m[i] - arm->shoulder_m[0], y = hand_m[i + 1] - arm->shoulder_m[1], ux, uy;
        bool reached = upper_arm(x, y, arm, &ux, &uy);
        angles_rad[i] = reached ? atan2(uy, ux) : NAN;
        angles_rad[i + 1] = reached ? elbow_flexion(x * x + y * y, arm) : NAN;
    }
}
