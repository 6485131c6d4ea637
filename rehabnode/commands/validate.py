from pathlib import Path
from typing import Annotated

import typer

from rehabnode.commands import options


def command(
    files: Annotated[list[Path], typer.Argument(help="Reaches to fit: trial files, or cohorts.")],
    out: Annotated[Path, typer.Option(help="The folder for validation.html.")],
    against: Annotated[
        list[Path] | None,
        typer.Option(help="Other reaches to judge by: a cohort, or one file each."),
    ] = None,
    group: options.Group = None,
    visit: options.Visit = None,
    protocol: options.Protocol = None,
    column_map: options.Map = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Fit the generative model to real reaches, and report how like them its own are."""
    import numpy as np

    from calibration.report.validation import render
    from calibration.simulation.generative import read_reaches
    from calibration.simulation.validation import validate
    from edge.errors import InputError, naming
    from edge.features.from_files import FileOptions
    from edge.files.disk import check_writable, write_durably
    from edge.protocols import ReachProtocol, load_protocol

    file_options = FileOptions.load(protocol, None, column_map)
    clock, used = load_protocol("clock"), file_options.protocol or load_protocol("free")
    if not isinstance(used, ReachProtocol):
        raise InputError(f"protocol {used.name} has no reaches")
    assert isinstance(clock, ReachProtocol) and clock.arm
    fitted, left_out = read_reaches(files, file_options, group, visit)
    judged, more = read_reaches(against, file_options, group, visit) if against else (fitted, {})
    check_writable(out)
    rng = np.random.default_rng(seed)
    validation = validate(fitted, judged, used, used.arm or clock.arm, left_out | more, rng)
    with naming(out):
        write_durably(out / "validation.html", render(validation, bool(against)).encode())
    if as_json:
        options.print_json(validation.summary)
        return
    for name, d in validation.summary.directions.items():
        print(
            f"{name:2} E_RS {d.e_rs:5.1f} %, E_I(R) {d.e_real:5.1f} %, "
            f"E_I(S) {d.e_generated:5.1f} %"
        )
    print(f"E_RS is {validation.summary.ratio:.2f} times E_I(R)\nReport: {out / 'validation.html'}")
