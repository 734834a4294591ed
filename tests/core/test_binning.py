import numpy as np
import pytest

from idtprob.core.binning import bin_edges, bin_of, ordered_sample


@pytest.mark.parametrize("power", [1, 30])
def test_the_lookup_table_agrees_with_a_binary_search(power):
    values = np.random.default_rng(0).random(50_000) ** power
    edges = bin_edges(ordered_sample(values), 200)
    values = np.concatenate([values, edges, np.nextafter(edges, 1), np.nextafter(edges, 0)])
    np.testing.assert_array_equal(bin_of(values, edges), np.searchsorted(edges, values))


@pytest.mark.parametrize("rows", [1, 50, 15_000])
def test_a_weight_counts_as_repeated_rows(rows):
    rng = np.random.default_rng(0)
    values, weight = rng.random(rows), rng.integers(1, 9, rows)
    np.testing.assert_array_equal(
        ordered_sample(values, weight.astype(float)), ordered_sample(values.repeat(weight))
    )


def test_small_weights_lose_no_rows():
    values = np.arange(30.0)
    np.testing.assert_array_equal(ordered_sample(values, np.full(30, 1 / 700)), values)
