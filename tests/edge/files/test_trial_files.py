import numpy as np
import pytest

from edge.errors import InputError
from edge.files.columns import load_map
from edge.files.trials import read_trial
from tests.support.reaches import inmotion_log

CLEAN = "time_s,x_m,y_m\n0.0,0.5,-1.25\n0.01,0.75,1e-3\n"
SAVED_AS = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quotes": "\n".join(",".join(f'"{c}"' for c in line.split(",")) for line in CLEAN.split()),
    "case and spaces": CLEAN.replace("time_s,x_m,y_m", " Time (s), X_M ,y [m]"),
    "title and blank rows": "Reach of Zoë, 3 May\n\n" + CLEAN.replace("\n", "\n\n") + ",,\n",
    "other columns": "note,y_m,time_s,x_m\na,-1.25,0.0,0.5\nb,1e-3,0.01,0.75\n",
    "other units": "time_ms,x_cm,y_mm\n0,50,-1250\n10,75,1\n",
    "trailing commas": CLEAN.replace("\n", ",\n"),
}
REFUSED = {
    "": "the file is empty",
    "time_s,x_m,y_m\n": "no samples",
    "a,b,c\n1,2,3\n": "no header found",
    "time_s,x,y\n0,1,2\n": "`x` needs one of these units",
    "time_s,x_m,y_m,z_in\n0,1,2,3\n": "`z_in` needs one of these units",
    "time_s,x_m,x_m,y_m\n0,1,1,2\n": "two columns are named `x_m`",
    "time_s,x_m,x_mm,y_m\n0,1,1,2\n": "`x` is given twice",
    "x_m,y_m\n1,2\n": "no `time_s` column",
    "time_s,x_m,y_m\n0,1,2\n1,oops,2\n": "line 3, column `x_m`: 'oops' is not a number",
    "time_s,x_m,y_m\n1,1,2\n0,1,2\n": "line 3: time runs backwards",
    "time_s,x_m,y_m\n1,1,2\n,1,2\n": "line 3 has no time",
    "time_s,x_m,y_m\n0,0,1,5,2,5\n": "decimal commas need `;`",
    "time_s;x_m;y_m\n0;1.250,5;2\n": "is not a number",
    "time_s;x_m;y_m\n0;1.250;2,5\n": "both decimal points",
    "time_s,x_m,y_m,target_x_m\n0,1,2,3\n": "both its x and its y",
    "time_s,x_m,y_m,target_x_m,target_y_m\n0,1,2,3,3\n1,1,2,4,3\n": "`target_x` changes",
}


def written(tmp_path, text, name="trial.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, how):
    time_s, hand_m = read_trial(written(tmp_path, SAVED_AS[how])).trial.signals["hand"]
    np.testing.assert_allclose(time_s, [0, 0.01])
    np.testing.assert_allclose(hand_m, [[0.5, -1.25], [0.75, 0.001]])


@pytest.mark.parametrize("text", REFUSED)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, text):
    with pytest.raises(InputError, match=r"trial\.csv: ") as error:
        read_trial(written(tmp_path, text))
    assert REFUSED[text] in str(error.value)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(2**34)
    with pytest.raises(InputError, match="the limit is 256 MiB"):
        read_trial(tmp_path / "big.csv")


def test_with_no_clock_an_empty_row_is_a_lost_sample(tmp_path):
    column_map = load_map(written(tmp_path, "columns: {x_mm: 1, y_mm: 2}\nrate_hz: 100", "m.yaml"))
    trial = read_trial(written(tmp_path, "a,b\n1,2\n,\n3,4\n"), column_map).trial
    np.testing.assert_allclose(trial.signals["hand"].time_s, [0, 0.01, 0.02])
    assert np.isnan(trial.signals["hand"].values[1]).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("columns: {x_inch: 1}", "`columns.x_inch` is unknown"),
        ("colums: {}", "unknown field `colums`"),
        ("rate_hz: fast", "`rate_hz`"),
        ("rate_hz: 100\nrate_hz: 200", "line 2: `rate_hz` is given twice"),
        ("columns: [", "not valid YAML"),
        ("[" * 5000, "nested too deeply"),
    ],
)
def test_a_bad_map_names_the_field(tmp_path, text, cause):
    with pytest.raises(InputError) as error:
        load_map(written(tmp_path, text, "map.yaml"))
    assert cause in str(error.value)


def test_an_inmotion_log_states_its_rate_and_drops_a_partial_row(tmp_path):
    rows = [[10, 0.1, 0.2, 9], [11, 0.3, 0.4, 9], [13, 0.5, 0.6, 9]]
    trial = read_trial(written(tmp_path, inmotion_log(rows) + b"12345")).trial
    np.testing.assert_allclose(trial.signals["hand"].time_s, [0.05, 0.055, 0.065])
    assert trial.notes == ("read at 200 Hz, the maker's default, as the log holds no clock",)
    trial = read_trial(written(tmp_path, inmotion_log(rows, "s Hz 1000\n"))).trial
    assert trial.signals["hand"].time_s[0] == 0.01


def test_a_map_finds_the_target_and_cue_of_a_real_log(data, tmp_path):
    text = (
        "columns: {target_x_cm: 19, target_y_cm: 20}\n"
        "target_row: {column: 23, equals: 5}\ncue_row: {column: 23, equals: 4}"
    )
    column_map = load_map(written(tmp_path, text, "map.yaml"))
    trial = read_trial(data / "inmotion/OSA_009172018_3.dat", column_map).trial
    time_s, hand_m = trial.signals["hand"]
    assert np.linalg.norm(hand_m[-1] - trial.target_m) < 0.015
    assert time_s[0] <= trial.cue_s < time_s[-1]
