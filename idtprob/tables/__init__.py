"""Read a user's table from a file, as people and their programs save them."""

from idtprob.tables.reader import read_table
from idtprob.tables.results import read_results

__all__ = ["read_results", "read_table"]
