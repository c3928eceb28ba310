"""One section of the page."""

from dataclasses import dataclass, field

from hpcevo.report.folder import SavedFigure, SavedTable


@dataclass
class Section:
    title: str
    lead: str = ""
    """How to read it."""
    findings: list[str] = field(default_factory=list)
    figures: list[SavedFigure] = field(default_factory=list)
    tables: list[SavedTable] = field(default_factory=list)
    folded: bool = False
    """Whether its tables are closed at first."""
