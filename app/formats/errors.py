"""Refusals. Each message is for the user: it names the cause, where it is, and what to do."""


class UnreadableError(Exception):
    """The input holds no usable scan, or cannot be read without guessing."""


class UnrecognisedError(UnreadableError):
    """The file is not a survey at all. In a zip, such a file is passed over."""


class NoScansError(UnrecognisedError):
    """The file is well formed, and holds no LTE scan that can be used."""


class TooLargeError(Exception):
    """The input is past one of the limits."""
