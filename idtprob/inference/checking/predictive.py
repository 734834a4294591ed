"""A model's predictive distribution at many draws of its sites, and the checks made with it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from idtprob.core import columns as checked
from idtprob.core import times
from idtprob.core.arguments import checked_seed, instance_of
from idtprob.core.arrays import Floats, Integers
from idtprob.core.binning import bin_edges, bin_of, ordered_sample
from idtprob.core.errors import InputError
from idtprob.core.estimate import Estimate
from idtprob.core.log import DecisionLog, require_two_actions
from idtprob.core.observations import middle_of
from idtprob.core.progress import track
from idtprob.core.wording import between
from idtprob.inference.checking.lags import Lags
from idtprob.inference.fitting.fit import check_arguments
from idtprob.inference.fitting.fitted import Fitted
from idtprob.inference.fitting.risks import risks_for
from idtprob.inference.fitting.task import Settings, Task
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.deciders.isolation import isolated
from idtprob.models.inference.deciders.maker import NO_DECISIONS_YET, DecisionMaker
from idtprob.models.inference.memory.closed_loop import settled
from idtprob.solvers.inference.problem import FitProblem
from idtprob.solvers.probing.execution import Supply, batched, row_log_likelihood
from idtprob.solvers.probing.traits import Traits

_ENTRIES_AT_ONCE = 2**22
_REPLICATES = 1000
_REPLICATES_IN_ORDER = 250  # each takes several runs of a model with a memory
_BANDS = 10


def fitted_behind(estimate: Any) -> Fitted:
    """The posterior behind an estimate, or an error that says why there is none."""
    fitted = instance_of(estimate, Estimate, "idtprob.fit")._fitted
    if fitted is None:
        why = estimate.reason if estimate.method == "bayes" else "Fit with method='bayes'."
        if estimate.thresholds and (alone := estimate.diagnostics.get("fitted_alone_because")):
            why = f"Its thresholds were fitted alone, since {alone}. Pass one of them."
        if estimate.decider is not None:
            why = "Pass the whole estimate, not one decider's."
        raise InputError(f"This estimate has no posterior. {why}")
    if not fitted.has_every_site:
        raise InputError(
            f"The solver {estimate.solver!r} returned draws of only some sites. "
            f"This needs all of: {', '.join(fitted.problem.traits.latent)}."
        )
    return fitted


def require_whole_memory(problem: FitProblem) -> None:
    """One threshold's yes or no is not all that a decider among ordered actions remembers."""
    if problem.traits.history.recalls_decisions and problem.log._graded is not None:
        raise InputError(
            "The model remembers which of the ordered actions was taken, which one threshold does "
            "not say. Pass the whole estimate; that needs thresholds that were fitted together."
        )


@dataclass(frozen=True)
class Predictor:
    """A model's decision probabilities at each draw. Sites without draws come from their priors.

    So do latents that each decision draws anew, whose fitted values would give the decision away.
    """

    traits: Traits
    draws: Mapping[str, Tensor]
    count: int

    @classmethod
    def of(cls, traits: Traits, draws: Mapping[str, Floats], most: int | None = None) -> Predictor:
        """At these draws, thinned evenly to ``most``."""
        step = 1 if most is None else -(-len(draws["c"]) // most)
        per_row = {site.name for site in traits.continuous if site.per_row}
        shared = [name for name in traits.latent if name not in per_row]
        kept = {name: torch.as_tensor(draws[name][::step].copy()) for name in shared}
        return cls(traits, kept, len(draws["c"][::step]))

    def log_probability(self, cases: Cases, *, decision_only: bool = True) -> Floats:
        """Of each row's own decision, or of all that it observes, shaped (draws, rows)."""
        assert cases._action is not None
        return np.concatenate(list(self._in_batches(cases, cases._action, decision_only)))

    def chances(self, cases: Cases) -> Iterator[Floats]:
        """Of deciding 1, in batches of draws."""
        batches = self._in_batches(cases, cases._each_action()[-1], decision_only=True)
        return (np.exp(batch).clip(0, 1) for batch in batches)

    def each_draw(self) -> Iterator[dict[str, Tensor]]:
        return ({name: own[at] for name, own in self.draws.items()} for at in range(self.count))

    @staticmethod
    def supply(values: Mapping[str, Tensor]) -> Supply:
        """These values. Any other is drawn when it is first asked for, and then kept."""
        drawn = dict(values)

        def supply(name: str, prior: Any) -> Tensor:
            if name not in drawn:
                drawn[name] = prior.sample()
            elif drawn[name].numel() < prior.shape().numel():  # deciders not in the log
                drawn[name] = torch.cat([drawn[name], prior.sample()[len(drawn[name]) :]])
            return drawn[name]

        return supply

    def replays(self, cases: Cases, decided: Any = False) -> Iterator[tuple[Integers, Floats]]:
        """At each draw, fresh actions that remember each other, and the chances behind them.

        Rows that are ``decided`` keep their own. The chances are shaped (actions, rows).
        """
        if self.traits.history.decisions:
            raise InputError(NO_DECISIONS_YET)
        kept = torch.as_tensor(decided)
        for values in track(self.each_draw(), "Replaying the sequences", self.count):
            yield self._replay(cases, self.supply(values), kept)

    @torch.no_grad()
    def _replay(self, cases: Cases, supply: Supply, kept: Tensor) -> tuple[Integers, Floats]:
        assert cases._action is not None
        real, luck, traits = cases._action.long(), torch.rand(len(cases)), self.traits
        chances = torch.zeros(len(cases._actions), len(cases))

        def decide(guess: Tensor) -> Tensor:
            given = (traits.model, cases._having_decided(guess), supply, traits.row_assignments)
            for at, action in enumerate(cases._each_action()[1:], 1):
                chances[at] = row_log_likelihood(*given, action, decision_only=True)[0].exp()
            chances[0] = 1 - chances[1:].sum(0)
            return real.where(kept, (chances.cumsum(0)[:-1] <= luck).sum(0))

        taken = settled(decide, real) if traits.history.recalls_decisions else decide(real)
        return taken.cpu().numpy(), chances.clamp(0, 1).cpu().numpy()

    def _in_batches(self, cases: Cases, action: Tensor, decision_only: bool) -> Iterator[Floats]:
        """Some draws at a time, so that a long log fits in memory."""

        def at(values: Mapping[str, Tensor]) -> Tensor:
            supply, rows = self.supply(values), self.traits.row_assignments
            return row_log_likelihood(
                self.traits.model, cases, supply, rows, action, decision_only=decision_only
            )[0]

        step = max(1, _ENTRIES_AT_ONCE // len(cases))
        for start in range(0, self.count, step):
            with torch.no_grad():
                if self.draws:
                    some = {name: own[start : start + step] for name, own in self.draws.items()}
                    result = batched(at, len(cases), some)
                else:
                    result = torch.stack([at({}) for _ in range(min(step, self.count - start))])
            yield result.cpu().numpy()


def posterior_predictive(
    estimate: Estimate, *, by: str | None = None, sequential: bool = False, seed: int = 0
) -> pd.DataFrame:
    """The share of yes decisions in each band of risk, beside that in logs replayed from the fit.

    Args:
        estimate: A Bayesian estimate.
        by: A column to band by instead of the risk, such as the trial number or the decider.
        sequential: In place of bands, check the order of the decisions: how often one is the same
            as the choice or the outcome some rows back, or is part of a long run. A model with a
            memory then remembers its own replayed decisions; for bands, it remembers the real ones.
            Ordered actions are split at the middle threshold.
        seed: Fixes the replayed logs.

    Returns:
        A row per band: its mean ``risk``, the number of ``decisions``, the ``observed`` share, the
        replayed shares' mean ``predicted`` and interval ``low`` to ``high``, and ``p``, the
        two-sided chance of a share as extreme. Replayed decisions are independent, so rows that
        share a case make ``p`` too small. With ordered actions there are such rows for each
        threshold, whose yes is any action beyond it.
    """
    if (thresholds := instance_of(estimate, Estimate, "idtprob.fit").thresholds) and not sequential:
        tables = {
            between(own.between): posterior_predictive(own, by=by, seed=seed) for own in thresholds
        }
        return pd.concat(tables, names=["between"])
    fitted = fitted_behind(estimate)
    with isolated(checked_seed(seed), fitted.problem.device):
        count = _REPLICATES_IN_ORDER if sequential else _REPLICATES
        predictor = Predictor.of(fitted.problem.traits, fitted.face_value.draws, count)
        if sequential:
            return _replay_in_order(fitted.problem, predictor, by)
        return _replay(fitted.problem, predictor.chances(fitted.problem.cases), by, seed)


def prior_predictive(
    model: DecisionMaker,
    log: DecisionLog,
    *,
    by: str | None = None,
    sequential: bool = False,
    level: float = 0.95,
    seed: int = 0,
) -> pd.DataFrame:
    """What the model's priors expect on this log's cases, in the form of ``posterior_predictive``.

    Observed shares outside the intervals mean that the priors all but rule this decider out.
    """
    check_arguments(model, log)
    require_two_actions(log, "A prior predictive check")
    settings = Settings(level, seed)
    risks = risks_for(model.belief, log, None, settings.seed)
    problem = Task.of(model, risks, "bayes", settings).problem()
    with isolated(seed):
        in_order = Predictor(problem.traits, {}, _REPLICATES_IN_ORDER)
        if sequential:
            return _replay_in_order(problem, in_order, by)
        chances = Predictor(problem.traits, {}, _REPLICATES).chances(problem.cases)
        if problem.traits.history.recalls_decisions:  # the real ones are no part of a prior
            chances = (own[1:] for _, own in in_order.replays(problem.cases))
        return _replay(problem, chances, by, seed)


def _replay_in_order(problem: FitProblem, predictor: Predictor, by: str | None) -> pd.DataFrame:
    if by is not None:
        raise InputError("A sequential check has no bands. Leave out either by or sequential.")
    require_whole_memory(problem)
    lags, middle = Lags(problem.log), middle_of(range(len(problem.log.actions) - 1))
    replayed = [lags.of(taken > middle) for taken, _ in predictor.replays(problem.cases)]
    found = _against(lags.of(problem.log.action > middle), np.array(replayed), problem.level)
    return pd.DataFrame({"decisions": lags.counts, **found})


def _replay(
    problem: FitProblem, chances: Iterator[Floats], by: str | None, seed: int
) -> pd.DataFrame:
    log, rng = problem.log, np.random.default_rng(seed)
    table = pd.DataFrame({"risk": problem.risk}) if by is None else log.to_frame()
    band, labels = _bands(checked.complete_column(table, by or "risk", "the bands need"))
    counts = log._counts.astype(np.int64)
    total = np.bincount(band, counts)
    observed = np.bincount(band, counts * log.decision) / total
    replayed = np.array(
        [
            np.bincount(band, rng.binomial(counts, chance)) / total
            for batch in chances
            for chance in batch
        ]
    )
    columns = {
        "risk": np.bincount(band, counts * problem.risk) / total,
        "decisions": total.astype(np.int64),
        **_against(observed, replayed, problem.level),
    }
    return pd.DataFrame(columns, index=pd.Index(labels, name="band" if by is None else by))


def _against(observed: Floats, replayed: Floats, level: float) -> dict[str, Floats]:
    low, high = np.quantile(replayed, [(1 - level) / 2, (1 + level) / 2], axis=0)
    as_extreme = np.minimum((replayed <= observed).sum(axis=0), (replayed >= observed).sum(axis=0))
    return {
        "observed": observed,
        "predicted": replayed.mean(axis=0),
        "low": low,
        "high": high,
        "p": np.minimum(1, 2 * (as_extreme + 1) / (len(replayed) + 1)),
    }


def _bands(column: pd.Series) -> tuple[Integers, list[Any]]:
    many = column.nunique() > 2 * _BANDS
    scale = times.TimeScale.of(column) if many and times.holds_times(column) else None
    if not many or not (scale or pd.api.types.is_numeric_dtype(column)):
        names = checked.identifiers(column)
        return names.codes.astype(np.intp), list(names.categories)
    values = scale.numbers(column) if scale else checked.numbers(column)
    band = np.unique(
        bin_of(values, bin_edges(ordered_sample(values), _BANDS)), return_inverse=True
    )[1]
    ends = pd.Series(values).groupby(band).agg(["min", "max"]).to_numpy()
    shown = scale.shown if scale else "{:.4g}".format
    return band, [f"{shown(low)} to {shown(high)}" for low, high in ends]
