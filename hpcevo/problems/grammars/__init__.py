"""BNF grammars of formulas: read, proved to derive only formulas, and turned into tables for a kernel."""
