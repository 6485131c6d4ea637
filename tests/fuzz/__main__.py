"""`python -m tests.fuzz seed NAME FOLDER`, or `python -m tests.fuzz READER FUZZER_OPTIONS...`."""

import sys
from pathlib import Path

if sys.argv[1] == "seed":
    from tests.fuzz import targets

    name, folder = sys.argv[2], Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    seeds = targets.READERS[name][1]() if name in targets.READERS else targets.frame_seeds(name)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
else:
    import warnings

    import atheris

    with atheris.instrument_imports(include=["edge"]):
        from tests.fuzz import targets

    warnings.simplefilter("error", RuntimeWarning)
    atheris.Setup(sys.argv[1:], targets.READERS[sys.argv[1]][0])
    atheris.Fuzz()
