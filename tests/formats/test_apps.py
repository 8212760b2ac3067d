import gzip
import io

import pytest

from app.formats import table as tables
from app.formats.errors import UnreadableError
from app.formats.native import write_csv
from tests.formats import exports
from tests.formats.exports import ECI, EXPORTS, G_NETTRACK_WIDE, expected, g_nettrack_rows, rows_of, table


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_walk_and_accounts_for_the_rest(read, name):
    content, format, fields, neighbours, skipped = EXPORTS[name]
    survey = read(content)
    assert (survey.format, survey.skipped, survey.tracks) == (format, skipped, 1)
    assert rows_of(survey, *fields) == expected(*fields, neighbours=neighbours)
    assert survey.skipped_lines.keys() == skipped.keys()
    if "rssi" not in fields:
        assert survey.readings["rssi"].count() == 0


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_comes_back_the_same_and_without_private_numbers(read, name):
    content = EXPORTS[name][0]
    survey, file = read(gzip.compress(content if isinstance(content, bytes) else content.encode())), io.BytesIO()
    write_csv(survey.scans, survey.readings, file)
    assert rows_of(read(file.getvalue())) == rows_of(survey)
    for private in ("490154203237518", "192.0.2.1"):
        assert private not in file.getvalue().decode() + str(survey.warnings)


def g_nettrack_line(**changes):
    return table(G_NETTRACK_WIDE, [g_nettrack_rows()[0] | changes, g_nettrack_rows()[1]], "\t")


def test_a_5g_line_gives_the_lte_anchors_own_level_once(read):
    anchor = {"SecondCell_RSRP": -77, "SecondCell_RSRQ": -9, "SecondCell_PSC": 452, "SecondCell_ARFCN": 1300}
    again = {"NTech1": "4G", "NCell1": 452, "NARFCN1": 1300, "NRxLev1": -77}
    survey = read(g_nettrack_line(NetworkTech="5G", Level=-87, **anchor, **again))
    assert rows_of(survey, "pci", "eci", "serving", "rsrp", "rsrq")[:2] == [
        (452, ECI, True, -77, -9),
        (0, None, False, -105, -14),
    ]


def test_the_nr_legs_level_is_never_taken_for_the_anchors(read):
    survey = read(g_nettrack_line(NetworkTech="5G", Level=-87))
    assert rows_of(survey, "eci", "rsrp", "rsrq")[0] == (ECI, None, None)


def test_a_standalone_5g_cell_is_not_read_as_lte(read):
    survey = read(g_nettrack_line(NetworkTech="5G", ARFCN=156510, PSC=77))
    assert 77 not in survey.readings["pci"]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        *(({"Level": level}, "no_service") for level in (-200, -251, -164, -24)),
        ({"NetworkTech": "--"}, "no_service"),
        ({"NetworkTech": "3G"}, "not_lte"),
        ({"Latitude": "--", "Longitude": "--"}, "no_position"),
        ({"Location": "N"}, "network_position"),
    ],
)
def test_a_g_nettrack_line_is_skipped_once_with_its_reason(read, changes, reason):
    survey = read(g_nettrack_line(**changes))
    assert (len(survey.scans), survey.skipped, survey.skipped_lines) == (1, {reason: 1}, {reason: [2]})


def test_a_log_read_in_parts_keeps_its_scans_and_line_numbers(read, monkeypatch):
    log = exports.g_nettrack() + g_nettrack_line(Level=-200)
    whole = read(log)
    monkeypatch.setattr(tables, "_PART_BYTES", 1)
    parts = read(log)
    assert rows_of(parts) == rows_of(whole)
    assert parts.skipped_lines == whole.skipped_lines == {"no_service": [7], "repeated": [8]}


def test_local_times_follow_the_timezone(read):
    assert "read as UTC" in read(exports.cellular_z()).warnings[0]
    survey = read(exports.cellular_z(), timezone="Asia/Shanghai")
    assert (survey.scans["time"][0], survey.warnings) == (exports.ms(exports.START) - 8 * 3_600_000, [])


def test_times_that_a_spreadsheet_rounded_away_leave_the_scans_in_order(read):
    text = exports.network_cell_info()
    for time, *_ in exports.walk():
        text = text.replace(str(exports.ms(time)), "1.77875E+12")
    survey = read(text)
    assert rows_of(survey, "time", "rsrp") == [(None, -98), (None, -97), (None, -96)]
    assert "rounded" in survey.warnings[0]


def test_a_list_of_cell_positions_is_refused(read):
    with pytest.raises(UnreadableError, match="not a survey"):
        read("radio,mcc,net,area,cell,unit,lon,lat,range,samples\nLTE,262,1,4711,13828122,452,7.4,51.5,1000,12\n")


def test_another_radios_file_is_refused_with_the_cause(read):
    with pytest.raises(UnreadableError, match="another radio type"):
        read(exports.network_survey().replace("earfcn", "narfcn"))


def test_a_named_format_must_fit(read):
    assert read(exports.cellmapper(), format="Cell_Mapper").format == "cellmapper"
    assert read(exports.native_csv(), format="csv").format == "native-csv"
    with pytest.raises(UnreadableError, match="not in the format cellmapper"):
        read(exports.native_csv(), format="cellmapper")
    with pytest.raises(UnreadableError, match=r"Unknown format 'nemo'.*g-nettrack"):
        read(exports.native_csv(), format="nemo")
