"""Files and request bodies in, scans out."""
