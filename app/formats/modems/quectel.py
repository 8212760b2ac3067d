def read(lines):
    raise ValueError
