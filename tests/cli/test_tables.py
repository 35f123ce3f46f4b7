"""Files as people save them give the clean file's data, or a message that names the cause."""

import contextlib
import random

import openpyxl
import pytest

from algestim import InputError
from algestim.cli.readers import sources
from algestim.cli.readers.sources import FileFormat
from algestim.cli.readers.tables import read_table

CLEAN = "lab,result\nNorth,1210.5\nNorth,-9.25\nEast,3\n"
ROWS = [[1210.5, "North"], [-9.25, "North"], [3.0, "East"]]


@pytest.fixture
def table(tmp_path):
    def read(content, expect=(), **format):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, FileFormat(**format), expect)

    return read


def labs(table):
    return table.select(["result"], ["lab"]).to_numpy().tolist()


def numbers(table):
    return table.select(table.numeric_columns()).to_numpy().tolist()


SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": 'lab,result\nNorth,"1210,5"\nNorth,"-9,25"\nEast,3\n',
    "thousands points": "lab;result\nNorth;1.210,5\nNorth;-9,25\nEast;3\n",
    "thousands commas": CLEAN.replace("1210.5", '"1,210.5"'),
    "thousands spaces": CLEAN.replace("1210.5", "1\xa0210.5"),
    "typographic minus": CLEAN.replace("-", "−"),
    "spaces and case in headers": CLEAN.replace("lab,result", " Lab , RESULT "),
    "spaces around cells": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",\n  \n",
    "title": "Round robin, spring 2024\n\n" + CLEAN,
    "title right above": "Round robin\n" + CLEAN,
    "padded title": "Round robin;\n;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "export details": "Exported:,2024\nBy:,someone\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made up\n" + CLEAN + "# the end\n",
    "empty last columns": CLEAN.replace("\n", ",,,\n"),
    "row names": ",lab,result\n0,North,1210.5\n1,North,-9.25\n2,East,3\n",
    "totals": CLEAN + "Total,1204.25\n",
    "line break in a cell": 'lab,result,note\nNorth,1210.5,"a\nb"\nNorth,-9.25,\nEast,3,\n',
}


@pytest.mark.parametrize("expect", [(), ("result", "lab")])
@pytest.mark.parametrize("kind", SAVED)
def test_saved_forms_give_the_clean_data(table, kind, expect):
    assert labs(table(SAVED[kind], expect)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "x\n1.5\n-2\n",
        "1.5\n-2\n",
        "x\n1,5\n-2\n",
        "x;\n1,5;\n-2;\n",
        "x\n1,5\n-2,0\n",
        "Made-up readings\nx\n1.5\n-2\n",
        "Readings\n\nx\n1.5\n-2\n\n",
        "Readings, made up\n\nx\n1,5\n-2,0\n",
        "sep=,\nx\n1.5\n-2\n",
        "```csv\nx\n1.5\n-2\n```\n",
    ],
)
def test_one_column(table, text):
    assert numbers(table(text)) == [[1.5], [-2]]


def test_numbers_without_a_header_are_all_data(table):
    assert numbers(table("1,5\n2,6\n")) == [[1, 5], [2, 6]]
    assert table("1,5\n2,6\n").select(["2"]).to_numpy().tolist() == [[5], [6]]
    assert table("1,NA,5\n2,NA,6\n").select(["3"]).to_numpy().tolist() == [[5], [6]]
    assert numbers(table("A,5\nB,6\n", header_row=0)) == [[5], [6]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\ufeff \r\n", "is empty"),
        ("lab,result\n", "no rows of data"),
        ("lab,value\nA,1\n", "no column 'result'. The columns are 'lab', 'value'"),
        ("lab,results\nA,1\n", "Did you mean 'results'"),
        ("lab,result\nA,1\n\nB,high\n", "row 4, column 'result': 'high' is not a number"),
        ("lab,result\nA,high\nB,1\n", "row 2, column 'result': 'high' is not a number"),
        ("lab,result\nA,True\nB,False\n", "'True' is not a number"),
        ("lab,result\nA,1_000\nB,2\n", "'1_000' is not a number"),
        ("lab,result\nA,1\nB,\n", "row 3, column 'result': the value is missing"),
        ("lab,result\nA,NA\nB,1\n", "row 2, column 'result': the value is missing"),
        ("lab,result\nA,1\n,2\n", "row 3, column 'lab': the value is missing"),
        ("lab,result\nA,1\nB,1e999\n", "row 3.*too large"),
        ("lab;result\nA;1.234\nB;12\n", "row 2.*'1.234' may have a decimal mark or a thousands"),
        ('lab,result\nA,"1,234"\nB,12\n', "'1,234' may have a decimal mark or a thousands"),
        ('lab,result,answers\nA,1.234,"1,3"\n', "'1.234' may have a decimal mark or a thousands"),
        ("lab;result;date\nA;1,234;12.05\n", "'1,234' may have a decimal mark or a thousands"),
        ("lab result\n1 234\n2 345\n", "'1 234' may be one number or several"),
        ("0,1,2\n4,5,6\n", "may be column names or data"),
        (CLEAN + "Total,1204.25\nMean,401.4\n", "row 5: rows follow the 'Total' row"),
        ("lab,result\nA,1\n\nNA,NA\n,\nB,2\n", "row 4, column 'result': the value is missing"),
        ("lab;result\nA;1,5\nB;2.5\n", "'2.5' has another decimal mark"),
        ("lab,result\nA,1,5\nB,2,5\n", "row 2: there are more cells than column names"),
        ("lab,result\n" + "A,1\n" * 300 + "B,2,5,7\n", "row 302: there are more cells"),
        ('lab,result\nA,1\n"B,2\nC,3\n', "quote that is not closed"),
        ("lab,result,result\nA,1,2\n", "several columns named 'result'"),
        ("lab,Result,RESULT\nA,1,2\n", "several columns named 'result'"),
        (CLEAN.replace("North", "Süd").encode("cp1252"), "--encoding cp1252"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_message_names_the_cause(table, text, cause):
    with pytest.raises(InputError, match=cause):
        labs(table(text))


@pytest.mark.parametrize("text", ["x\nNA\n1\n2\n", 'x\n1\n""\n2\n', "x\nabc\n1\n2\n", "x,y\n,1\n2,3\n"])
def test_a_bad_value_is_not_taken_for_a_header_or_an_empty_row(table, text):
    with pytest.raises(InputError, match="column 'x'"):
        numbers(table(text))


def test_nothing_is_left_out_in_silence(table, capsys):
    assert labs(table(CLEAN + "West,NA\n", drop_missing=True)) == ROWS
    assert "Leaving out 1 row of 4 with missing values: 5" in capsys.readouterr().err
    assert numbers(table("x\n1\n\n2\n")) == [[1], [2]]
    assert "after row 2. Are values missing" in capsys.readouterr().err
    assert numbers(table("2019,2020\n1,2\n")) == [[2019, 2020], [1, 2]]
    assert "Taking row 1 for data" in capsys.readouterr().err
    assert numbers(table(SAVED["row names"])) == [row[:1] for row in ROWS]
    assert "Using 'result', and not 'column1', 'lab'" in capsys.readouterr().err


def test_options_settle_what_is_ambiguous(table):
    assert numbers(table("a;b\n1.234;1\n", decimal=",")) == [[1234, 1]]
    assert numbers(table("a;b\n1.234;1\n", decimal=".")) == [[1.234, 1]]
    assert numbers(table("a;b\n1.234;1,5\n")) == [[1234, 1.5]]
    assert numbers(table("x y\n1 234\n", delimiter=" ")) == [[1, 234]]
    assert numbers(table("x y\n1 234\n", delimiter="\t")) == [[1234]]
    assert numbers(table("0,1,2\n4,5,6\n", header_row=1)) == [[4, 5, 6]]
    assert labs(table(CLEAN.encode("utf-16"), encoding="utf-16")) == ROWS
    assert labs(table("a,b\n" + CLEAN, header_row=2)) == ROWS
    assert labs(table("note\n" * 300 + CLEAN, header_row=301)) == ROWS


def test_labels_keep_their_spelling(table):
    labels = table("lab,result\n01,1\n1,2\n1.10,3\n1.1,4\n").select(labels=["lab"])["lab"]
    assert labels.tolist() == ["01", "1", "1.10", "1.1"]
    assert table("lab,x\nNone,1\nZu\u0308rich,2\nZürich,3\n").select(labels=["lab"])["lab"].nunique() == 2


def test_long_numbers_in_every_spelling(table):
    generator = random.Random(0)
    values = [generator.gauss(0, 1) * 10 ** generator.randint(-9, 9) for _ in range(500)]
    text = "x;y\n" + "".join(f"{value!r};1\n" for value in values) + "0.00000000000000000012345;1\n"
    values.append(1.2345e-19)
    for spelled in (text, text.replace(".", ","), text.replace("-", "−")):
        assert table(spelled).select(["x"])["x"].tolist() == values


def test_workbook(tmp_path, capsys):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Data")
    for row in (["Round robin"], [], [None, "Lab", "Result "], [None, "North", 1210.5], []):
        sheet.append(row)
    sheet.append([None, "North", "-9.25"])
    sheet.append([None, "East", 3])
    book.save(path := tmp_path / "data.xlsx")
    assert labs(read_table(path, FileFormat())) == ROWS
    assert "Reading the sheet 'Data'" in capsys.readouterr().err
    assert labs(read_table(path, FileFormat(sheet="data"))) == ROWS
    with pytest.raises(InputError, match="no sheet 'Other'"):
        read_table(path, FileFormat(sheet="Other"))
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="not a readable"):
        read_table(path, FileFormat())


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_numbers_of_a_workbook_ignore_the_marks_in_its_text(tmp_path, decimal):
    book = openpyxl.Workbook()
    for row in (["x", "answers"], [1.234, "1,3"], [2.345, "2"]):
        book.active.append(row)
    book.save(path := tmp_path / "data.xlsx")
    found = read_table(path, FileFormat(decimal=decimal))
    assert found.select(["x"])["x"].tolist() == [1.234, 2.345]
    assert [label.replace(",", ".") for label in found.labels("x")] == ["1.234", "2.345"]


def test_a_row_that_is_only_named_like_a_total(table):
    assert len(numbers(table("test,score\nProduct,1.5\nRatio,2\nSum,2.5\nDifference,4\n"))) == 4


def test_an_odd_cell_far_down_a_long_file(table):
    found = table("x,y\n" + "1.5,2\n" * 300_000 + "?,NA\n−3,4\n", drop_missing=True).select(["x", "y"])
    assert (len(found), found.sum().tolist()) == (300_001, [449_997, 600_004])


def test_limits(table, tmp_path):
    with pytest.raises(InputError, match="16,384 columns"):
        table("0.12345678," * 16_384 + "1\n")
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(sources.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="over the limit of 1,024 MB"):
        read_table(path, FileFormat())


def test_any_text_gives_data_or_an_input_error(table):
    generator = random.Random(1)
    pieces = [*'\n\n\n,,;\t "#.-1205ex', "NA", "Total", "lab", "1.5", "1,234", "\xa0", "sep=;", "\x1f", '""']
    read = 0
    for _ in range(400):
        with contextlib.suppress(InputError):
            found = table("".join(generator.choices(pieces, k=generator.randint(1, 25))), drop_missing=True)
            found.select(labels=found.columns[:1])
            read += bool(numbers(found))
    assert read > 20
