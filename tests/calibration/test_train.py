import numpy as np

from calibration import train
from calibration.dataset import load_dataset
from edge.features.from_files import FileOptions
from edge.scoring.model import Model
from edge.scoring.rules import posterior
from tests.support.cli import cli_json


def test_tflite_agrees_with_float64(data):
    dataset = load_dataset(data / "drinking/cohort.csv", train.reach.HEADLINE, FileOptions())
    values = dataset.values.copy()
    values[:, train.LOGGED] = np.log(values[:, train.LOGGED])
    kde = train.fit_kde(values, dataset.is_control)
    model = Model(train._export(kde, dataset))
    for point in kde.points + np.random.default_rng(0).normal(0, 0.5, kde.points.shape):
        expected = kde.log_ratio(point[None] * kde.scale + kde.centre)[0]
        found = model.evaluate(point).log_likelihood_ratio
        assert abs(posterior(found, 0.5) - posterior(expected, 0.5)) < 1e-4


def test_real_patients_are_told_from_controls(data, tmp_path):
    summary = cli_json("train", data / "drinking/cohort.csv", "--out", tmp_path)
    assert summary["exported"]
    assert summary["nested"]["auc"] > 0.75
