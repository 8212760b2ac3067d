"""Surveys: files in, scans stored once each, files out."""
