"""What Arrow's readers would let pass in silence."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from aegis_core import AegisError
from aegis_core.tables import read_table


@pytest.fixture
def read(tmp_path):
    def write_and_read(content):
        if isinstance(content, pa.Table):
            pq.write_table(content, path := tmp_path / "t.parquet")
        else:
            (path := tmp_path / "t.csv").write_text(content)
        return read_table(path).to_dict("list")

    return write_and_read


@pytest.mark.parametrize(
    "rows",
    [
        '1,benign\n2,"flood\n3,benign\n4,scan\n',
        '1,benign\n2,"flood\n3,benign',
        '1,benign\n2,"flood\n3,benign\n4,"scan\n5,benign\n',
        '1,benign\n2,"flood\n3,"benign"\n',
        '1,benign\n2,"flood\n"3",benign\n',
    ],
)
def test_a_quote_left_open_swallows_no_rows(read, rows):
    with pytest.raises(AegisError, match=r"""t\.csv: a quote is never closed.*2,"flood"""):
        read("bytes,label\n" + "0,benign\n" * 5 + rows)


def test_quoted_cells_keep_their_text(read):
    text = 'n,note\n1, "a, b"\n2,"x, ""y"" z"\n\n3,"two\nlines" \n4,5" disk\n5,""\n6,"a"b\n'
    notes = read(text)["note"]
    assert notes[:4] + notes[5:] == ["a, b", 'x, "y" z', "two\nlines", '5" disk', "ab"]


def test_parquet_columns_that_share_a_name_stay_apart(read):
    assert read(pa.table([[1, 2], [3, 4]], ["a", "a"])) == {"a": [1, 2], "a.1": [3, 4]}
    assert read(pa.table({"ip": [{"ttl": 1}, {"ttl": 2}], "ip.ttl": [5, 6]}))["ip.ttl"] == [5, 6]


def test_odd_parquet_types_are_read_or_named(read):
    assert len(read(pa.table({"day": pa.array([2**22, 2], pa.date32())}))["day"]) == 2
    with pytest.raises(AegisError, match=r"t\.parquet: 'packed' holds neither"):
        read(pa.table({"packed": [b"\xff\x00", b"a"]}))


def test_a_small_file_of_too_many_cells_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr("aegis_core.tables.reader._MOST_CELLS", 1000)
    with pytest.raises(AegisError, match="more than 1,000 cells"):
        read(pa.table({"a": pa.nulls(1001, pa.int8())}))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"0,0\n" * 501))
    with pytest.raises(AegisError, match="more than 1,000 cells"):
        read_table(tmp_path / "t.csv.gz")
