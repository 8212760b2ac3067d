import numpy as np

from models.cells import UNKNOWN
from models.image import MAX_SCANS, ROLE, RSRP_PLANE, draw
from models.survey import Survey
from tests.science.made import joined, track, window


def serving(pci, eci, **more):
    return {"pci": pci, "eci": eci, "serving": 1, "rsrp": -80, **more}


def neighbour(pci, **more):
    return {"pci": pci, "rsrp": -100, **more}


def table_of(*tracks):
    return Survey.of(joined(*tracks), 15.0).table


def cells_of(table, *scan):
    match = draw(table, window(scan))[1]
    return match.cell[match.identity_of_reading].tolist()


def test_a_cell_is_one_cell_under_its_eci_its_pci_and_its_channel():
    table = table_of(
        track([[serving(7, 900, earfcn=1300)], [neighbour(7, earfcn=1300)], [neighbour(7)], [{"eci": 900}]])
    )
    assert table.pci.tolist() == [7]
    assert cells_of(table, {"eci": 900}) == cells_of(table, neighbour(7)) == [0]
    assert cells_of(table, neighbour(7, earfcn=6300)) == [UNKNOWN]


def test_one_pci_on_two_channels_is_two_cells():
    table = table_of(track([[serving(7, 900, earfcn=1300), neighbour(7, earfcn=6300)]] * 3))
    assert table.earfcn[cells_of(table, neighbour(7, earfcn=6300), neighbour(7, earfcn=1300))].tolist() == [6300, 1300]


def test_namesakes_far_apart_are_told_apart_by_the_cells_heard_with_them():
    west, east = [[serving(1, 100), neighbour(7)]] * 9, [[serving(2, 200), neighbour(7)]] * 3
    table = table_of(track(west), track(east, label=1, east_m=6000))
    in_west, in_east = cells_of(table, serving(1, 100), neighbour(7))[1], cells_of(table, neighbour(2), neighbour(7))[1]

    assert table.pci.tolist() == [1, 2, 7, 7]
    assert table.area[in_west, 0] < table.area[in_east, 0] - 5000
    assert cells_of(table, serving(2, 200), neighbour(1))[1] == UNKNOWN


def test_a_cell_that_served_in_two_areas_under_one_eci_is_one_cell():
    table = table_of(track([[serving(7, 900)]] * 9), track([[serving(7, 900)]] * 3, label=1, east_m=3000))
    assert table.pci.tolist() == [7]


def test_a_new_eci_picks_the_namesake_beside_its_mast():
    west, east = [[serving(1, 0x101), neighbour(7)]] * 9, [[serving(2, 0x201), neighbour(7)]] * 3
    table = table_of(track(west), track(east, label=1, east_m=6000))
    for mast, other in ((0x100, serving(1, 0x101)), (0x200, serving(2, 0x201))):
        assert cells_of(table, serving(7, mast + 2)) == cells_of(table, other, neighbour(7))[1:]


def test_in_a_handover_the_pci_names_the_cell_and_the_eci_keeps_its_majority():
    table = table_of(track([[serving(1, 100)]] * 5 + [[serving(1, 200)]] + [[serving(2, 200)]] * 5))
    assert table.pci[table.cell_of_eci].tolist() == [1, 2]
    assert table.pci[cells_of(table, serving(1, 200))].tolist() == [1]


def test_two_operators_on_one_road_keep_a_shared_pci_apart():
    ours = [[serving(1, 100), neighbour(2), neighbour(3), neighbour(264)]] * 40
    theirs = [[serving(11, 200), neighbour(12), neighbour(13), neighbour(264)]] * 40
    table = table_of(track(ours), track(theirs, label=1), track(ours, label=2))
    first, second = cells_of(table, *ours[0]), cells_of(table, *theirs[0])

    assert first[-1] != second[-1]
    assert len(set(table.operator[first])) == len(set(table.operator[second])) == 1


def test_an_image_holds_only_recent_scans_and_known_cells():
    table = table_of(track([[serving(5, 100), neighbour(3)]] * 3))
    image, _ = draw(table, window([neighbour(3)], [serving(5, 100), neighbour(5), neighbour(99)], time_s=[10, 12.5]))
    assert table.pci[image.cells].tolist() == [3, 5]
    assert image.age_s.tolist() == [2.5, 0]
    np.testing.assert_equal(image.pixels[:, :, ROLE], [[0, np.nan], [np.nan, 1]])
    np.testing.assert_equal(image.pixels[:, :, RSRP_PLANE], [[-100, np.nan], [np.nan, -80]])

    assert len(draw(table, window(*[[neighbour(3)]] * 600))[0].age_s) == MAX_SCANS
    assert draw(table, window(*[[neighbour(3)]] * 3, time_s=[0, 500, 510]))[0].age_s.tolist() == [10, 0]
    assert draw(table, window(*[[neighbour(3)]] * 3, time_s=[np.nan] * 3))[0].age_s.tolist() == [2, 1, 0]
