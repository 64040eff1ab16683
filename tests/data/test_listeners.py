import json

import openpyxl
import pytest

from clarity_kit import Audiogram, InputError, Listener
from clarity_kit.data.listeners import read_listener, read_listeners, write_listeners

EXPECTED = {
    "Zoë": Listener(
        "Zoë", Audiogram([500, 4000], [20, 50]), Audiogram([500, 1000, 4000], [25, 30, 55])
    )
}
ENTRY = {
    "name": "Zoë",
    "audiogram_cfs": [500, 1000, 4000],
    "audiogram_levels_l": [20, None, 50],
    "audiogram_levels_r": ["25", "30", "55"],
}
TABLE = "listener,ear,500,1000,4000\nZoë,left,20,,50\nZoë,right,25,30,55\n"


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8-sig")
    return read_listeners(tmp_path / name)


def test_cad1s_json_reads_and_writes_back(tmp_path):
    assert read(tmp_path, "a.json", json.dumps({"key": ENTRY})) == EXPECTED
    write_listeners(tmp_path / "b.json", list(EXPECTED.values()))
    assert read_listeners(tmp_path / "b.json") == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "Patient ID,ID,ear,500,1000,4000,2nd visit,PTA 0.5-4k\n9,Zoë,L,20,,50\n9,Zoë,R,25,30,55\n"
        ",,,,,,,#DIV/0!\n",
        "Name,Patient ID,Ear,500,1000,4000,Note\nA B,Zoë,Left ear,20,,50\nA B,Zoë,RE,25,30,55,x\n",
        ",listener,ear,500,1000,4000,,PTA4\n0,Zoë,left,20,,50,,35\n1,Zoë,right,25,30,55,,37\n",
        "Name;Side;0,5 kHz;1k;4000 Hz\nZoë;R;25;30;55\nZoë;L;20;NA;50\n",
        'ID,Ear,Age,500Hz,"1,000 Hz","4,000 Hz"\nZoë,Left,70,20,-,50\n,Right,,25,30,55\n',
    ],
)
def test_a_table_has_a_row_for_each_ear(tmp_path, text):
    assert read(tmp_path, "a.csv", text) == EXPECTED


def test_a_spreadsheet(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["listener", "ear", 500, 1000, 4000])
    workbook.active.append(["Zoë", "L", 20, None, 50])
    workbook.active.append(["Zoë", "R", 25, 30, 55])
    workbook.save(tmp_path / "a.xlsx")
    assert read_listener(tmp_path / "a.xlsx", "Zoe\u0308") == EXPECTED["Zoë"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", json.dumps({"a": ENTRY, "b": ENTRY}), "two listeners are named 'Zoë'"),
        ("a.json", '{"a": {}, "a": {}}', "'a' twice"),
        ("a.json", json.dumps({"a": ENTRY | {"name": "../a"}}), "cannot be a folder's name"),
        ("a.json", json.dumps({"a": ENTRY | {"name": ".."}}), "cannot be a folder's name"),
        ("a.json", json.dumps({"a": ENTRY | {"audiogram_levels_l": [1, "NR", 3]}}), "Zoë', left"),
        ("a.json", json.dumps({"a": {"name": "a"}}), "needs a list named 'audiogram_cfs'"),
        ("a.json", "{", "not valid JSON"),
        ("a.csv", TABLE.replace("55", "NR"), "line 3: 'NR'.*highest level"),
        ("a.csv", TABLE.replace("20,,50", "20,50"), "line 2: the row ends before"),
        ("a.csv", TABLE.replace("Zoë", "#REF!"), "line 2: '#REF!'.*formula that failed"),
        ("a.csv", TABLE.replace("right", "both"), "This has 'Zoë' and 'both'"),
        ("a.csv", TABLE.replace("55", "999"), "line 3, listener 'Zoë'.*999"),
        ("a.csv", TABLE.replace("500,1000,4000", "0.5,1,4"), "not kHz"),
        ("a.csv", TABLE.replace("right", "left"), "second left ear"),
        ("a.csv", TABLE.replace("Zoë,right", "Al,right"), "has no right ear"),
        ("a.csv", TABLE.replace("4000", "BC4000"), "looks like a frequency"),
        ("a.csv", TABLE.replace("4000", "4OOO"), "looks like a frequency"),
        ("a.csv", TABLE.replace("4000", "AC 4k"), "looks like a frequency"),
        ("a.csv", TABLE.replace("1000", ""), "column 4 has no heading"),
    ],
)
def test_bad_listeners_are_refused_by_name(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, text)
