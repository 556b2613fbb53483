import bz2
import gzip
import lzma
import struct
import tracemalloc

import numpy as np
import pytest
from formats_support import (
    FIRST_CELL_LINE,
    TEST3,
    damaged_copies,
    read_bytes_as_cel,
    shared_test3,
    text_cel,
)
from hypothesis import given
from hypothesis import strategies as st
from support import r, shared

from unanimity.affymetrix.formats import ArrayFile, CelHeader, find_arrays, read_cel, read_header
from unanimity.affymetrix.formats import cel as cel_module
from unanimity.errors import InputError

FORMATS = ["text/Test3-1-121502.CEL", "masked/test.v4.CEL", "calvin/Test3-1-121502.CEL"]


def test_every_sample_file_equals_affy():
    folders = [shared_test3(kind) for kind in ("text", "masked", "calvin")]
    folders.append(shared("data/formats/affymetrix/hu6800"))
    arrays = [array for folder in folders for array in find_arrays(folder)]
    arrays += find_arrays(shared("data/arrays/hgu133a/GSM23372.CEL.gz"))
    arrays += find_arrays(shared("data/arrays/hgu95av2/late/GSM317651.CEL.gz"))
    files = ", ".join(f"'{array.path}'" for array in arrays)
    expected = r(
        f"""do.call(rbind, lapply(c({files}), function(file) {{
            batch <- read.affybatch(filenames = file); x <- exprs(batch)[, 1]
            cell <- unique(c(seq(1, length(x), by = 1 + length(x) %/% 5000), length(x)))
            data.frame(file, chip = cdfName(batch), rows = batch@nrow, cell = cell - 1,
                       mean = x[cell], total = sum(x), row.names = NULL)
        }}))""",
        packages=["affy"],
    )
    assert len(arrays) == 9
    for array in arrays:
        cel, theirs = read_cel(array), expected[expected["file"] == str(array.path)]
        chip, rows, total = theirs[["chip", "rows", "total"]].iloc[0]
        assert cel.header == read_header(array) == CelHeader(chip, rows, rows)
        np.testing.assert_allclose(cel.intensity[theirs["cell"]], theirs["mean"], rtol=1e-14)
        assert cel.intensity.sum() == pytest.approx(total, rel=1e-12)


@pytest.mark.parametrize(
    ("text", "binary"),
    [
        ("text/Test3-1-121502.CEL", "calvin/Test3-1-121502.CEL"),
        ("text/Test3-2-121502.CEL", "calvin/Test3-2-121502.CEL"),
        ("masked/test.v3.CEL", "masked/test.v4.CEL"),
    ],
)
def test_formats_agree_to_float32(text, binary):
    one, other = (read_cel(find_arrays(shared_test3(name))[0]) for name in (text, binary))
    assert one.header == other.header == TEST3
    np.testing.assert_array_equal(one.intensity.astype(np.float32), other.intensity)


def _two_members(content):
    return gzip.compress(content[:-9]) + gzip.compress(content[-9:])


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        _two_members,
        lambda content: gzip.compress(content) + bytes(512),
        lambda content: content.replace(b"\r\n", b"\n"),
        lambda content: content.replace(b"\r\n", b"\r\r\n"),
        lambda content: b"\xef\xbb\xbf" + content,
        lambda content: content.replace(b"\t9.5\t", b"  9.5 "),
        lambda content: content[: content.index(b"\r\n\r\n[MASKS]")],
    ],
)
def test_other_ways_of_saving_give_the_same_array(save, tmp_path):
    cel = read_bytes_as_cel(save(text_cel()), tmp_path)
    assert cel.header == CelHeader("Tiny", 3, 4)
    assert cel.intensity.tolist() == list(range(100, 112))


NUMBERS = st.one_of(
    st.from_regex(r"[0-9]{1,8}(\.[0-9]{0,18})?", fullmatch=True),
    st.floats(1e-8, 1e9).map(repr),
    st.floats(1, 65535).map("{:.3e}".format),
).filter(lambda text: float(text) > 0)


@given(st.lists(NUMBERS, min_size=12, max_size=12, unique_by=float), st.permutations(range(12)))
def test_text_is_rounded_correctly_in_any_order_of_lines(tmp_path_factory, means, order):
    lines = text_cel(means).split(b"\n")
    first = FIRST_CELL_LINE - 1
    lines[first : first + 12] = [lines[first + n] for n in order]
    cel = read_bytes_as_cel(b"\n".join(lines), tmp_path_factory.getbasetemp())
    assert cel.intensity.tolist() == [float(text) for text in means]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        (b"1\t1\t10x5\t9.5\t16", "is damaged"),
        (b"1\t1\t10.5.1\t9.5\t16", "is damaged"),
        (b"1\t1\t105\t9.5", "is damaged"),
        (b"1\t1\t105\t9.5\t16\t3", "is damaged"),
        (b"1\t1\t\t9.5\t16", "is damaged"),
        (b"1\t1\tnan\t9.5\t16", "is damaged"),
        (b"1\t1\t105\t9\xff5\t16", "is damaged"),
        (b"18446744073709551617\t1\t105\t9.5\t16", "is damaged"),
        (b"5\t0\t105\t9.5\t16", "has the cell .5, 0., which is off the chip"),
        (b"1\t3\t105\t9.5\t16", "has the cell .1, 3., which is off the chip"),
        (b"0\t1\t105\t9.5\t16", "repeats the cell"),
        (b"", "is blank, with 7 of the cells still due"),
    ],
)
def test_a_bad_line_is_named(line, fault, tmp_path):
    lines = text_cel().split(b"\n")
    lines[FIRST_CELL_LINE + 4] = line
    with pytest.raises(InputError, match=f"GSM1.CEL: line {FIRST_CELL_LINE + 5} {fault}"):
        read_bytes_as_cel(b"\n".join(lines), tmp_path)


def test_the_real_damaged_array_is_refused_with_its_line_and_the_remedy():
    (array,) = find_arrays(shared("data/formats/damaged"))
    with pytest.raises(InputError, match=r'\.CEL\.gz: line 247,656 .*exclude = \["GSM317650"\]'):
        read_cel(array)


@pytest.mark.parametrize(
    ("means", "fault"),
    [
        ([-1, *range(1, 12)], r"cell \(0, 0\) has the impossible intensity -1"),
        ([*range(1, 12), "1e999"], r"cell \(3, 2\) has the impossible intensity inf"),
        ([7] * 12, "same intensity"),
        ([*range(1, 7), *[0] * 6], "6 of its 12 cells have no intensity"),
    ],
)
def test_impossible_intensities_are_refused(means, fault, tmp_path):
    with pytest.raises(InputError, match=fault):
        read_bytes_as_cel(text_cel(means), tmp_path)


@pytest.mark.parametrize("name", FORMATS)
def test_a_truncated_file_is_refused(name, tmp_path):
    content = shared_test3(name).read_bytes()
    for cut in (content[:50_000], gzip.compress(content)[:20_000], gzip.compress(content)[:-3]):
        with pytest.raises(InputError, match="cut short"):
            read_bytes_as_cel(cut, tmp_path)


def test_a_wrong_checksum_is_refused(tmp_path):
    stored = gzip.compress(text_cel(), 0).replace(b"105", b"905")
    with pytest.raises(InputError, match="compressed data is damaged"):
        read_bytes_as_cel(stored, tmp_path)


def _binary_start(first, second, text=b""):
    return struct.pack("<6i", 64, 4, first, second, first * second, len(text)) + text + bytes(24)


def test_the_text_header_settles_the_sides_of_a_binary_file(tmp_path):
    cells = b"".join(struct.pack("<ffh", 1 + n, 0, 16) for n in range(12))
    for sides in ((3, 4), (4, 3)):
        cel = read_bytes_as_cel(_binary_start(*sides, b"Cols=4\nRows=3\n") + cells, tmp_path)
        assert cel.header == CelHeader(None, 3, 4)


def test_claimed_sizes_are_checked_before_allocating(tmp_path):
    read_bytes_as_cel(text_cel(), tmp_path)
    tracemalloc.start()
    for content in (text_cel(rows=3000, columns=3000), _binary_start(3000, 3000)):
        with pytest.raises(InputError, match="cut short"):
            read_bytes_as_cel(content, tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
    with pytest.raises(InputError, match="a side must be from 1 to 3,000"):
        read_bytes_as_cel(_binary_start(40_000, 40_000), tmp_path)


@pytest.mark.parametrize("compress", [gzip.compress, _two_members, bz2.compress, lzma.compress])
def test_decompression_stops_at_the_limit(compress, tmp_path, monkeypatch):
    monkeypatch.setattr(cel_module, "MAX_CEL_BYTES", 2**20)
    with pytest.raises(InputError, match="limit of 1 MiB"):
        read_bytes_as_cel(compress(text_cel() + bytes(2**21)), tmp_path)


@pytest.mark.parametrize("name", [*FORMATS, "gzip"])
def test_fuzzing_gives_only_clean_errors(name, tmp_path):
    content = gzip.compress(text_cel()) if name == "gzip" else shared_test3(name).read_bytes()
    array, refused = ArrayFile("a", tmp_path / "a.CEL"), 0
    for copy in damaged_copies(content, 400):
        array.path.write_bytes(copy)
        try:
            header, cel = read_header(array), read_cel(array)
        except InputError:
            refused += 1
        else:
            assert cel.intensity.shape == (header.rows * header.columns,)
            assert np.isfinite(cel.intensity).all()
    assert refused > 100
