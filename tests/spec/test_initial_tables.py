import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sbmlabm.errors import ModelError
from sbmlabm.spec.tables import read_table

EXPECTED = {"size": [0.5, 1.125], "P.amount": [1200.0, -3.0]}


def read(folder, content, name="cells.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return {name: values.tolist() for name, values in read_table(path).items()}


@pytest.mark.parametrize(
    "content",
    [
        "size,P.amount\n0.5,1200\n1.125,-3\n",
        "\N{BYTE ORDER MARK}size,P.amount\r\n0.5,1200\r\n1.125,-3",
        "size;P.amount\n0,5;1200\n1,125;-3\n",
        "size;P.amount\n0,5;1.200,0\n1,125;\N{MINUS SIGN}3\n",
        "size;P.amount\n0.5;1'200\n1.125;-3\n",
        "size\tP.amount\n5E-1\t1200\n1.125\t-3\n",
        '"size", "P.amount"\n"0,5", 1200\n"1,125", -3\n',
        'size,P.amount\n0.5,"1,200"\n1.125,-3\n',
        "Founders\nMeasured on 3 May; plate 2\n\nsize,P.amount\n\n0.5,1200\n,\n1.125,-3\n\n",
        "Founders;;;\n;;;\n;size;P.amount;\n;0,5;1200;\n;1,125;-3;\n;;;\n",
        "sep=;\nsize;P.amount\n0,5;1200\n# the second plate\n1,125;-3\n",
        ",size,P.amount\n0,0.5,1200\n7,1.125,-3\n",
        '"","size","P.amount"\n"1",0.5,1200\n"2",1.125,-3\n',
        "Unnamed: 0,size,P.amount\n0,0.5,1200\n1,1.125,-3\n",
        "size\tP.amount\r\n0.5\t1200\r\n1.125\t-3\r\n".encode("utf-16"),
        "Größe in µm\nsize;P.amount\n0,5;1\N{NO-BREAK SPACE}200\n1,125;-3\n".encode("cp1252"),
        "Plate,2\nsize,P.amount\n0.5,1200\n1.125,-3\n",
    ],
)
def test_saved_forms_give_the_same_table(tmp_path, content):
    assert read(tmp_path, content) == EXPECTED


def test_one_column(tmp_path):
    assert read(tmp_path, "Founders\nsize\n0,5\n2\n") == {"size": [0.5, 2]}
    assert read(tmp_path, "on\nTRUE\nfalse\n") == {"on": [1, 0]}
    assert read(tmp_path, "size\n1.125\n") == {"size": [1.125]}
    assert read(tmp_path, "size\r\r\n1\r\r\n2\r\r\n\n\n") == {"size": [1, 2]}
    assert read(tmp_path, "size\n") == {"size": []}


def test_every_digit_is_kept(tmp_path):
    frame = pd.DataFrame({"x": np.random.default_rng(1).lognormal(0, 10, 200)})
    assert read(tmp_path, frame.to_csv(index=False)) == frame.to_dict("list")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("a;b\n1,250;2\n", "1,250 on line 2"),
        ("a;b\n1.250;2\n", "decimals or thousands"),
        ("a;b\n0,5;2\n0.5;1\n", "points (0.5 on line 3) and commas (0,5 on line 2)"),
        ("a,b\n0,5,2\n", "semicolons"),
        (",a\nwild type,1\n", "starts with 'wild type' has no name"),
        ("a\n1\n\n3\n", "Column 'a', line 3"),
        ('a\n1\n""\n', "Column 'a', line 3"),
        (",a\n0,1\n1,\n", "Column 'a', line 3"),
        ("a\ninf\n1\n", "Column 'a', line 2"),
        ("a\n#DIV/0!\n1\n", "Column 'a', line 2"),
        ("strain,a\nwt,1\n", "Column 'strain'"),
        ("Plate\nP (uM)\n1\n", "'P (uM)'"),
        ("a,b\n1,2\n3,\n", "Column 'b', line 3: expected a finite number, found an empty cell"),
        ("a,b\n1,2\n#N/A,3\n", "'#N/A'"),
        ("a,b\n1,inf\n", "'inf'"),
        ("a,note\n1,checked\n", "notes"),
        ("a,a\n1,2\n", "two columns"),
        ("size (um),b\n1,2\n", "'size (um)'"),
        ("1,2\n3,4\n", "no header"),
        ("size,b\nNaN,NaN\n1,2\n", "line 2"),
        ("", "no header"),
        ("a\n1\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_unclear_files_name_the_cause(tmp_path, content, words):
    with pytest.raises(ModelError, match=r"cells\.csv") as error:
        read(tmp_path, content)
    assert words in str(error.value)


def test_parquet_and_pandas(tmp_path):
    frame = pd.DataFrame({"size": [0.5, 1.125], "P.amount": [1200, -3]}, index=[7, 3])
    assert read(tmp_path, frame.to_parquet(), "cells.parquet") == EXPECTED
    assert all(values.dtype == np.float64 for values in read_table(frame).values())
    with pytest.raises(ModelError, match="Column 'size', row 3"):
        read_table(frame.assign(size=pd.array([1, None], "Int64")))


def test_an_index_with_a_name_is_a_column(tmp_path):
    frame = pd.DataFrame(EXPECTED)
    for indexed in (frame.set_index("size"), frame.set_index(list(EXPECTED)), frame.set_index("size", drop=False)):
        assert read(tmp_path, indexed.to_parquet(), "cells.parquet") == EXPECTED
        assert {name: x.tolist() for name, x in read_table(indexed).items()} == EXPECTED
    assert read_table(frame.set_axis(pd.Index(["a", "b"], name="well"))).keys() == EXPECTED.keys()


def test_a_compressed_table(tmp_path):
    assert read(tmp_path, gzip.compress(pd.DataFrame(EXPECTED).to_csv().encode()), "cells.csv.gz") == EXPECTED


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return {name: values.tolist() for name, values in read_table(path).items()}


def test_workbooks(tmp_path):
    path, rows = (
        tmp_path / "cells.xlsx",
        [[None, "size", "P.amount"], [None, 0.5, "1 200"], [], [None, 1.125, "\N{MINUS SIGN}3"]],
    )
    assert workbook(path, notes=[["Measured by A. N."]], cells=[["Founders"], [], *rows]) == EXPECTED
    pd.DataFrame(EXPECTED).to_excel(path)
    assert read_table(path)["size"].tolist() == EXPECTED["size"]
    with pytest.raises(ModelError, match="'first', 'second'"):
        workbook(path, first=rows, second=rows)
    for gap in ([], ["=A2*2"]):  # a formula has no value until a spreadsheet has worked it out
        with pytest.raises(ModelError, match=r"Column 'size', row 3.*empty"):
            workbook(path, cells=[["size"], [1], gap, [3]])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a.parquet", "not a readable Parquet"),
        ("a.xlsx", "cannot be unpacked"),
        ("a.ods", "xlsx or CSV"),
        ("a.csv.gz", "damaged"),
    ],
)
def test_other_files(tmp_path, name, words):
    with pytest.raises(ModelError, match=words):
        read(tmp_path, "a\n1\n", name)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("P\n1\n2\n\nP,size\n3,4\n", "numbers from line 2 on, above the header in line 5"),
        ("1,2\n3,4\nmean,sd\n2,3\n", "numbers from line 1 on"),
        ("P,size\n-,um\n1,2\n", "no row of units"),
        ("P,size\nnM,\n1,2\n", "no row of units"),
    ],
)
def test_a_second_header(tmp_path, content, words):
    with pytest.raises(ModelError, match=words):
        read(tmp_path, content)
