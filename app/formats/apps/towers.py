"""The names of a cell's fields in the geolocate and geosubmit protocols. The API imports this, so no polars."""

LARGEST_GSM_ID = 65_535
TOWER_FIELDS = {
    "radio": "radioType",
    "mcc": "mobileCountryCode",
    "mnc": "mobileNetworkCode",
    "tac": "locationAreaCode",
    "eci": "cellId",
    "pci": "primaryScramblingCode",
    "earfcn": "arfcn",
    "serving": "serving",
    "signal": "signalStrength",  # RSRP from most clients, RSSI from NeoStumbler
    "asu": "asu",
    "ta": "timingAdvance",
}
