from pathlib import Path
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    out: Annotated[Path, typer.Option(help="The folder for cohort.csv and the trial files.")],
    protocol: options.Protocol = "clock",
    controls: Annotated[int, typer.Option(min=0, max=999)] = 20,
    patients: Annotated[int, typer.Option(min=0, max=999)] = 20,
    attempts: options.Attempts = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write a cohort of simulated people."""
    from calibration.simulate import simulate_cohort
    from edge.protocols import load_protocol

    cohort = simulate_cohort(
        out, load_protocol(protocol or "clock"), controls, patients, attempts, seed
    )
    if as_json:
        options.print_json({"cohort": str(cohort), "controls": controls, "patients": patients})
    else:
        print(f"{cohort}: {controls} simulated controls and {patients} simulated patients")
