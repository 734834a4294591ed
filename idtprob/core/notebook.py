"""How results display in a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 60


def notebook_html(*parts: str | pd.DataFrame, warnings: Iterable[str] = (), digits: int = 4) -> str:
    """Sentences and tables in order, then the warnings. An index without a name is left out."""
    body = "".join(
        f"<p>{escape(part)}</p>"
        if isinstance(part, str)
        else part.to_html(
            index=any(part.index.names), float_format=f"{{:.{digits}g}}".format, max_rows=_MOST_ROWS
        )
        for part in (*parts, *(f"Warning: {each}" for each in warnings))
    )
    # The classes keep a notebook from reading $ in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
