"""Files as people and spreadsheets save them give the clean file's graph, or an error with the row."""

import csv
import gzip
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnnexplainer.tables import limits
from gnnexplainer.tables.edge_list import read_edge_list
from gnnexplainer.tables.encoding import fit_encoding
from gnnexplainer.tables.files import Dialect
from gnnexplainer.tables.graphs import to_graph
from gnnexplainer.tables.source import Keys
from gnnexplainer.tables.table import clean

NODES = "id,city,age,fraud\n007,Köln,31.5,yes\nNA,Paris,-3,no\nZoë,NA,40,no\n7,Paris,1200,yes\n"
EDGES = "payer,payee\n007,NA\nNA,Zoë\n7,007\n"
X = [[1, 0, 0, 31.5], [0, 0, 1, -3], [0, 1, 0, 40], [0, 0, 1, 1200]]


def read(folder, nodes=NODES, edges=EDGES, keys=None, **dialect):
    for name, text in (("nodes.csv", nodes), ("edges.csv", edges)):
        if text is not None:
            (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    nodes_path = None if nodes is None else folder / "nodes.csv"
    return read_edge_list(folder / "edges.csv", nodes_path, Dialect(**dialect), keys or Keys())


def features(source):
    return to_graph(source, fit_encoding(source, "node", "fraud")).x.tolist()


def assert_clean(source):
    encoding = fit_encoding(source, "node", "fraud")
    assert source.node_ids.to_pylist() == ["007", "NA", "Zoë", "7"]
    assert source.ends.tolist() == [[0, 1, 3], [1, 2, 0]]
    assert encoding.feature_names == ["city=Köln", "city=NA", "city=Paris", "age"]
    assert encoding.labels(source).tolist() == [1, 0, 0, 1]
    assert features(source) == X


def lines(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal comma": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: "# An export of 2024\n" + text.replace(",", " "),
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n  \n,,,\n"),
    "title": lambda text: "Accounts of 2024\n\n" + text,
    "padded title": lambda text: "Accounts" + "," * text.split("\n")[0].count(",") + "\n" + text,
    "title with a comma over semicolons": lambda text: "Accounts, 2024\n" + text.replace(",", ";"),
    "Excel's hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "spaces around cells": lambda text: text.replace(",", " , "),
    "quotes": lines(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing separators": lines(lambda line: line + ","),
    "trailing separators below the header": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "separate accents": lambda text: text.replace("ö", "o\u0308").replace("ë", "e\u0308", 1),
    "typographic minus": lambda text: text.replace("-", "\u2212"),
    "pandas' row numbers": lambda text: pd.read_csv(io.StringIO(text), dtype=str, na_filter=False).to_csv(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_a_file_give_the_same_graph(tmp_path, spelling):
    assert_clean(read(tmp_path, SPELLINGS[spelling](NODES), SPELLINGS[spelling](EDGES)))


def test_edges_need_no_header(tmp_path, caplog):
    assert_clean(read(tmp_path, edges=EDGES.partition("\n")[2]))
    assert "no header" in caplog.text


@pytest.mark.parametrize("header", ["", "payer,payee\n", "source,target\n", "Payments, 2024\n\nFrom,To\n"])
def test_edges_alone_name_the_nodes(tmp_path, header):
    source = read(tmp_path, None, header + "b,a\na,c\n")
    assert source.node_ids.to_pylist() == ["a", "b", "c"]
    assert source.ends.tolist() == [[1, 0], [0, 2]]


def test_columns_without_a_header_are_numbered(tmp_path):
    source = read(tmp_path, NODES.partition("\n")[2], EDGES.partition("\n")[2], header=False)
    assert fit_encoding(source, "node", "4").feature_names == ["2=Köln", "2=NA", "2=Paris", "3"]
    assert len(source.nodes) == 4


def test_other_columns_can_be_the_keys(tmp_path):
    nodes = lines(lambda line: ",".join(np.roll(line.split(","), 1)))(NODES)
    edges = lines(lambda line: ",".join(line.split(",")[::-1]))(EDGES)
    assert_clean(read(tmp_path, nodes, edges, Keys(id="ID", ends=["payer", "payee"])))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_are_named_not_guessed(tmp_path, encoding):
    files = NODES.encode(encoding), EDGES.encode(encoding)
    with pytest.raises(ValueError, match=r"nodes\.csv is not utf-8 text.*--encoding"):
        read(tmp_path, *files)
    assert_clean(read(tmp_path, *files, encoding=encoding))


def test_compressed_text_and_parquet(tmp_path):
    (tmp_path / "edges.csv.gz").write_bytes(gzip.compress(EDGES.encode()))
    pd.read_csv(io.StringIO(NODES), dtype={"id": str}, na_filter=False).set_index("id").to_parquet(
        tmp_path / "nodes.parquet"
    )
    assert_clean(read_edge_list(tmp_path / "edges.csv.gz", tmp_path / "nodes.parquet", Dialect(), Keys()))


def test_parquet_keeps_its_types(tmp_path):
    nodes = {
        "id": [7.0, 8.0],
        "city": pd.Categorical(["b", "a"]),
        "active": [True, False],
        "joined": pd.to_datetime(["2024-01-02", "2024-01-03"]).date,
        "age": pd.array([3, None], "Int64"),
        "balance": [Decimal("1.5"), Decimal("2.25")],
        "fraud": pd.Categorical([1, 0]),
        "vector": [[1, 2], [3, 4]],
    }
    pd.DataFrame(nodes, index=[5, 3]).to_parquet(tmp_path / "n.parquet")
    pd.DataFrame({"a": [8], "b": [7]}).to_parquet(tmp_path / "e.parquet")
    source = read_edge_list(tmp_path / "e.parquet", tmp_path / "n.parquet", Dialect(), Keys())
    with pytest.raises(ValueError, match=r"column 'vector' holds list.*--ignore"):
        features(source)
    encoding = fit_encoding(source, "node", "fraud", ignore=["vector"])
    assert (source.ends.tolist(), encoding.labels(source).tolist()) == ([[1], [0]], [1, 0])
    assert encoding.feature_names[1:5] == ["city=b", "active=false", "active=true", "joined=2024-01-02"]
    assert to_graph(source, encoding, fill_missing=True).x[:, -2:].tolist() == [[3, 1.5], [3, 2.25]]


def test_ends_that_seem_to_be_elsewhere_are_pointed_out(tmp_path, caplog):
    read(tmp_path, None, "id,source,target\n1,2,3\n")
    assert "the ends are 'id' and 'source'. For 'source' and 'target', pass --ends" in caplog.text


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["1.200", "950", "12.000", "3"], ",", [1200, 950, 12000, 3]),
        (["1.200", "950", "12.000", "3"], ".", [1.2, 950, 12, 3]),
        (["1,200.5", "950", "1,200", "3"], ".", [1200.5, 950, 1200, 3]),
        (["1.200,5", "1 200,5", "1,200", "3"], ",", [1200.5, 1200.5, 1.2, 3]),
        (["1,200", "0,5", "1e2", "3"], None, [1.2, 0.5, 100, 3]),
        (["1.200", "950", "12.000", "3"], None, "row 2.*decimals or thousands.*--decimal"),
        (["1,200", "950", "12,000", "3"], None, "row 2.*'1,200'.*--decimal"),
        (["1,5", "2.5", "1", "3"], None, "row 3: '2.5'.*has a point"),
    ],
)
def test_decimal_marks_are_never_guessed(tmp_path, cells, decimal, expected):
    rows = zip(["007", "NA", "Zoë", "7"], cells, "abab", strict=True)
    source = read(tmp_path, "id;age;fraud\n" + "\n".join(map(";".join, rows)), decimal=decimal)
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            features(source)
    else:
        assert np.ravel(features(source)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES, "Title\n" + EDGES + "\n7,07\n", r"edges\.csv, row 7: '07' is not an id .*nodes\.csv"),
        (NODES, "007,nobody\nNA,7\n", r"edges\.csv, row 1: 'nobody' is not an id"),
        (NODES, EDGES + "7,\n", r"edges\.csv, row 5: an end of the edge is missing"),
        (NODES, "payer\n007\n", r"edges\.csv needs two columns"),
        (NODES + "  \nNA,Rome,1,no\n", EDGES, r"nodes\.csv, row 7: the id 'NA' .* repeats row 3"),
        (NODES + ",Rome,1,no\n", EDGES, r"nodes\.csv, row 6: the id .* is missing"),
        (NODES + "8,Rome,,no\n", EDGES, r"nodes\.csv, row 6: the value in column 'age' is missing"),
        (NODES + "8,Rome,#DIV/0!,no\n", EDGES, r"row 6: the value in column 'age' is missing"),
        (NODES + "8,,1,no\n", EDGES, r"row 6: the value in column 'city' is missing"),
        (NODES + "8,Rome,about 5,no\n", EDGES, r"row 6: 'about 5' in column 'age' is not a number"),
        (NODES + "8,Rome,1e99,no\n", EDGES, r"row 6: .* 'age' is infinite or too large"),
        (NODES + "8,Rome,1,Yes\n", EDGES, r"row 6: 'Yes' .* spellings of a class"),
        (NODES + "8,Rome,1,5,no\n", EDGES, r"row 6: 5 fields, but the table has 4"),
        (NODES + '8,Rome,1,"no\n9,Rome,2,no\n', EDGES, r"row 6: a quote is opened and never closed"),
        (NODES.replace("city", "age"), EDGES, r"row 1: 2 columns are named 'age'"),
        (NODES.replace("city", ""), EDGES, r"row 1: column 2 has values but no name"),
        (NODES.replace("fraud", "frauds"), EDGES, r"no column 'fraud'\. Did you mean 'frauds'"),
        ("id,age,fraud\n", EDGES, r"nodes\.csv has no rows"),
        ("", EDGES, r"nodes\.csv is empty"),
    ],
)
def test_mistakes_are_reported_with_file_and_row(tmp_path, nodes, edges, message):
    with pytest.raises(ValueError, match=message):
        features(read(tmp_path, nodes, edges))


def test_a_row_of_totals_is_pointed_out(tmp_path, caplog):
    read(tmp_path, NODES + "Total,,1268.5,\n")
    assert "row 6: this looks like a row of totals" in caplog.text


def test_a_file_beyond_the_memory_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: type("Memory", (), {"available": 100}))
    with pytest.raises(MemoryError, match=r"nodes\.csv needs about .* GB"):
        read(tmp_path)


IDS = st.text(st.sampled_from("0a1 ,;\t\"'é=#|\n.-"), min_size=1, max_size=5).map(clean).filter(bool)


@given(st.lists(IDS, min_size=2, max_size=8, unique=True), st.sampled_from(",;\t"), st.data())
def test_any_ids_survive_a_csv_writer(tmp_path, ids, separator, data):
    pairs = data.draw(st.lists(st.tuples(*[st.integers(0, len(ids) - 1)] * 2), min_size=1, max_size=8))

    def written(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=separator).writerows(rows)
        return text.getvalue()

    nodes = written([("id", "number"), *((name, i) for i, name in enumerate(ids))])
    source = read(tmp_path, nodes, written([("source", "target"), *((ids[u], ids[v]) for u, v in pairs)]))
    assert source.node_ids.to_pylist() == ids
    assert list(map(tuple, source.ends.T.tolist())) == pairs
