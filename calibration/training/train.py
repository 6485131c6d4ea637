"""From a dataset to a model, with the figures that say how far to trust it."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import msgspec
import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from calibration.learning import recipes, selection
from calibration.learning.figures import Figures, beats_chance, figures_of
from calibration.learning.nested import Validated, Workers, validate
from calibration.learning.recipes import Predictor, Recipe
from calibration.learning.table import FeatureTable, Sample
from calibration.training import clinical, export, recovery
from calibration.training.confounds import Confound, find_confounds
from calibration.training.dataset import Dataset, check_visits
from edge.errors import InputError
from edge.features import VERSIONS
from edge.kernels.generation import PARAMETERS
from edge.kernels.learning import CLASSIFIERS
from edge.protocols import IsometricProtocol
from edge.scoring.description import (
    FACTORS,
    POSTERIOR,
    TABLE_FEATURES,
    Band,
    Description,
    Estimator,
    Probability,
)
from edge.trial import FILES_RIG, Floats

MAX_TABLE_POOL = 3000


class Choices(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    recipe: Literal["default", "paper"] = "default"
    filter: selection.Filter | None = None
    classifier: Literal["kde", "lssvm"] | None = None
    features: tuple[str, ...] = ()
    impaired_below: tuple[str, float] | None = None  # a clinical score's name, and a threshold
    prior: Probability = 0.5
    seed: int = 0


class Needs(msgspec.Struct):
    sensors: list[str]
    tasks: dict[str, int]  # and their attempts


class Summary(msgspec.Struct, kw_only=True):
    """What `train --json` prints."""

    selected: list[str]
    exported: bool
    why_not: str | None
    method: str
    subjects: dict[str, int]
    nested: Figures
    apparent: Figures
    baseline: Figures
    scored: float  # the share of held-out subjects who had its features and were within its support
    by_subset_size: dict[str, list[float]]
    clinical: dict[str, clinical.Clinical]
    smallest_real_difference: float | None  # of p_normal
    confounds: dict[str, Confound]
    needs: Needs | None
    synthetic: bool
    left_out: dict[str, str]
    dropped: dict[str, list[str]]
    factors: recovery.FactorSummary | None = None
    courses: dict[str, recovery.Courses] = {}
    model: str | None = None


@dataclass
class Training:
    summary: Summary
    data: Dataset
    choices: Choices
    posterior: Validated
    estimates: dict[str, clinical.Estimated] = field(repr=False)
    factors: recovery.CohortFactors | None = None
    series: dict[str, Floats] = field(default_factory=dict)  # all that has a time course, by visit
    bands: dict[str, Band] = field(default_factory=dict)
    model_bytes: bytes | None = field(default=None, repr=False)
    short_protocol: IsometricProtocol | None = None


def _class_rows(data: Dataset, impaired_below: tuple[str, float] | None) -> np.ndarray:
    """Controls' visits, and the visits at which patients had clearly not recovered."""
    if impaired_below is None:
        first = np.zeros(len(data.visits), bool)
        first[np.unique(data.subject, return_index=True)[1]] = True
        return np.flatnonzero(data.is_control | first)
    name, threshold = impaired_below
    if name not in data.clinical_names():
        raise InputError(f"`impaired_below`: the cohort has no `clinical_{name}`")
    rows = np.flatnonzero(data.is_control | (data.scores(name) < threshold))
    check_visits([data.visits[row] for row in rows])
    return rows


def _recipe(choices: Choices, data: Dataset) -> Recipe:
    names = data.names
    if unknown := set(choices.features).difference(names):
        raise InputError(f"`features`: the cohort has no usable feature named {min(unknown)}")
    fixed = tuple(map(names.index, dict.fromkeys(choices.features)))
    compact = data.setting is not None and isinstance(data.setting.protocol, IsometricProtocol)
    return Recipe(choices.recipe, choices.filter, choices.classifier, fixed, compact)


def _by_subset_size(sample: Sample, recipe: Recipe, crew: Workers) -> dict[str, list[float]]:
    """The paper's table 1, by its own procedure: so these figures are apparent ones."""
    whole = recipe.name == "paper"
    single = sample.one_row_each(None if whole else recipes.MAX_SEARCH_SUBJECTS)
    pool = (
        np.array(recipe.fixed)
        if recipe.fixed
        else recipes.paper_pool(single, recipe.filter, crew.rng)
    )

    def search(classifier: Any, _: np.random.Generator) -> list[float]:
        candidates = pool if whole else pool[:MAX_TABLE_POOL]
        return selection.forward_search(
            single, candidates, classifier, as_paper=True, to_the_end=True
        ).accuracy

    found = crew.run("table", [partial(search, classifier) for classifier in CLASSIFIERS[::-1]])
    return dict(zip(CLASSIFIERS, found[::-1], strict=True))


def _posterior_difference(data: Dataset, posterior: Validated) -> float | None:
    scores, tolerance = None, 0.0
    for name in data.clinical_names()[:1]:
        scores = data.scores(name)
        tolerance = clinical.UNCHANGED * np.ptp(clinical.scale_of(name, scores))
    pairs = clinical.stable_pairs(data.visits, scores, tolerance)
    return clinical.smallest_real_difference(expit(posterior.held_out[0]), pairs, data.subject)


def _describe(data: Dataset, summary: Summary, prior: float, **parts: Any) -> Description:
    protocol = data.setting.protocol if data.setting else None
    return Description(
        feature_set=protocol.feature_set if protocol else TABLE_FEATURES,
        feature_version=VERSIONS[protocol.feature_set] if protocol else 0,
        rig=data.setting.rig if data.setting else FILES_RIG,
        protocol=protocol.name if protocol else "none",
        settings=protocol.measurement_settings() if protocol else {},
        synthetic=data.synthetic,
        min_valid_trials=data.min_valid_trials,
        onset_sensors=data.onset_sensors,
        prior=prior,
        cautions=tuple(
            f"confounded: {name} alone told the model's groups apart (AUC {c.auc:.2f})"
            for name, c in summary.confounds.items()
            if c.flagged
        ),
        figures={
            "auc": round(summary.nested.auc, 3),
            "accuracy": round(summary.nested.accuracy, 3),
        },
        smallest_real_difference=summary.smallest_real_difference,
        **parts,
    )


def _add_recovery(training: Training) -> None:
    data, summary, series = training.data, training.summary, training.series
    series["p_normal"] = expit(training.posterior.held_out[0])
    for name, estimated in training.estimates.items():
        if estimated.validated and estimated.interval:
            series[f"estimate.{name}"] = estimated.validated.held_out[0]
    if data.has_reaches:
        found = recovery.analyse_factors(data)
        if isinstance(found, recovery.CohortFactors):
            training.factors, found = found, found.summary
            series |= training.factors.scores
        summary.factors = found
    training.bands = recovery.bands_of(data, series)
    if data.has_reaches:
        series |= zip(PARAMETERS, data.parameters.T, strict=True)
    summary.courses = {name: recovery.courses_of(data, values) for name, values in series.items()}


def _export(training: Training, rng: np.random.Generator) -> None:
    data, summary = training.data, training.summary
    predictors, estimators = {POSTERIOR: training.posterior.predictor}, {}
    for name, estimated in training.estimates.items():
        if estimated.validated and estimated.interval:
            predictor = predictors[f"estimate.{name}"] = estimated.validated.predictor
            difference = estimated.figures.smallest_real_difference
            estimators[name] = Estimator(
                export.head_of(predictor, data.names), estimated.interval, difference
            )
    factors = training.factors
    description = _describe(
        data,
        summary,
        training.choices.prior,
        posterior=export.head_of(predictors[POSTERIOR], data.names),
        estimators=estimators,
        factors=export.factor_scores(factors, data.subject) if factors else None,
        bands=training.bands,
    )
    heads: dict[str, Predictor | recovery.CohortFactors] = {
        **predictors,
        **({FACTORS: factors} if factors else {}),
    }
    training.model_bytes = export.model_bytes(description, heads, rng)
    if data.setting and isinstance(data.setting.protocol, IsometricProtocol):
        short = training.short_protocol = export.shortened(data.setting.protocol, description)
        summary.needs = Needs(
            [*short.sensors], {task.name: task.attempts or 0 for task in short.tasks}
        )


def train(data: Dataset, choices: Choices, progress: bool = False) -> Training:
    recipe, rows = _recipe(choices, data), _class_rows(data, choices.impaired_below)
    crew = Workers(choices.seed, progress)
    with threadpool_limits(1):  # BLAS would round differently for each number of threads
        sample = Sample(
            FeatureTable(data.values, data.subject, data.is_control, crew.rng),
            rows,
            data.is_control[rows],
        )
        posterior = validate("posterior", sample, recipe, crew)
        nested = figures_of(sample, posterior.held_out[:, rows], crew.rng)
        exported, controls = beats_chance(sample, nested), len(set(sample[sample.target].subject))
        estimates = {
            name: clinical.estimate_score(name, data, posterior, recipe, crew)
            for name in data.clinical_names()
        }
        summary = Summary(
            selected=[data.names[column] for column in posterior.predictor.columns],
            exported=exported,
            why_not=None if exported else "its nested AUC is not clearly better than chance",
            method=posterior.predictor.method,
            subjects={"control": controls, "stroke": len(set(sample.subject)) - controls},
            nested=nested,
            apparent=figures_of(posterior.predictor.sample, posterior.predictor.apparent[None]),
            baseline=figures_of(sample, posterior.baseline[:, rows], crew.rng),
            scored=float(np.mean(posterior.supported[:, rows] * sample.weight)),
            by_subset_size=_by_subset_size(sample, recipe, crew),
            clinical={name: estimated.figures for name, estimated in estimates.items()},
            smallest_real_difference=_posterior_difference(data, posterior),
            confounds=find_confounds(data, sample),
            needs=None,
            synthetic=data.synthetic,
            left_out=data.left_out,
            dropped=data.dropped,
        )
        training = Training(summary, data, choices, posterior, estimates)
        _add_recovery(training)
        if exported:
            _export(training, crew.rng)
    return training
