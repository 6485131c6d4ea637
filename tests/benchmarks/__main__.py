"""`python -m tests.benchmarks [NAME...]`: runs benchmarks and writes build/bench.json."""

import importlib
import json
import os
import sys
from pathlib import Path

# One thread each, unless a benchmark says otherwise. NumPy reads this when it is imported.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))
names = sys.argv[1:] or known
if not set(names) <= set(known):
    sys.exit(f"the benchmarks are {', '.join(known)}")

figures = {}
for name in names:
    for case, (ours_s, baseline_s) in importlib.import_module(
        f"tests.benchmarks.bench_{name}"
    ).run():
        key = f"{name}.{case}" if case else name
        figures[key] = {"ours_s": ours_s, "baseline_s": baseline_s}
        ratio = baseline_s / ours_s
        print(
            f"{key:45} {ours_s * 1e3:11.4f} ms, baseline {baseline_s * 1e3:11.4f} ms {ratio:8.2f}x"
        )
Path("build").mkdir(exist_ok=True)
Path("build/bench.json").write_text(json.dumps(figures, indent=2) + "\n")
