/* The same kernels for x86-64 CPUs that have AVX2. Clang lacks the pragma and goes without. */
#include "rehabnode.h"

#if defined(__x86_64__) && !defined(__clang__)
#pragma GCC target("avx2,fma")
#define LANES 4
#define TABLE rn_avx2_kernels
#define ISA "avx2"
#include "kernels.h"
#endif
