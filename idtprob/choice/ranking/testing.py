"""Runs a ranking's permutation tests, and adds their p-values to its pairs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from idtprob.choice.ranking.comparisons import PairComparison
from idtprob.choice.ranking.pairs import Pair
from idtprob.choice.ranking.resamples import MarginQuery, Resampler, Resamples
from idtprob.choice.ranking.significance import (
    FrontTest,
    Outcome,
    Test,
    adjusted,
    by_query,
    contamination_survived,
    within,
)
from idtprob.choice.ranking.stopping import stopping_early

Rows = dict[tuple[int, int], Pair]
_Found = Iterator[tuple[PairComparison, Test, Outcome]]


def add_tests(
    rows: Rows, comparisons: Sequence[PairComparison], candidate: int | None, resampler: Resampler
) -> FrontTest | None:
    """Adds the p-values to ``rows``, and gives a candidate's test of lying in the front."""
    answers: list[MarginQuery] = []
    if resampler.settings.stop_early:
        found = _in_turn(comparisons, resampler)
    else:
        found = _all_at_once(comparisons, candidate, resampler, answers)
    for comparison, test, outcome in found:
        key = comparison.items[test.side], comparison.items[1 - test.side]
        rows[key] = replace(rows[key], **{test.name: outcome.p})  # type: ignore[arg-type]
        if test.name == "p" or candidate is not None:
            rows[key] = replace(
                rows[key], resamples=outcome.resamples, exhaustive=outcome.exhaustive
            )
    for key, holm, bonferroni in adjusted({key: pair.p for key, pair in rows.items()}):
        rows[key] = replace(rows[key], p_holm=holm, p_bonferroni=bonferroni)
    for key, holm, bonferroni in adjusted({key: pair.p_front for key, pair in rows.items()}):
        rows[key] = replace(rows[key], p_front_holm=holm, p_front_bonferroni=bonferroni)
    return None if candidate is None else _front_test(list(rows.values()), answers, resampler)


def _in_turn(comparisons: Sequence[PairComparison], resampler: Resampler) -> _Found:
    settings = resampler.settings
    tasks = ((comparison, settings) for comparison in comparisons)
    results = settings.workers.spread(stopping_early, tasks, len(comparisons), "Testing pairs")
    for (outcomes, solves), comparison in zip(results, comparisons, strict=True):
        resampler.solves += solves
        yield from ((comparison, *own) for own in outcomes.items())


def _all_at_once(
    comparisons: Sequence[PairComparison],
    candidate: int | None,
    resampler: Resampler,
    kept: list[MarginQuery],
) -> _Found:
    """A candidate's answers are ``kept``, for the contamination that its test survives."""
    plans = [Resamples.of(comparison, resampler.settings) for comparison in comparisons]
    asked = [
        (plan, *own)
        for comparison, plan in zip(comparisons, plans, strict=True)
        for own in by_query(comparison, plan, candidate)
    ]
    answers = resampler.answers([query for _, query, _ in asked], "Batches of resamples")
    for answer, (plan, _, tests) in zip(answers, asked, strict=True):
        for test in tests:
            p = plan.p_value(int(test.extreme(answer.comparison, answer.high).sum()))
            yield answer.comparison, test, Outcome(p, plan.count, plan.exhaustive)
        if candidate is not None:
            kept.append(answer)


def _front_test(
    pairs: Sequence[Pair], answers: Sequence[MarginQuery], resampler: Resampler
) -> FrontTest:
    alpha, p = resampler.settings.alpha, [pair.p_front or 1.0 for pair in pairs]
    in_front = within(max(p), alpha)
    level = alpha if in_front else alpha / len(p)
    rejected = [at for at, value in enumerate(p) if within(value, level)]
    survives = None
    if rejected:
        survives = contamination_survived([answers[at] for at in rejected], level, resampler)
    return FrontTest(pairs[0].a, max(p), in_front, tuple(pairs[at].b for at in rejected), survives)
