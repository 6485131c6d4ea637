"""Generated reaches, against their parameters and against SciPy's optimisers."""

import numpy as np
import pytest

import rehabnode
from edge.emulator import reaching
from edge.emulator.people import Person
from edge.kernels.generation import MAX_PEAKS, PARAMETERS, Draws, generate, submovements
from tests.reference import generation as reference
from tests.support.reaches import assert_parameters_come_back

pytestmark = pytest.mark.usefixtures("each_kernel_set")


def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("severity", [0, 0.3, 0.6, 0.9])
def test_features_give_back_the_drawn_parameters(severity):
    assert_parameters_come_back(reaching.draw(Person(severity, 3), 300, rng()))


@pytest.mark.parametrize("severity", [0, 0.7])
def test_the_amplitudes_solve_the_papers_equations_and_give_the_path(severity):
    draws = reaching.draw(Person(severity, 0), 8, rng())
    layouts, paths_m = list(submovements(draws, rng())), generate(draws, np.zeros(2), 0.0, rng())
    for problem, (start, solved), path_m in zip(
        reference.problems(draws, layouts), layouts, paths_m, strict=True
    ):
        assert reference.objective(problem, solved) < min(1e-8, problem.solve()[0] + 1e-9)
        np.testing.assert_allclose(path_m, problem.path(reference.heights_of(solved)), atol=1e-8)
        centre, _, sigma = start["tangential"].T
        assert (np.diff(centre) >= 3.5 * (sigma[1:] + sigma[:-1]) / 2 - 1e-9).all()


def test_a_reach_goes_from_its_start_to_its_target():
    draws = reaching.draw(Person(0.6, 0), 40, rng()).over(0.2)
    headings = rng().uniform(0, 7, 40)
    for heading, path_m in zip(
        headings, generate(draws, np.array([1, 2]), headings, rng()), strict=True
    ):
        assert path_m[0].tolist() == [1, 2]
        assert (
            np.linalg.norm(path_m[-1] - [1 + 0.2 * np.cos(heading), 2 + 0.2 * np.sin(heading)])
            < 0.008
        )


def test_any_sound_parameters_give_a_finite_path():
    chance = rng()
    parameters = {name: 10 ** chance.uniform(-1.3, 1.3, 300) for name in PARAMETERS}
    parameters["npk"] = chance.choice([1, 2, 7, MAX_PEAKS], 300).astype(float)
    parameters["mv_n_m_s"][::5] = parameters["ratio_amp_n"][::3] = parameters["ratio_npk"][::7] = 0
    patterns = [chance.uniform(0.001, 1, (int(peaks), 3)) for peaks in parameters["npk"]]
    for path_m in generate(
        Draws(parameters, chance.uniform(0, 1, 300), patterns), np.zeros(2), 0.0, chance
    ):
        assert np.isfinite(path_m).all()
        rehabnode.reach_features(np.arange(len(path_m)) / 200, path_m)


@pytest.mark.parametrize(
    ("name", "value"), [("duration_s", 0), ("duration_s", 1e9), ("sigma_s", np.nan), ("npk", 99)]
)
def test_unsound_parameters_are_refused(name, value):
    draws = reaching.draw(Person(0, 0), 2, rng())
    draws.parameters[name][1] = value
    with pytest.raises(ValueError, match=r"must be|lasts|needs"):
        generate(draws, np.zeros(2), 0.0, rng())
