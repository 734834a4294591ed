import numpy as np
import pandas as pd
import pytest

import idtprob


@pytest.fixture(scope="session")
def table_of():
    """Makes a table from scores by item, case and criterion. The items are A, B and so on."""

    def table_of(scores, kinds=None):
        scores = np.atleast_3d(scores)
        items, cases, count = scores.shape
        frame = pd.DataFrame(scores.reshape(-1, count), columns=[f"x{at}" for at in range(count)])
        criteria = [
            f"{name}:{kind}" for name, kind in zip(frame, kinds or ["max"] * count, strict=True)
        ]
        frame["item"] = np.repeat([chr(ord("A") + at) for at in range(items)], cases)
        frame["case"] = np.tile(np.arange(cases), items)
        return idtprob.ResultsTable(frame, item="item", case="case", criteria=criteria)

    return table_of
