"""Tables: from a file in any format to named columns, and from their cells to typed values."""

from hyperloom.io.tables.table import Table, as_table, listed, read_table

__all__ = ["Table", "as_table", "listed", "read_table"]
