/* Every vectorised kernel, gathered into a table. Included once for each instruction set, after
 * LANES, TABLE and ISA are defined; that is why the kernels are static functions in headers. */
#include "isometric/features.h"
#include "learning/filter.h"
#include "learning/search.h"
#include "learning/sorting.h"
#include "reach/features.h"
#include "reach/generate.h"
#include "rehabnode.h"

const struct rn_kernels TABLE = {
    .isa = ISA,
    .reach_features = reach_features,
    .sparc = sparc_alone,
    .ldlj = ldlj,
    .generate_reach = generate_reach,
    .isometric_features = isometric_features,
    .sort_columns = sort_columns,
    .information_filter = information_filter,
    .score_candidates = score_candidates,
};
