import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clarity_kit import InputError
from clarity_kit.data.csv_files import parse_rows, write_rows
from clarity_kit.data.files import decode_text
from clarity_kit.data.tables import read_table

CLEAN = "id,song,rating\n007,Café,12.5\n8,Two words,\n9,Three,40\n"


def table_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "table.csv")


def assert_is_the_clean_table(table):
    assert table.text("id").tolist() == ["007", "8", "9"]
    assert table.text("song").tolist() == ["Café", "Two words", "Three"]
    assert table.numbers("rating").fillna(-1).tolist() == [12.5, -1, 40]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("12.5", '"12,5"'),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace("words,", "words,NA"),
        CLEAN.replace("id,song,rating", "ID,Song ,RATING"),
        CLEAN.replace("é", "e\u0301"),
        f"Ratings of January,,\n\n{CLEAN}",
        f"Ratings, January\n{CLEAN}",
        f"Ratings, January\n{CLEAN.replace(',', ';')}",
        f"sep=;\n{CLEAN.replace(',', ';')}",
    ],
)
def test_saved_forms_read_as_the_clean_file(tmp_path, text):
    assert_is_the_clean_table(table_of(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings_that_spreadsheets_save(tmp_path, encoding):
    assert_is_the_clean_table(table_of(tmp_path, CLEAN, encoding))


@given(st.text(st.characters(min_codepoint=0xA1, categories=["L"]), min_size=1))
def test_utf8_is_never_taken_for_another_encoding(text):
    assert decode_text(f"title: {text}".encode(), name="") == f"title: {text}"


def test_a_workbook_with_notes_and_a_title(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on the study"])
    sheet = workbook.create_sheet("Data")
    rows = [["007", "Café", 12.5], [8, "Two words", None], [9, "Three", 40]]
    for row in [["Ratings"], [], ["id", "song", "rating"], *rows]:
        sheet.append(row)
    workbook.save(tmp_path / "table.xlsx")
    assert_is_the_clean_table(read_table(tmp_path / "table.xlsx"))


def test_a_workbook_with_the_table_on_two_sheets_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    for sheet in (workbook.active, workbook.create_sheet("February")):
        sheet.append(["id", "rating"])
        sheet.append([1, 2])
    workbook.save(tmp_path / "table.xlsx")
    with pytest.raises(InputError, match="February"):
        read_table(tmp_path / "table.xlsx")


def test_an_exact_name_wins_over_another_case(tmp_path):
    table = table_of(tmp_path, "harshness,Harshness\n1,2\n")
    assert [table.numbers(name).item() for name in ("harshness", "Harshness")] == [1, 2]
    with pytest.raises(InputError, match="could be any of"):
        table.text("HARSHNESS")


def test_labels_that_differ_in_case_are_one(tmp_path):
    table = table_of(tmp_path, "a,b\nmild,1\nMild ,2\nMILD,3\nMild,4\n")
    assert set(table.labels("a")) == {"Mild"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n3,high\n", "line 3: 'high'"),
        ('a,b\n1,"1,250"\n', "thousands or decimals"),
        ("a,b\n1,inf\n", "not a number"),
        ("a,b\n1,2\n1,2,5\n3,4\n", "line 3: the row has more cells"),
        ('a,b\n1,"2\n3,4\n', "quotes"),
        ("a,b,b\n1,2,3\n", "two columns named 'b'"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, text).numbers("b")


@given(st.lists(st.text("=+-@'\",a1é N\u2028", min_size=1), min_size=1))
def test_text_comes_back_whole_and_is_never_a_formula(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "names.csv"
    write_rows(path, ["name"], [[name] for name in names])
    text = path.read_text(encoding="utf-8")
    assert [row["name"] for row in parse_rows(text, source=path)] == names
    assert not any(line.removeprefix('"').startswith(tuple("=+-@")) for line in text.split("\n"))


def test_an_identifier_that_pandas_wrote_as_a_float_is_the_same_label(tmp_path):
    (tmp_path / "a.csv").write_text("listener,x\n101,1\n101.0,2\n101,3\n1.10,4\n1.1,5\n")
    labels = read_table(tmp_path / "a.csv").labels("listener")
    assert labels.tolist() == ["101", "101", "101", "1.10", "1.1"]


def test_a_failed_formula_is_not_taken_for_an_empty_cell(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["listener", "quality"], ["a", 3], [], ["b", "#DIV/0!"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="line 4: '#DIV/0!'"):
        read_table(tmp_path / "a.xlsx").numbers("quality")
