"""The symbols of tree.pxd, for Python."""


def argument_count(Symbol symbol):
    """The number of a symbol's arguments."""
    return arity(symbol)
