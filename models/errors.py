"""Failures whose message is written for the user."""


class UntrainableError(Exception):
    """The surveys cannot give a model: too little data, one square, no usable cell."""


class NotHereError(Exception):
    """The window does not belong to the model's site."""


class CorruptModelError(Exception):
    """The stored bytes are not a model that this release can open."""
