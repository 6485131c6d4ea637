"""Input past a limit is refused with its cause, in little memory and time."""

import resource

import pytest

from tests.support.cli import cli

_TENFOLD = "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(12))
_TRIAL = "time_s,x_m,y_m\n"


def capped_refusal(*arguments):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    return cli(*arguments, status=1, preexec_fn=cap).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 900_000, "32 levels"),
        ("[" * 33 + "]" * 33, "32 levels"),
        ("a0: &a0 [x]\n" + _TENFOLD + "? *a12\n: 1", "over 100,000 values"),
        ("[" + "1," * 400_000 + "]", "over 100,000 values"),
        ("#" * 2**21, "the limit is 1 MiB"),
        ("columns: &a {<<: *a, x: *a}", "s.yaml"),
        ("columns:\n\tx_m: 1\n  y_m: 2", "spaces or with tabs, not both"),
        ("rate_hz: 1,000", "line 1: the comma in 1,000"),
    ],
    ids=range(8),
)
def test_settings(tmp_path, text, cause):
    (path := tmp_path / "s.yaml").write_text(text)
    assert cause in capped_refusal("analyse", "x.csv", "--map", path)


@pytest.mark.parametrize(
    ("head", "repeated", "cause"),
    [
        (_TRIAL, "1,", "line 2 is too long"),
        ("", ",", "line 1 is too long"),
        (_TRIAL, "\n", "the limit is 4,000,000"),
        (_TRIAL, "1,1,1\r", "the limit is 4,000,000"),
        ("subject,group,path\n", "a,stroke,1.csv\n", "the limit is 500,000"),
    ],
    ids=range(5),
)
def test_tables_of_100_mb(tmp_path, head, repeated, cause):
    (path := tmp_path / "t.csv").write_text(head + repeated * (10**8 // len(repeated)))
    assert cause in capped_refusal("analyse", path)
    path.unlink()


def test_a_trial_of_hours_and_an_endless_one(tmp_path):
    (path := tmp_path / "t.csv").write_text(_TRIAL + "".join(f"{i},0,0\n" for i in range(10**6)))
    assert "the limit is 300 s" in capped_refusal("analyse", path)
    assert "past the limit of 256 MiB" in capped_refusal("analyse", "/dev/zero")
