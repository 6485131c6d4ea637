import numpy as np
import pytest

from edge.errors import InputError
from edge.files.cohort import read_cohort
from edge.files.writing import write_cohort
from tests.support.cohorts import write_table


def cohort(tmp_path, text):
    (tmp_path / "cohort.csv").write_text(text)
    return read_cohort(tmp_path / "cohort.csv").visits


def test_a_spreadsheets_cohort_is_grouped_into_visits(tmp_path):
    first, second = cohort(
        tmp_path,
        "\ufeffStudy 3\r\n Subject ;GROUP;Side;path;clinical_FMA\r\n"
        "Zoë; Stroke ;L;a\\1.csv;40,5\r\n\r\n"
        "Zoe\u0308;stroke;left;a\\2.csv;\r\nNA;control;R;b.csv;\r\n",
    )
    assert (first.subject, first.group, first.side) == ("Zoë", "stroke", "left")
    assert first.clinical == {"fma": 40.5}
    assert [trial.path for trial in first.trials] == [tmp_path / "a/1.csv", tmp_path / "a/2.csv"]
    assert second.subject == "NA"


@pytest.mark.parametrize("start", ["", "C:\\Users\\kim\\study\\", "\\\\server\\share\\", ".\\"])
def test_paths_from_windows_or_a_mac_find_their_files(tmp_path, start):
    files = [tmp_path / name for name in ("raw/Zoe\u0308/key.csv", "raw/P2/key.csv", "key.csv")]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    rows = [
        f"{start}{path}" for path in ("RAW\\Zoë\\key.CSV", "raw\\p2\\key.csv", "raw\\P3\\key.csv")
    ]
    (visit,) = cohort(tmp_path, "subject,path\n" + "".join(f"a,{row}\n" for row in rows))
    assert [trial.path for trial in visit.trials] == [*files[:2], tmp_path / "raw/P3/key.csv"]


def test_a_wide_table_reads_as_a_narrow_one(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 300))
    text = write_table(tmp_path / "t.csv", values, [True, False, False]).read_text()
    for saved in (text.replace("\n", "\n,,\n\n"), text.replace(",", "; ").replace(".", ",")):
        (tmp_path / "t.csv").write_text(saved)
        table = read_cohort(tmp_path / "t.csv")
        assert [visit.group for visit in table.visits] == ["control", "stroke", "stroke"]
        np.testing.assert_array_equal(table.values, values)
    (tmp_path / "t.csv").write_text(text.replace("s1,", "s,1,").replace(",1,stroke", ",stroke,1"))
    with pytest.raises(InputError, match="line 3 has 303 cells"):
        read_cohort(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,patient,1.csv,", "line 2, column `group`"),
        ("a,stroke,1.csv,old", "line 2, column `age`"),
        (",stroke,1.csv,", "line 2: `subject` is empty"),
        ("a,stroke,1.csv,\nb,stroke,1.csv,", "line 3 lists the same file as line 2"),
        ("a,stroke,1.csv,\nA,stroke,2.csv,", "differ only in case"),
        ("a,stroke,1.csv,60\na,stroke,2.csv,70", "line 3: `age` is 70"),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, cause):
    with pytest.raises(InputError) as error:
        cohort(tmp_path, f"subject,group,path,age\n{rows}\n")
    assert cause in str(error.value)


def test_a_subjects_code_stays_text_in_a_spreadsheet_and_comes_back(tmp_path):
    codes = ["=1+1", "'=2", "@x", 'a,"b"', "'plain"]
    rows = [{"subject": code, "path": f"{i}.csv"} for i, code in enumerate(codes)]
    write_cohort(tmp_path / "c.csv", rows)
    assert not any(line[0] in "=@" for line in (tmp_path / "c.csv").read_text().splitlines())
    assert [visit.subject for visit in read_cohort(tmp_path / "c.csv").visits] == codes
    with pytest.raises(InputError, match="exists"):
        write_cohort(tmp_path / "c.csv", rows)


TABLE = "subject,group,id,Grip N,notes,b\na,stroke,1,1.5,,NA\nb,control,2,-2e-3,tired,4\n"


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", " , ").replace("\n", "\r\n\r\n"),
        '"",' + TABLE.replace("\na,", '\n"1","a",').replace("\nb,", '\n"2","b",'),
    ],
)
def test_a_table_of_features_leaves_out_identifiers_and_notes(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    table = read_cohort(tmp_path / "t.csv")
    assert (table.names, table.passed_over) == (["Grip N", "b"], ["id", "notes"])
    np.testing.assert_array_equal(table.values, [[1.5, np.nan], [-0.002, 4]])


def test_a_patients_side_is_the_affected_one_unless_it_is_given(tmp_path):
    rows = "a,stroke,,left,1.csv\nb,stroke,right,left,2.csv\nc,control,,left,3.csv\n"
    visits = cohort(tmp_path, f"subject,group,side,affected_side,path\n{rows}")
    assert [visit.side for visit in visits] == ["left", "right", None]
