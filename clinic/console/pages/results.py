"""The latest results."""

from clinic import filed as files
from clinic.console import parts
from clinic.console.parts import Clinic


def results_page(clinic: Clinic) -> None:
    parts.frame("Results")
    with parts.panel("The latest results"):
        every = files.Selection(simulated=True, practice=True)
        parts.results_table(files.selected(clinic.archive, every, latest=30))
        parts.quiet("Earlier ones are on each subject's page.")
