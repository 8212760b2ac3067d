"""Answering windows from the models in memory."""
