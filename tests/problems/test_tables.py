"""Tables as people save them give the clean file's numbers, or an error that says where and why."""

import subprocess
import sys
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcevo.core.errors import InputError
from hpcevo.problems.limits import MAX_COLUMNS, MAX_FILE_BYTES, MAX_ROWS
from hpcevo.problems.tables import read_columns

CLEAN = "speed (m/s),t,y\n1234.5,0,-0.1\n0.30000000000000004,2,2.5e-07\n-7,30000,3\n"
NAMES = ["y", "speed (m/s)", "t"]
VALUES = [[-0.1, 2.5e-07, 3], [1234.5, 0.30000000000000004, -7], [0, 2, 30000]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()
SAVED = {
    "clean": CLEAN,
    "no last line break": CLEAN.strip(),
    "semicolons and decimal commas": EUROPEAN,
    "semicolons and decimal points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "quoted decimal commas": "".join(
        '"' + line.replace(";", '","') + '"\n' for line in EUROPEAN.splitlines()
    ),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": "Run 7, measured; by hand\n\n" + CLEAN,
    "title that is the target": "y,,\n,,\n" + CLEAN,
    "title of two lines": '\ufeff"Run 7\nin May";;\n' + EUROPEAN,
    "title with a form feed": "Run\f7\n" + CLEAN,
    "settings above the header": "sep=;\nrate;50\nsamples;3\n" + EUROPEAN,
    "empty rows": "\n" + "\n\n,,\n  \n".join(LINES) + "\n\n\n",
    "spaces": CLEAN.replace(",", " ,  ").replace("\n", "\u00a0\n "),
    "wrapped name": CLEAN.replace("speed (m/s)", '"speed\n(m/s)"'),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": LINES[0] + "\n" + ",\n".join(LINES[1:]),
    "empty first column": "".join(f",{line}\n" for line in LINES),
    "row numbers": "".join(f"{i - 1 if i else ''},{line}\n" for i, line in enumerate(LINES)),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace(",30000", ',"30,000"'),
    "European thousands": EUROPEAN.replace("1234,5", "1.234,5").replace(";30000", ";30\u202f000"),
    "typeset signs": CLEAN.replace("-7", "−7").replace(",3\n", ",+3\n").replace(",0,", ",-0.0,"),
}


def read(path, content, target="y", **options):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_columns(path, target, **options)


def assert_clean(result):
    assert result[0] == NAMES
    assert result[1].tobytes() == np.array(VALUES).tobytes()


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("target", ["y", " Y"])
def test_saved_forms_give_the_clean_files_bits(tmp_path, form, target):
    assert_clean(read(tmp_path / "a.csv", SAVED[form], target))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_asked_for(tmp_path, encoding):
    content = ("Höhe\n" + EUROPEAN).encode(encoding)
    with pytest.raises(InputError, match=r"not utf-8 text.*`encoding`"):
        read(tmp_path / "a.txt", content)
    assert_clean(read(tmp_path / "a.txt", content, encoding=encoding))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from([".", ","]))
def test_every_double_comes_back_exactly(tmp_path_factory, values, mark):
    text = "y;x\n" + "".join(f"{value!r}; 0.5\n" for value in values).replace(".", mark)
    assert read(tmp_path_factory.mktemp("t") / "a.csv", text)[1][0].tolist() == values


def test_long_ragged_and_regular_files_agree(tmp_path):
    values = np.random.default_rng(0).normal(size=(40_000, 2))
    text = "y,x\n" + "".join(f"{y!r},{x!r}\n" for y, x in values.tolist())
    for content in (text, text + ",,,,\n"):
        assert np.array_equal(read(tmp_path / "a.csv", content)[1], values.T)
    with pytest.raises(InputError, match=r"row 40003, column 2 \('x'\): the cell is empty"):
        read(tmp_path / "a.csv", text + "\n1\n")


def test_inputs_choose_and_order_columns_and_others_may_hold_anything(tmp_path):
    text = 'when,a,Y,y,b,note\nMay,1,2,3,4,"two\nlines"\nJune,5,6,7,8\n'
    names, values = read(tmp_path / "a.csv", text, inputs=["B", "Y"])
    assert (names, values.tolist()) == (["y", "b", "Y"], [[3, 7], [4, 8], [2, 6]])


def test_one_column_needs_no_name(tmp_path):
    assert read(tmp_path / "a.csv", "Prices\n\nprice\n1,5\n2\n", None, inputs=())[1].tolist() == [[1.5, 2]]
    assert read(tmp_path / "a.csv", "price\n1.250\n", None, inputs=())[1].tolist() == [[1.25]]


@pytest.mark.parametrize(
    ("text", "point", "comma"), [("y;x\n1.250;1\n", 1.25, 1250), ("y\tx\n1,250\t1\n", 1250, 1.25)]
)
def test_a_mark_that_could_group_thousands_is_asked_about(tmp_path, text, point, comma):
    with pytest.raises(InputError, match=r"row 2, column 1 \('y'\): '1.250' could be .*set decimal"):
        read(tmp_path / "a.csv", text)
    assert read(tmp_path / "a.csv", text, decimal=".")[1][0, 0] == point
    assert read(tmp_path / "a.csv", text, decimal=",")[1][0, 0] == comma


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Title\n\nx,y\n1,2\n\n3,\n", {}, r"row 6, column 2 \('y'\): the cell is empty"),
        ("x,y\n1,2\nn/a,4\n5,?\n", {}, r"row 3, column 1 \('x'\): 'n/a' is not a finite number$"),
        ("x,y\n1,nan\n", {}, "row 2, column 2 .*'nan' is not a finite"),
        ("x,y\n1,1e999\n", {}, "row 2, column 2 .*'1e999' is not a finite"),
        ("x,y\nm,s\n1,2\n", {}, "row 2, column 2 .*'s' is not a finite"),
        ("x,y,who\n1,2,me\n", {}, "row 2, column 3 .*list the `inputs`"),
        ("x;y\n1,5;2,5\n3.5;4\n", {}, "row 3, column 1 .*'3.5' is not .* with the decimal mark ','"),
        ("x,y\n1,5,2,5\n", {"inputs": ["x"]}, "row 2, column 3: the header has only 2 columns.*semicolons"),
        ("x,,y\n1,2,3\n", {}, "row 2, column 2: this column has no name"),
        ("x,y,x\n1,2,3\n", {}, "columns 1 and 3 of the header are both 'x'"),
        ("Ab,aB,x\n1,2,3\n", {"target": "ab"}, "columns 1 and 2 of the header are both 'ab'"),
        ("x,y\n1,2\n\nx,y,z\n1,2,3\n", {}, "rows 1 and 4 both look like the header"),
        (
            'x,y,note\n1,2,"open\n3,4,\n',
            {"inputs": ["x"]},
            "row 2, column 3: a quotation mark is never closed",
        ),
        ("Title\nx;height\n1;2\n", {"target": "hieght"}, "target: in row 2: .*did you mean 'height'"),
        ("x,y\n1,2\n", {"inputs": ["xx"]}, "inputs: unknown column 'xx'; did you mean 'x'"),
        ("x,y\n1,2\n", {"inputs": ["Y"]}, "inputs: 'Y' is the target"),
        ("x,y\n1,2\n", {"inputs": ["x", "x"]}, "inputs: 'x' is listed twice"),
        ("x,y\n1,2\n", {"target": None}, "say which column to take: x, y"),
        ("x,y\n1,2\n", {"sheet": "a"}, "only an Excel file has a `sheet`"),
        ("x,y\n1,2\n", {"encoding": "klingon"}, "unknown encoding"),
        ("x y\n1 2\n", {}, "separate the columns by"),
        ("x y\n1 -2\n2 4\n", {}, "in row 1: separate the columns by"),
        ('"x" "Y"\n"1" 5 10\n', {}, "in row 1: separate the columns by"),
        ("Source: a lab, a year\n\nData:  y   x\n  2.0E0  1.0E0\n", {}, "in row 3: separate the columns by"),
        ('"x"\t"y"\n"1"\t5\t10\n', {}, "row 2, column 3: the header has only 2 columns.*as R writes it"),
        ("1,2\n3,4\n", {}, "is a header"),
        ("1,2,3\n4,5,9\n2,7,9\n", {"target": "3"}, "is a header"),
        ("0;1\n1,5;2e3\n", {"target": "1", "inputs": ["0"]}, "is a header"),
        ("1,NaN,3\n4,5,6\n", {"target": "3", "inputs": ["1"]}, "is a header"),
        ("x,y\n1,2\n3,4\n5,6\n", {"target": "2"}, "in row 1: unknown column '2'"),
        ("x,y\n", {}, "no rows below the header"),
        ("x,y", {}, "no rows below the header"),
        ("", {}, "is a header"),
    ],
)
def test_faults_are_named(tmp_path, text, options, message):
    with pytest.raises(InputError, match=f"^a.csv: .*{message}"):
        read(tmp_path / "a.csv", text, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day price\n1 137.5\n2 174.5\n", "row 2, column 1 .*not by spaces"),
        ("day price\n7 137,5\n3\n5 174,5\n", "row 2, column 1 .*not by spaces"),
        ("day price\n1 -2\n2 400\n3 600\n", "row 2, column 1 .*not by spaces"),
        ("# day   price\n  1   137\n  2   174\n", "row 2, column 1 .*not by spaces"),
        ('"x"\n"1" 137.5\n"2" 174.5\n', "row 2, column 1 .*not by spaces"),
        ("1 137\n2 174\n", "is a header"),
        ("1,-2\n2,4\n3,6\n", "is a header"),
        ("1’000\n2\n3\n", "is a header"),
        ("price\n#DIV/0!\n2\n3\n", "row 2, column 1 .*is not a finite number"),
        ("price\n-\n2\n3\n", "row 2, column 1 .*is not a finite number"),
        ("nan\n2\n3\n", "is a header"),
        ("1\n2\nmissing\n3\n4\n", "is a header"),
        ("price\n1\nmissing\n3\n", "row 3, column 1 .*'missing' is not a finite number"),
    ],
)
def test_a_series_is_refused_rather_than_misread(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.dat", text, None, inputs=())


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("price\n1 120.5\n1 130\n", None),
        ("closing price\n1\u00a0120.5\n1\u00a0130\n", None),
        ("closing price\n1 120.5\n1 130\n", "closing price"),
        ("day;closing price\n1;1 120,5\n2;1 130\n", "closing price"),
        ("id,2019\n1,1120.5\n2,1130\n", "2019"),
        (",0,1\n0,5,1120.5\n1,6,1130\n", "1"),
    ],
)
def test_spaces_and_numbered_columns_are_read_where_their_meaning_is_clear(tmp_path, text, target):
    assert read(tmp_path / "a.csv", text, target, inputs=())[1].tolist() == [[1120.5, 1130]]


def test_a_workbook_is_held_to_the_same_rules(tmp_path):
    with pytest.raises(InputError, match="not by spaces"):
        read_columns(workbook(tmp_path / "a.xlsx", data=[["day price"], ["1 137"], ["2 174"]]), None)
    with pytest.raises(InputError, match="is a header"):
        read_columns(workbook(tmp_path / "b.xlsx", data=[[1, 2.5], [3, 4]]), "2.5", sheet="data")


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*'xy12.,;\t"\n\r -e\ufeff\0', "x,y\n", "1,2\n", "y;x\n", "1,5;2\n"])).map(
        "".join
    )
)
def test_any_text_gives_finite_numbers_or_an_input_error(tmp_path_factory, text):
    try:
        names, values = read(tmp_path_factory.getbasetemp() / "any.csv", text)
    except InputError:
        return
    assert len(names) == len(values)
    assert np.isfinite(values).all()


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.xls"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(InputError, match=r"not a readable|save the table as"):
        read(tmp_path / name, CLEAN)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on y"])
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_excel_with_titles_gaps_and_numbers_as_text(tmp_path):
    rows = [["Run 7"], [], [None, "speed (m/s)", "t", "y "], [None, 1234.5, 0, -0.1], []]
    rows += [[None, "0,30000000000000004", 2, 2.5e-7], [None, -7, " 30000", 3.0]]
    assert_clean(read_columns(workbook(tmp_path / "a.XLSX", data=rows), "Y"))


def test_excel_sheets_and_cells_in_doubt(tmp_path):
    path = workbook(
        tmp_path / "a.xlsx", may=[["x", "y"], [1, 2]], june=[["x", "y"], [3, 4], [date.min, "=1+1"]]
    )
    with pytest.raises(InputError, match="'may', 'june' all have such a table; set `sheet`"):
        read_columns(path, "y")
    assert read_columns(path, "y", sheet="May")[1].tolist() == [[2], [1]]
    with pytest.raises(InputError, match="did you mean 'june'"):
        read_columns(path, "y", sheet="juny")
    with pytest.raises(InputError, match=r"row 3, column 2 \('y'\): the cell is empty"):
        read_columns(path, "y", sheet="june")


def test_parquet_of_any_numeric_type(tmp_path):
    path = tmp_path / "a.parquet"
    frame = pd.DataFrame(dict(zip(NAMES, VALUES, strict=True)), index=[5, 3, 9])
    for t in (
        frame.t,
        frame.t.astype("uint16"),
        frame.t.map(Decimal),
        frame.t.astype(str).astype("category"),
    ):
        frame.assign(t=t).to_parquet(path, row_group_size=2)
        assert_clean(read_columns(path, "Y"))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.0, None], "row 2, column 1 .*empty"),
        ([1.0, np.inf], "row 2, column 1 .*'inf'"),
        ([True, False], "row 1, column 1 .*'true'"),
        ([[1], [2]], "row 1, column 1 .*list"),
        ([date.max] * 2, "row 1, column 1 .*9999"),
    ],
)
def test_parquet_cells_that_are_no_numbers(tmp_path, column, message):
    pyarrow.parquet.write_table(pa.table({"x": column, "y": [1, 2], "z": [3, 4]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=message):
        read_columns(tmp_path / "a.parquet", "y")
    assert read_columns(tmp_path / "a.parquet", "y", ["z"])[1].tolist() == [[1, 2], [3, 4]]


def test_tables_past_a_limit_are_refused_without_being_loaded(tmp_path):
    (tmp_path / "long.csv").write_text("x,y\n" + "1,2\n" * (MAX_ROWS + 1))
    (tmp_path / "wide.csv").write_text("y" + ",x" * MAX_COLUMNS + "\n" + "1," * MAX_COLUMNS + "1\n")
    (tmp_path / "full.csv").write_text("y" + ",x" * 999 + "\n" + "1\n" * 50_001)
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    pyarrow.parquet.write_table(pa.table({"y": np.zeros(MAX_ROWS + 1, "i1")}), tmp_path / "long.parquet")
    workbook(tmp_path / "wide.xlsx", data=[["y"] * (MAX_COLUMNS + 1)])
    with zipfile.ZipFile(tmp_path / "huge.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.infolist()[0].file_size = 10**9
    script = """if True:
        import pathlib, sys, tracemalloc, openpyxl, pyarrow, pyarrow.parquet
        from hpcevo.problems.tables import read_columns
        tracemalloc.start()
        for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
            try:
                read_columns(path, "y")
            except ValueError as error:
                print(error)
        print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())
    """
    *messages, peak = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path], text=True
    ).splitlines()
    assert [message.split()[7] for message in messages] == [
        "values",
        "bytes",
        "bytes",
        "rows",
        "rows",
        "columns",
        "columns",
    ]
    assert int(peak) < 20e6


def test_reading_a_table_does_not_import_pandas(tmp_path):
    (tmp_path / "a.csv").write_text(SAVED["spaces"])
    (tmp_path / "b.csv").write_text(SAVED["empty rows"])
    script = """if True:
        import pathlib, sys
        from hpcevo.problems.tables import read_columns
        for path in pathlib.Path(sys.argv[1]).iterdir():
            read_columns(path, "y")
        print("pandas" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "False\n"
