"""The verb ``rank``."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from idtprob.choice.ranking import significance
from idtprob.choice.ranking.comparisons import (
    MOST_PERMUTATIONS,
    DeltaTooLarge,
    PairComparison,
    PairwiseDominance,
    RankSettings,
    cached_polytope,
    strict_order,
)
from idtprob.choice.ranking.friedman import check_friedman, friedman_tests
from idtprob.choice.ranking.leaderboard import Leaderboard
from idtprob.choice.ranking.pairs import Pair
from idtprob.choice.ranking.resamples import Resampler
from idtprob.choice.ranking.result import Ranking
from idtprob.choice.ranking.stopping import USUAL, chosen_count
from idtprob.choice.ranking.testing import Rows, add_tests
from idtprob.choice.ranking.verdicts import carrying_cases, flattered_by_failure
from idtprob.core import names, progress
from idtprob.core.arguments import between, checked_seed, instance_of, one_of, whole
from idtprob.core.errors import InputError
from idtprob.core.notices import Notice
from idtprob.core.results_table import ResultsTable
from idtprob.core.workers import Workers, workers
from idtprob.solvers.catalogue import registry

# Pairs times squared cases, times resamples, that take less time than starting workers does.
_LITTLE_WORK = 1_000_000
_MOST_IN_FULL = 100  # items whose every pair is compared unless only the front is asked for
_TIMED_SHARE = 0.04  # of the pairs, which are solved twice to foretell the time
_TIMED_SECONDS = 3.0
_LONG_SECONDS = 20.0
_Positions = tuple[int, int]


def rank(
    table: ResultsTable,
    *,
    delta: float | None = None,
    delta_fraction: float | None = None,
    scope: str = "pair",
    permutations: int | None = None,
    scheme: str = "paired",
    candidate: str | None = None,
    alpha: float = 0.05,
    adjust: str = "holm",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Any = None,
    solver: str | None = None,
    pairs: str | None = None,
    friedman: bool = False,
) -> Ranking:
    """Order items by generalized stochastic dominance on several criteria at once.

    One item dominates another if its mean utility over the cases is at least as high under every
    utility that the table's preference system allows (see ``models.results_system``), so no weights
    are chosen. The tests assume that cases are drawn independently. They are exact where two items
    are exchangeable, and otherwise approximate. The sources are Jansen's slides, *Decision Making
    under Complex Information*, and Jansen, Schollmeyer, Rodemann, Blocher and Augustin (2024).

    Args:
        delta: The least difference in utility by which each strict statement holds, 0 by default.
            A larger δ allows fewer utilities, and so more dominance.
        delta_fraction: Instead of ``delta``, this share of each system's largest δ.
        scope: "pair" for a preference system per pair of items, or "all" for one over all of them.
        permutations: Resamples per pair, or all there are if that is fewer. 0 skips the tests.
            By default 1,000 if that can reach the adjusted level. Otherwise as many as it takes,
            but each test stops once it cannot make an order significant (Besag and Clifford 1991).
        scheme: "paired" swaps two items' results within cases. "pooled" deals all of them out
            afresh, which ignores that they share the cases. "independent" does so for samples
            of any sizes that have no cases (Jansen and others 2023).
        candidate: Test only this item's pairs, by ``p_front``, and whether it lies in the front.
        alpha: The level of significance.
        adjust: "holm", "bonferroni" or "none": which p-values decide the significant orders.
        jobs: How many workers to use, which does not change the result. By default every core,
            unless the work is slight.
        scheduler: A Dask scheduler's address, or a ``distributed.Client``, in place of ``jobs``.
        solver: A solver of the method "ranking", in place of the automatic choice.
        pairs: "all", or "front" to compare only those that settle the front, without tests. By
            default all, unless there are over 100 items and no tests are asked for.
        friedman: Also give Friedman's and Nemenyi's tests of each criterion.

    Raises:
        InputError: δ is too large, or a preference system would be past the size limit.
    """
    instance_of(table, ResultsTable, "idtprob.ResultsTable(frame, ...)")
    chosen = None if candidate is None else table.position(candidate)
    wanted = _wanted_pairs(len(table.items), pairs, chosen, permutations)
    if friedman:
        check_friedman(table)
    if delta is not None and delta_fraction is not None:
        raise InputError("Give either δ or its fraction of the largest δ, not both.")
    if solver is not None:
        registry.named(solver, "ranking")
    fraction = 0 if delta_fraction is None else delta_fraction
    settings = RankSettings(
        delta=names.proportion(0 if delta is None else delta, "δ"),
        delta_fraction=names.proportion(fraction, "The fraction of the largest δ"),
        scope=one_of("scope", scope, ("pair", "all")),
        permutations=whole("permutations", permutations or 0, 0, MOST_PERMUTATIONS),
        scheme=_checked_scheme(scheme, table),
        alpha=between("alpha", alpha, 0, 0.5, 0.05),
        adjust=one_of("adjust", adjust, ("holm", "bonferroni", "none")),
        seed=checked_seed(seed, math.inf),
        solver=solver,
        registry=registry,
    )
    tests = (
        len(wanted) if chosen is not None else 1 if settings.adjust == "none" else 2 * len(wanted)
    )
    if permutations is None and wanted:
        count = chosen_count(settings.alpha / tests)
        settings = replace(
            settings, permutations=count, stop_early=count > USUAL and chosen is None
        )
    if jobs is None:
        cases = max(map(len, table.samples))
        work = (len(wanted) or len(table.items)) * cases**2 * (20 + settings.permutations)
        jobs = 1 if work < _LITTLE_WORK else -1
    untestable = []
    if settings.permutations:
        untestable = list(significance.too_few_resamples(table, wanted, tests, settings))
    # A candidate's own test needs no adjustment.
    if chosen is None or significance.fewest_resamples(settings.alpha) > settings.permutations:
        for notice in untestable:
            progress.announce(
                f"The {'orders' if chosen is None else 'front'} cannot be tested. {notice}"
            )
    try:
        with workers(jobs, scheduler) as pool:
            board, settings = Leaderboard.of(table), replace(settings, workers=pool)
            _foretell(board, wanted, chosen, settings)
            found = _ranked(board, wanted, chosen, settings, untestable)
    finally:
        cached_polytope.cache_clear()
    return replace(found, friedman=tuple(friedman_tests(board, alpha))) if friedman else found


def _wanted_pairs(
    items: int, pairs: str | None, candidate: int | None, permutations: int | None
) -> list[_Positions]:
    """Those to compare, whatever the front needs."""
    tested = candidate is not None or bool(permutations)
    if pairs is None:
        pairs = "all" if tested or items <= _MOST_IN_FULL else "front"
    if one_of("pairs", pairs, ("all", "front")) == "all":
        return [pair for pair in combinations(range(items), 2) if candidate in (None, *pair)]
    if tested:
        raise InputError(
            "--pairs front makes no tests, so leave out --permutations and --candidate."
        )
    return []


def _checked_scheme(scheme: str, table: ResultsTable) -> str:
    scheme = one_of("scheme", scheme, ("paired", "pooled", "independent"))
    if (scheme == "independent") == bool(table.cases):
        raise InputError(
            'Items that share cases take the scheme "paired" or "pooled", and a table without '
            'cases takes "independent". Change the scheme, or the table\'s case column.'
        )
    return scheme


def _foretell(
    board: Leaderboard, pairs: list[_Positions], candidate: int | None, settings: RankSettings
) -> None:
    """Before a long run, says how long it should take, from a few pairs at random."""
    count = int(_TIMED_SHARE * len(pairs))
    if not progress.is_shown() or count < 2 or settings.scope == "all":
        return
    alone, times = replace(settings, workers=Workers()), list[float]()
    for at in np.random.default_rng(0).permutation(len(pairs))[:count]:
        start = time.perf_counter()
        with progress.displayed(None), suppress(DeltaTooLarge):
            comparisons = PairwiseDominance(board.table, alone).compare([pairs[at]])
            if settings.permutations:
                rows = _rows(board, comparisons, candidate)
                add_tests(rows, comparisons, candidate, Resampler(alone))
        times.append(time.perf_counter() - start)
        if sum(times) > _TIMED_SECONDS and len(times) > 1:
            break
    pool = settings.workers
    seconds = (
        np.mean(times) * len(pairs) / (pool.jobs if pool.backend else effective_n_jobs(pool.jobs))
    )
    if seconds > _LONG_SECONDS:
        progress.announce(
            f"These {len(pairs):,} pairs should take {progress.duration(seconds)}. For the "
            "leaderboard and the front alone, --pairs front is much quicker."
        )


def _ranked(
    board: Leaderboard,
    pairs: list[_Positions],
    candidate: int | None,
    settings: RankSettings,
    untestable: Sequence[Notice],
) -> Ranking:
    table = board.table
    dominance, resampler = PairwiseDominance(table, settings), Resampler(settings)
    comparisons, warnings = dominance.compare(pairs), list(table.warnings)
    try:
        leading, further = dominance.front(comparisons, board.best_first.tolist())
        front, comparisons = tuple(table.items[at] for at in leading), comparisons or further
    except DeltaTooLarge as error:
        if not pairs:
            raise
        front = None
        sentence = f"The front is not known, since it depends on other pairs. {error}"
        warnings.append(Notice("front-unknown", sentence))

    rows, front_test = _rows(board, comparisons, candidate), None
    if settings.permutations:
        front_test = add_tests(rows, comparisons, candidate, resampler)
        if front_test is None or not front_test.in_front:
            warnings += untestable
        warnings += significance.skewed_differences(table, pairs)
        warnings += significance.unequal_spreads(table, pairs)
    warnings += flattered_by_failure(table, strict_order(comparisons))
    if candidate is None and pairs:
        warnings += intransitive([(p.a, p.b) for p in rows.values() if p.dominates])
    solvers = {*resampler.solves, *(comparison.solver for comparison in comparisons)}
    return Ranking(
        pairs=tuple(rows[key] for key in sorted(rows)),
        front=front,
        order=tuple((table.items[a], table.items[b]) for a, b in strict_order(comparisons)),
        front_test=front_test,
        warnings=tuple(warnings),
        diagnostics={"solvers": sorted(solvers), "resamples_solved": resampler.solves.total()},
        table=table,
        _settings=replace(settings, workers=Workers()),
        _comparisons={comparison.items: comparison for comparison in comparisons},
        _board=board,
        _only_front=not pairs,
    )


def _rows(board: Leaderboard, comparisons: Sequence[PairComparison], candidate: int | None) -> Rows:
    return {
        (comparison.items[side], comparison.items[1 - side]): _in_sample(board, comparison, side)
        for comparison in comparisons
        for side in (0, 1)
        if candidate in (None, comparison.items[side])
    }


def _in_sample(board: Leaderboard, comparison: PairComparison, side: int) -> Pair:
    table, (a, b) = board.table, (comparison.items[at] for at in (side, 1 - side))
    largest = comparison.limit.max_delta if math.isfinite(comparison.limit.max_delta) else None
    carried_by = None
    if table.cases and comparison.strictly_dominates(side):
        own, other = comparison.utilities(side)
        carried_by = tuple(table.cases[at] for at in carrying_cases(own - other))
    return Pair(
        table.items[a],
        table.items[b],
        comparison.delta,
        largest,
        float(comparison.margins[side]),
        comparison.dominates(side),
        carried_by=carried_by,
        **board.record(a, b),
    )


def intransitive(dominates: Sequence[tuple[str, str]]) -> Iterator[Notice]:
    """One preference system is transitive, but one for each pair need not be."""
    below: dict[str, dict[str, None]] = {}
    for a, b in dominates:
        below.setdefault(a, {})[b] = None
    for a, b in dominates:
        for c in below.get(b, {}):
            if c != a and c not in below[a]:
                yield Notice(
                    "intransitive-order",
                    f"The order is not transitive: {a} dominates {b}, and {b} dominates {c}, but "
                    f"{a} does not dominate {c}, whatever a diagram suggests. Each pair has its "
                    "own preference system; --scope all (scope='all' in Python) uses one for all.",
                )
                return
