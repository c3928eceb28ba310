def label(table):
    """Python 3.11 and later versions write this f-string back differently."""
    return f"{table['name']:'>8}"
