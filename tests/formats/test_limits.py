"""Damaged and oversized files get a clean refusal."""

import gzip
import io
import json
import os
import random
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats import containers, limits, reading, records
from app.formats.errors import TooLargeError, UnreadableError
from app.formats.tracks import to_tracks
from tests.formats.exports import EXPORTS, native_csv, rows_of, table, zipped
from tests.formats.test_modems import NORDIC, QUECTEL, heard
from tests.formats.test_tables import SAME, workbook

FUZZ_ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "150"))
JUNK = [b"", b"\0", b"\xff", b'"', b",", b";", b"\t", b"\n", b"\r", b"-", b"{", b"[]", b"{}", b"null", b"nan", b"inf"]
JUNK += [b"1e308", b"9" * 30, b"-1", b"0", b"true", "٣é".encode(), b"\\ud800", b" ", b":", b"."]


def mutated(content, rng):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = bytes(data[at : at + rng.choice([0, 1, 1, 3, 10, 80])])
        match rng.randrange(8):
            case 0:
                del data[at:]
            case 1:
                data[other:other] = piece
            case 2 if piece:
                data = data.replace(piece, rng.choice(JUNK))
            case _:
                data[at : at + len(piece)] = rng.choice(JUNK)
    return bytes(data)


def test_mutated_files_are_read_or_cleanly_refused(read):
    seeds = [export[0] for export in EXPORTS.values()] * 3 + list(SAME.values())
    outcomes = set()
    for round in range(FUZZ_ROUNDS):
        rng = random.Random(round)
        try:
            survey = read(mutated(rng.choice(seeds), rng), positions=round % 5 > 0)
        except (UnreadableError, TooLargeError):
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert len(to_tracks(survey.scans, survey.readings)) + sum(survey.flagged.values()) == len(survey.scans)
        assert survey.readings["pci"].is_between(0, 503).all()
        assert survey.scans["lat"].is_between(-90, 90).all()
    assert outcomes == {"read", "refused"}


def test_mutated_modem_replies_are_read_or_cleanly_refused():
    seeds = [f"{NORDIC},6300,0,-2,-1,12", f'+QENG: {QUECTEL}\n+QENG: "neighbourcell intra","LTE",1300,146,-15,-104,-79']
    for round in range(FUZZ_ROUNDS * 10):
        rng = random.Random(round)
        with suppress(UnreadableError):
            cells = heard(mutated(rng.choice(seeds), rng).decode(errors="replace"))
            assert all(-156 <= cell.get("rsrp", -90) <= -31 for cell in cells)


@pytest.mark.parametrize(
    "pack", [gzip.compress, lambda content: zipped({"a.csv": content[:600_000], "b.csv": content[:600_000]})]
)
def test_unpacking_stops_at_the_limit(read, monkeypatch, pack):
    monkeypatch.setattr(containers, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(TooLargeError, match="more than 1 MB"):
        read(pack(b"0" * 2**22))


@pytest.mark.parametrize(("module", "limit"), [(containers, "MAX_ZIP_ENTRIES"), (reading, "MAX_LOGS_IN_ZIP")])
def test_a_zip_holds_only_so_many_files(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    assert read(zipped(dict.fromkeys("ab", native_csv()))).tracks == 1
    with pytest.raises(TooLargeError, match="more than 2 "):
        read(zipped(dict.fromkeys("abc", native_csv())))


def test_a_file_holds_only_so_many_rows(read):
    with pytest.raises(TooLargeError, match="rows"):
        read(native_csv() + "\n" * limits.MAX_ROWS)


def test_short_rows_under_a_wide_header_count_as_full_ones(read):
    header = ",".join(f"{field}{slot}" for slot in range(99) for field in ("pci", "rsrp", "rsrq", "earfcn"))
    with pytest.raises(TooLargeError, match="values"):
        read(f"lat,lon,{header}\n" + "1\n" * 300_000)


def test_a_file_read_twice_or_in_batches_gives_the_same_scans(read, monkeypatch):
    content = gzip.compress(EXPORTS["cellular-z json"][0].encode())
    whole = read(content)
    monkeypatch.setattr(containers, "_ON_TRUST_BYTES", 10)
    monkeypatch.setattr(records, "_BATCH_BYTES", 10)
    assert (rows_of(read(content)), read(content).skipped_lines) == (rows_of(whole), whole.skipped_lines)


def test_a_scan_holds_only_so_many_cells(read):
    rows = [{"time": 5, "lat": 51.5, "lon": 7.4, "pci": pci} for pci in range(limits.MAX_CELLS_IN_SCAN + 1)]
    with pytest.raises(UnreadableError, match="more cells in one scan"):
        read(table("time,lat,lon,pci", rows))


def test_a_small_workbook_cannot_span_a_huge_sheet(read):
    book = zipfile.ZipFile(io.BytesIO(workbook()))
    with pytest.raises(TooLargeError, match="spans more than"):
        read(zipped({name: book.read(name).replace(b'<c r="A7"', b'<c r="XFD1048576"') for name in book.namelist()}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(native_csv().encode())[:-12], "damaged or cut short"),
        (zipped({"a.csv": native_csv()})[:-30], "damaged or cut short"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"x")))), "nested more than 3"),
        (zipped({"notes.txt": "Walked twice."}), "notes.txt: The file is neither"),
        (zipped({"a.csv": native_csv(), "b.csv": native_csv().replace(",-97,", ',"-97,')}), "b.csv: Line 4"),
        (random.Random(0).randbytes(5000), "not text"),
        (b'{"scans": ' + b"[" * 100_000, "nested more than 32"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_upload_is_refused_whole(read, content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(content)


@settings(derandomize=True, database=None, max_examples=60)
@given(st.text('[]{}"\\a', max_size=80), st.integers(0, 40))
def test_nesting_is_counted_outside_strings_only(text, depth):
    document = ("[" * depth + json.dumps(text) + "]" * depth).encode()
    if depth <= limits.MAX_JSON_DEPTH:
        limits.check_json(document)
    else:
        with pytest.raises(UnreadableError, match="nested"):
            limits.check_json(document)
