import re
import shutil

import numpy as np
import pytest

import rehabnode
from edge.features import reach
from edge.features.words import in_words
from edge.kernels.isometric import catalogue
from tests.support.cli import cli, cli_json, refusal
from tests.support.cohorts import noise, write_table

VALUES, IS_CONTROL = noise(0, 12, 12, 3, planted=3, effect=3)


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "table.csv", VALUES, IS_CONTROL)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace("stroke", "control"), "one class only"),
        (lambda text: "\n".join(text.splitlines()[:16]), "too few subjects: 3 usable stroke"),
        (
            lambda text: text.replace("s20,", "s2,"),
            "subject s2 is in both groups, on lines 4 and 22",
        ),
        (lambda text: text + text.splitlines()[3], "duplicate rows: lines 4 and 26"),
        (
            lambda text: text.replace(repr(VALUES.tolist()[5][1]), "high"),
            "line 7, column `f1`: 'high'",
        ),
        (lambda text: text.replace("s3,control", "s3,"), "line 5 has no `group`"),
        (
            lambda text: re.sub(r"-?\d+\.\d+", "1", text),
            "no feature is usable: constant: f0, f1, f2",
        ),
    ],
)
def test_a_bad_cohort_is_named_before_the_work(table, spoil, cause):
    table.write_text(spoil(table.read_text()))
    with pytest.raises(rehabnode.InputError, match=r"table\.csv: ") as error:
        rehabnode.train(table)
    assert cause in str(error.value)


def test_bad_options_get_one_line(table, tmp_path):
    for options, cause in [
        (["--recipe", "best"], "`recipe`"),
        (["--features", "f9"], "no usable feature named f9"),
        (["--impaired-below", "fma=50"], "no `clinical_fma`"),
        (["--protocol", "adl"], "not the features of protocol adl"),
    ]:
        assert cause in refusal("train", table, "--out", tmp_path / "out", *options)
    assert "table.csv" in refusal("train", table, "--out", table / "out")


def test_useless_features_are_named_and_names_stay_text(tmp_path):
    values = np.column_stack(
        [VALUES, np.ones(24), np.where(np.arange(24) < 20, np.nan, VALUES[:, 0])]
    )
    table = write_table(tmp_path / "t.csv", values, IS_CONTROL)
    table.write_text(table.read_text().replace("f0", "<script>$\\x$"))
    done = cli("train", table, "--out", tmp_path)
    assert "constant: f3" in done.stderr and "mostly missing: f4" in done.stderr
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    assessments = cli_json("analyse", table, "--model", tmp_path / "model.tflite")["assessments"]
    assert [a["score"]["p_normal"] > 0.5 for a in assessments] == IS_CONTROL.tolist()


def test_units_in_the_cells_of_a_needed_column_are_named(table, tmp_path):
    needed = cli_json("train", table, "--out", tmp_path)["selected"][0]
    header, *rows = (line.split(",") for line in table.read_text().splitlines())
    for row in rows:
        row[header.index(needed)] += " s"
    table.write_text("\n".join(map(",".join, [header, *rows])))
    message = refusal("analyse", table, "--model", tmp_path / "model.tflite")
    assert f"`{needed}`, but that column has text" in message


def test_a_refused_or_interrupted_run_leaves_the_earlier_model(table, tmp_path, monkeypatch):
    out = tmp_path / "out"
    rehabnode.train(table, out)
    earlier = {name: (out / name).read_bytes() for name in ("model.tflite", "report.html")}
    useless = write_table(tmp_path / "noise.csv", *noise(1, 12, 12, 3))
    assert cli_json("train", useless, "--out", out)["exported"] is False
    assert "No model was written" in (out / "refused.html").read_text()

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rehabnode.train(table, out, seed=1)
    assert {name: (out / name).read_bytes() for name in earlier} == earlier


def test_a_second_run_measures_only_what_has_changed(clock_cohort, tmp_path, monkeypatch):
    folder = shutil.copytree(
        clock_cohort.parent, tmp_path / "copy", ignore=shutil.ignore_patterns("model")
    )
    written_ns = {}

    def run():
        """Also counts the visits that were measured."""
        summary = rehabnode.train(folder / "cohort.csv", tmp_path / "out", features=["npk"]).summary
        before = set(written_ns.items())
        written_ns.update({path: path.stat().st_mtime_ns for path in tmp_path.glob("out/cache/*")})
        return summary, len(written_ns.items() - before)

    first, measured = run()
    assert measured == 32
    assert run() == (first, 0)
    next((tmp_path / "out/cache").iterdir()).write_bytes(b"cut short")
    assert run() == (first, 1)
    (spoiled := folder / "P003/n_out-1.csv").write_text("")
    summary, measured = run()
    assert (summary.left_out, measured) == ({str(spoiled): "unreadable: the file is empty"}, 1)
    assert len([*tmp_path.glob("out/cache/*")]) == 32
    spoiled.unlink()
    with pytest.raises(rehabnode.InputError, match=r"n_out-1\.csv is missing"):
        run()


def test_efforts_are_of_the_protocols_tasks_in_any_letter_case(adl_model, tmp_path):
    text = re.sub(
        r",(\w+/)", rf",{adl_model.parent}/\1", adl_model.with_name("cohort.csv").read_text()
    )
    (cohort := tmp_path / "cohort.csv").write_text(text.replace(",key,", ",Key,"))
    assert rehabnode.train(cohort, rig="platform").model.data == adl_model.read_bytes()
    cohort.write_text(re.sub(r",([a-z]+),1,/", r",left.\1,1,/", text))
    with pytest.raises(rehabnode.InputError, match="of tasks that protocol adl lacks: left"):
        rehabnode.train(cohort)


def test_every_feature_has_plain_words():
    names = [*reach.NAMES, *(f"key.1.{name}" for name in catalogue())]
    words = [in_words(name) for name in names]
    assert all(words)
    assert len(set(words)) == len(names)
