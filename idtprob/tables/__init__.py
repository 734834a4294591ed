"""Read a user's table from a file, as people and their programs save them."""

from idtprob.tables.reader import read_results, read_table

__all__ = ["read_results", "read_table"]
