"""`write FILE` stores features; `compare FILE`, on aarch64, checks that NEON gives the same."""

import json
import sys
from pathlib import Path

import numpy as np

import rehabnode
from edge.kernels.binding import use_kernels
from tests.support.efforts import simulated_effort
from tests.support.reaches import present, wandering_reach

action, path = sys.argv[1], Path(sys.argv[2])
features = {}
for seed in range(4):
    reach = rehabnode.reach_features(*wandering_reach(np.random.default_rng(seed), 1 + 3 * seed))
    effort = rehabnode.isometric_features(*simulated_effort(seed, severity=seed / 4))
    features |= {f"{seed}.{k}": v for k, v in (present(reach) | present(effort)).items()}

if action == "write":
    path.write_text(json.dumps(features))
else:
    assert use_kernels("fastest") == "neon"
    expected = json.loads(path.read_text())
    assert features.keys() == expected.keys()
    errors = {name: abs(features[name] - v) / (abs(v) + 1e-3) for name, v in expected.items()}
    of_fits = max(error for name, error in errors.items() if ".fit." in name)
    of_others = max(error for name, error in errors.items() if ".fit." not in name)
    print(f"NEON against x86, {len(errors)} features: fits {of_fits:.1e}, others {of_others:.1e}")
    assert of_fits < 1e-4 and of_others < 1e-7
