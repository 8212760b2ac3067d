"""Files as people and spreadsheets save them."""

import io
import re
import zipfile
from datetime import timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.formats.errors import UnreadableError
from app.formats.native import write_csv
from app.formats.times import Clock, to_milliseconds
from tests.formats.exports import START, iso, ms, native_csv, native_json, rows_of, table, walk

CLEAN = native_csv()
HEADER, BODY = CLEAN.split("\n", 1)


def with_times(spell):
    text = CLEAN
    for time, *_ in walk():
        text = text.replace(iso(time), f'"{spell(time) if callable(spell) else time.strftime(spell)}"')
    return text


def with_decimal_commas(text):
    return re.sub(r"(\d)\.(\d+)(?=[;\n])", r"\1,\2", text.replace(",", ";"))


def workbook(position="A1"):
    file = io.BytesIO()
    frame = pl.read_csv(CLEAN.encode(), try_parse_dates=True).with_columns(pl.col("time").dt.replace_time_zone(None))
    frame.write_excel(file, position=position)
    return file.getvalue()


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": with_decimal_commas(CLEAN),
    "spaces after commas": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": f"Messfahrt über die Brücke, Südseite\n{CLEAN}".encode("cp1252"),
    "gbk": f"校园测量记录\n{CLEAN}".encode("gbk"),
    "capitals and units": HEADER.upper().replace("RSRP", "RSRP (dBm)") + "\n" + BODY,
    "title and empty rows": f"sep=,\nCampus walk,,,\n\n{HEADER}\n\n,,,,,,,,,,,,\n{BODY}\n,,,,,,,,,,,,\n  \n",
    "a line of spaces": CLEAN + "   \n",
    "a second header": CLEAN.replace("\n1,", f"\n{HEADER.upper()}\n1,"),
    "an empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "identities as decimals": CLEAN.replace(",452,13828122,1,", ",452.0,13828122.0,1.0,").replace("\n1,", "\n1.0,"),
    "grouped digits": CLEAN.replace("13828122", '"13,828,122"').replace(",1300,", ',"1,300",'),
    "grouped by points": with_decimal_commas(CLEAN).replace("13828122", "13.828.122").replace(";1300;", ";1.300;"),
    "words for flags": CLEAN.replace("122,1,", "122,TRUE,").replace(",,0,", ",,no,"),
    "words for nothing": CLEAN.replace(",,,\n", ",N/A,NULL,-\n"),
    "minus signs and units": CLEAN.replace(",-71,", ",\N{MINUS SIGN}71 dBm,"),
    "a position on a scan's first row only": re.sub(r"51\.\d+,7\.41229,6300", ",,6300", CLEAN),
    "full-width digits": CLEAN.replace("452", "\uff14\uff15\uff12"),
    "grouped epoch": with_times(lambda time: f"{ms(time):,}"),
    "merged cells": re.sub(r"1,2026[^,]+,51\.\d+,7\.41229,6300", ",,,,6300", CLEAN),
    "other columns": HEADER + ",system,level\n" + BODY.replace("\n", ",Android,2\n"),
    "epoch seconds": with_times(lambda time: time.timestamp()),
    "epoch milliseconds": with_times(ms),
    "spreadsheet days": with_times(lambda time: time.timestamp() / 86400 + 25569),
    "day first": with_times("%d/%m/%Y %H:%M:%S"),
    "month first": with_times("%m/%d/%y %I:%M:%S %p"),
    "points": with_times("%d.%m.%Y, %H:%M:%S"),
    "month names": with_times("%A, %B %d, %Y %H:%M:%S GMT"),
    "an offset": with_times(lambda time: f"{time + timedelta(hours=5.5):%d-%b-%Y %H:%M:%S} +0530"),
    "basic iso": with_times("%Y%m%dT%H%M%SZ"),
    "xlsx": workbook(),
    "xlsx away from the corner": workbook("C4"),
    "json": native_json(),
    "json as a bare list": native_json()[len('{"scans": ') : -1],
    "json lines": native_json()[len('{"scans": [') : -2].replace(', {"track"', '\n{"track"'),
    "json with nan": native_json().replace('"rsrq": -14', '"rsrq": -14, "rssi": NaN'),
    "json in utf-16": native_json().encode("utf-16"),
}


@pytest.mark.parametrize("name", SAME)
def test_a_file_gives_the_same_scans_however_it_was_saved(read, name):
    survey = read(SAME[name])
    assert (rows_of(survey), survey.skipped) == (rows_of(read(CLEAN)), {})


REFUSED = {
    "": "is empty",
    "Dear team\nthe survey follows tomorrow": "neither a table nor JSON",
    HEADER: "a header and no rows",
    CLEAN.replace("lat,lon", "north,east"): "no column for lat, lon. Line 1 has: track, time, north",
    with_times("03/04/%Y %H:%M:%S"): "'03/04/2026 10:00:00' could have the day or the month first",
    with_times("%M:%S.0"): "Line 2: the time '00:00.0' is not a date",
    CLEAN.replace(",51.", ",51,"): "more fields than the header",
    CLEAN.replace(",51.", ",5100."): "not a latitude and a longitude",
    CLEAN.replace("13828122", "1.38281E+07"): r"Line 2: eci '1.38281E\+07' cannot be read",
    CLEAN.replace("13828122", "D3001A"): "Line 2: eci 'D3001A' cannot be read as a 28-bit cell id in decimal",
    CLEAN.replace(",-97,", ',"-97,'): "Line 4 has a quotation mark",
    native_json()[:-20]: "not valid JSON",
    '{"scans": []}': "list of scans is empty",
    '{"type": "FeatureCollection"}': "holds no scans",
    '{"scans": [{"cells": []}, {"cells": 3}]}': "Record 2 has the wrong shape",
}


@pytest.mark.parametrize(("text", "cause"), REFUSED.items(), ids=REFUSED.values())
def test_a_file_that_cannot_be_read_without_guessing_is_refused_with_the_cause(read, text, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(text)


@pytest.mark.parametrize(("order", "day"), [("dmy", "2026-04-03"), ("mdy", "2026-03-04")])
def test_the_user_settles_the_date_order(read, order, day):
    survey = read(with_times("03/04/%Y %H:%M:%S"), columns={"date_order": order})
    assert str(survey.scans["time"].cast(pl.Datetime("ms"))[0]) == f"{day} 10:00:00"


def test_the_hour_that_autumn_repeats_stays_in_order():
    local = pl.Series(["2026-10-25 02:59:59", "2026-10-25 02:00:00", "2026-10-25 03:00:00"])
    assert to_milliseconds(local, Clock("Europe/Berlin"), [])[0].diff().to_list() == [None, 1000, 3_600_000]


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(
    st.integers(0, 40 * 365 * 86400),
    st.sampled_from(["%Y-%m-%d %H:%M:%S", "%Y.%m.%d_%H.%M.%S", "%Y%m%d%H%M%S", "%d %b %Y %I:%M:%S %p", "%Y/%m/%d %X"]),
)
def test_any_moment_is_read_back(seconds, spelling):
    moment = START + timedelta(seconds=seconds)
    assert to_milliseconds(pl.Series([moment.strftime(spelling)]), Clock("UTC"), [])[0][0] == ms(moment)


def test_every_row_is_stored_or_counted_with_its_line(read):
    faults = [
        "1,2026-05-14T10:01:00Z,0,0,1300,452",
        "",
        "1,2026-05-14T10:01:01Z,95,7.4,1300,452",
        "1,2026-05-14T10:01:02Z,51.5,7.4,1300,",
        "1,2026-02-31T10:01:03Z,51.5,7.4,1300,452",
        BODY.splitlines()[0],
    ]
    survey = read(f"Campus\n{CLEAN}" + "\n".join(faults))
    lines = {
        "no_position": [9],
        "bad_position": [11],
        "no_cell_identity": [12],
        "unreadable_time": [13],
        "repeated": [14],
    }
    assert (len(survey.readings), survey.skipped_lines, survey.skipped) == (6, lines, dict.fromkeys(lines, 1))


@pytest.mark.parametrize(
    ("written", "channels"), [(("3.000", "1.300"), [3000, 1300]), (("50.000", "1300.000"), [50, 1300])]
)
def test_a_column_shows_whether_three_zeros_are_thousands(read, written, channels):
    survey = read("lat;lon;pci;earfcn\n" + "".join(f"51,5;7,4;7;{channel}\n" for channel in written))
    assert survey.readings["earfcn"].to_list() == channels


def test_a_stray_word_among_numbers_is_reported(read):
    survey = read(CLEAN.replace(",-97,", ",weak,"))
    assert survey.warnings == ["Line 4: rsrp 'weak' cannot be read as dBm. Ignored 1 such value."]


def test_columns_names_what_is_not_recognised(read):
    text = "Y;X;Zelle;Pegel;Nachbar;Nachbarpegel;rsrp\n51,5;7,4;452;-98;7;-110;junk\n"
    columns = {"lat": "Y", "lon": "x", "pci": "Zelle", "rsrp": "Pegel", "pci:1": "Nachbar", "rsrp:1": "Nachbarpegel"}
    assert rows_of(read(text, columns=columns), "lat", "pci", "rsrp") == [(51.5, 452, -98), (51.5, 7, -110)]
    with pytest.raises(UnreadableError, match="names 'Stufe', which is not in the header"):
        read(text, columns=columns | {"rsrq": "Stufe"})
    with pytest.raises(UnreadableError, match="cannot map 'Y'"):
        read(text, columns={"Y": "lat"})


@pytest.mark.parametrize("name", ["{}_{}", "{}{}", "neighbor_{1}_{0}", "nb{1}_{0}", "n_{}_{}", "Neighbour {} {}"])
def test_numbered_neighbours_go_by_many_names(read, name):
    slots = ",".join(name.format(field, slot) for slot in (1, 2) for field in ("pci", "rsrp"))
    survey = read(f"lat,lon,pci,rsrp,{slots}\n51.5,7.4,452,-90,7,-100,8,-110\n")
    assert rows_of(survey, "pci", "serving", "rsrp") == [(452, True, -90), (7, False, -100), (8, False, -110)]


def test_devices_in_one_table_stay_apart_without_their_imeis(read):
    rows = [
        {"imei": 490154203237510 + n % 2, "time": ms(START) + n, "lat": 51.5, "lon": 7.4, "pci": 7} for n in range(4)
    ]
    survey = read(table("imei,time,lat,lon,pci", rows))
    assert survey.scans["track"].to_list() == ["device 1", "device 1", "device 2", "device 2"]


IMEIS = ["490154203237518", "imei-490154203237518", "49-015420-323751-8", "4901542032375101"]
ADDRESSES = ["+49 151 0000000", "+1 (555) 010-0000", "192.0.2.1", "tracker 192.0.2.1:5683", "2001:db8::1"]


@pytest.mark.parametrize("private", IMEIS + ADDRESSES)
def test_a_track_is_never_named_by_a_private_number(read, private):
    assert read(CLEAN.replace("\n1,", f"\n{private},")).scans["track"].unique().to_list() == ["device 1"]


@pytest.mark.parametrize("name", ["20260504101500", "2026.05.04.10.15.00", "2026-05-04T10:15:00+02:00"])
def test_a_track_may_be_named_by_its_time(read, name):
    assert read(CLEAN.replace("\n1,", f"\n{name},")).scans["track"].unique().to_list() == [name]


def test_a_warning_quotes_no_private_number(read):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("490154203237518.csv", "lat,lon,pci,rsrp\n51.5,7.4,7,-90\n51.5,7.4,8,192.0.2.1\n")
    (warning,) = read(packed.getvalue()).warnings
    assert warning.startswith("***.csv: Line 3: rsrp '***' cannot be read")


def test_milliseconds_since_a_device_started_are_not_silently_seconds(read):
    def warnings(step):
        return read("time,lat,lon,pci\n" + "".join(f"{5000 + n * step},51.5,7.4,7\n" for n in range(4))).warnings

    assert warnings(1) == []
    assert "divide them by 1000" in warnings(1000)[0]


def test_a_clock_that_stands_still_leaves_the_scans_in_order(read):
    survey = read("time,lat,lon,pci\n" + "".join(f"1980-01-06T00:00:12Z,51.500{n},7.4,7\n" for n in range(3)))
    assert survey.scans.select("time", "lat").rows() == [(None, 51.5), (None, 51.5001), (None, 51.5002)]


def test_a_column_of_radio_types_and_a_bare_sector_are_known_by_their_values(read):
    survey = read("lat,lon,Type,Cell ID,pci\n51.5,7.4,LTE,26,452\n51.5,7.4,NR,3,77\n")
    assert (rows_of(survey, "pci", "eci"), survey.skipped) == ([(452, None)], {"not_lte": 1})


def test_a_log_without_positions_can_be_read_for_locating(read):
    survey = read("time,pci,rsrp\n1778752800,7,-90\n1778752800,8,-99\n1778752801,7,-91\n", positions=False)
    assert rows_of(survey, "scan", "lat", "pci") == [(0, None, 7), (0, None, 8), (1, None, 7)]


@pytest.mark.parametrize("track", ["=1+1", "+x", "-x", "@x", "'=x", 'Süd, "oben"'])
def test_a_tracks_name_stays_text_and_comes_back(read, track):
    survey, file = read(CLEAN), io.BytesIO()
    write_csv(survey.scans.with_columns(track=pl.lit(track)), survey.readings, file)
    assert file.getvalue().splitlines()[1][:1] not in b"=+-@"
    assert read(file.getvalue()).scans["track"].unique().to_list() == [track]
