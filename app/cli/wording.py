"""The service's words, as a user of the command line needs them."""

import re

STAGES = {
    "scans": "reading the scans",
    "validation": "without held-out tracks",
    "report": "measuring on held-out tracks",
    "model": "on every track",
    "publish": "storing the model",
}

# A message of the API names its own fields and routes. Followed here, that advice would fail.
_PHRASES = {
    '`columns`, as in {"lat": "Y", "lon": "X", "pci": "Cell"}': "--column, as in --column lat=Y --column pci=Cell",
    "`columns`": "--column",
    "`timezone`": "--timezone",
    "`format`": "--format",
    "`site`": "--site",
    "`force=true`": "--force",
    "then POST /train": "then run `cellfix train`",
}
_FIELD = re.compile(r"\b(?:query|options)\.(name|site|format|timezone|confidence|square_m|epochs|seed):")


def for_command_line(message: str) -> str:
    for phrase, own in _PHRASES.items():
        message = message.replace(phrase, own)
    return _FIELD.sub(lambda match: f"--{match[1].replace('_', '-')}:", message)
