from pathlib import Path
from typing import Annotated

import typer

from edge.errors import InputError
from rehabnode.commands import options


def _days(text: str) -> list[float]:
    try:
        days = sorted({float(day) for day in text.split(",")})
    except ValueError:
        days = []
    if not (0 < len(days) <= 100 and all(0 <= day <= 3650 for day in days)):
        raise InputError("--days takes up to 100 days of therapy with commas between, as in 0,7,14")
    return days


def command(
    out: Annotated[Path, typer.Option(help="The folder for cohort.csv and the trial files.")],
    protocol: options.Protocol = "clock",
    controls: Annotated[int, typer.Option(min=0, max=999)] = 20,
    patients: Annotated[int, typer.Option(min=0, max=999)] = 20,
    attempts: options.Attempts = None,
    days: Annotated[
        str, typer.Option(help="The days of therapy on which patients are assessed, as in 0,7,14.")
    ] = "0",
    fit: Annotated[
        Path | None,
        typer.Option(
            help="A cohort whose groups' reaches to draw from, in place of built-in people."
        ),
    ] = None,
    visit: options.Visit = None,
    column_map: options.Map = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Write a cohort of simulated people."""
    from calibration.simulation.cohorts import simulate_cohort
    from calibration.simulation.generative import Distribution, read_reaches
    from edge.features.from_files import FileOptions
    from edge.protocols import ReachProtocol, load_protocol

    simulated, fitted = load_protocol(protocol or "clock"), {}
    if fit and (days != "0" or not isinstance(simulated, ReachProtocol)):
        raise InputError("--fit gives reaches of one time point: choose it with --visit")
    for group, count in {"control": controls, "stroke": patients}.items():
        if fit and count:
            try:
                reaches, _ = read_reaches(
                    [fit], FileOptions.load(None, None, column_map), group, visit
                )
            except InputError as error:
                raise InputError(f"{fit}, group {group}: {error}") from None
            fitted[group] = Distribution(reaches)
    cohort = simulate_cohort(
        out, simulated, controls, patients, attempts, seed, _days(days), fitted
    )
    if as_json:
        options.print_json({"cohort": str(cohort), "controls": controls, "patients": patients})
    else:
        print(f"{cohort}: {controls} simulated controls and {patients} simulated patients")
