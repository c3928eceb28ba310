"""The largest tables that a problem may have, read or generated."""

from hpcevo.core.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 1000
MAX_VALUES = 50_000_000
MAX_FILE_BYTES = 10**9
MAX_OPERATIONS = 10**9
"""In generating a table: the nodes of its formulas times their evaluations."""


def check_limit(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"more than the limit of {limit:,} {what}")


def check_size(rows: float, columns: int) -> None:
    """Raise InputError for a table past a limit. Call it before spending the memory."""
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(rows * columns, MAX_VALUES, "values (rows × columns)")
