"""Finds out what a decision maker is like by running it, so that authors need declare nothing."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.distributions import biject_to

from idtprob.core.errors import IdtprobError, ModelError
from idtprob.models.deciders.cases import Cases
from idtprob.models.deciders.maker import DecisionMaker
from idtprob.solvers.execution import Run, assignments, row_log_likelihood

DECIDER_COSTS = "c_decider"
MOST_ASSIGNMENTS = 256
_PROBE_ROWS = 61
_PROBE_DRAWS = 4


@dataclass(frozen=True)
class Site:
    """A continuous latent site, seen on the unconstrained scale on which solvers move.

    ``conditional`` says that its prior depends on other latent sites. ``centre`` and ``spread``
    locate that prior roughly, for starting points.
    """

    name: str
    shape: tuple[int, ...]
    per_row: bool
    conditional: bool
    support: Any
    centre: Tensor = field(repr=False)
    spread: Tensor = field(repr=False)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Structure:
    """A model's capabilities, probed at draws from its prior on a few rows of the log.

    Attributes:
        continuous: The sites that a solver must integrate numerically, ``"c"`` first.
        stepped: The cost site, if the likelihood is constant in it between neighbouring risks. It
            is then summed exactly, and is not among ``continuous``.
        shared_assignments: Each combination of the discrete sites that all rows share.
        row_assignments: Each combination of the discrete sites that each row draws anew.
        unsummable: Why the discrete sites cannot be summed, if so.
        columns: The columns of the log that the model reads.
    """

    def __init__(self, model: DecisionMaker, cases: Cases) -> None:
        self.model, self._rows = model, len(cases)
        # Evenly spread risks show the model's behaviour even where the log's are degenerate.
        positions = torch.linspace(0, len(cases) - 1, _PROBE_ROWS).round().long()
        self._probe = cases._take(positions)
        self._probe.risk = torch.linspace(0.002, 0.998, _PROBE_ROWS)
        self._yes = torch.ones(_PROBE_ROWS, dtype=torch.bool)
        try:
            self._runs = [self._prior_run() for _ in range(_PROBE_DRAWS)]
            self._check_model()
            self._row_sites = self._runs[0].row_sites | {
                name
                for name, prior in self._runs[0].priors.items()
                if prior.batch_shape == (_PROBE_ROWS,) and not name.endswith("_decider")
            }
            self._enumerate_discrete()
            sites = self._continuous_sites()
            self.stepped = self._stepped_site(sites)
        except IdtprobError:
            raise
        except Exception as error:
            raise ModelError(
                f"The model {model.name} failed on {_PROBE_ROWS} sample rows with "
                f"{type(error).__name__}: {error}. Read data through cases['column'] and return "
                "one value per row; the rows that a model is given vary in number."
            ) from error
        free = [site for site in sites if site is not self.stepped]
        self.continuous = tuple(sorted(free, key=lambda site: site.name != "c"))
        self.columns = tuple(self._probe._columns)
        first = self._runs[0]
        self.latent = tuple(name for name in first.priors if name not in self.row_assignments[0])
        self.recorded = tuple(
            name
            for name, value in first.values.items()
            if name in self.latent or value.shape[-1:] != (_PROBE_ROWS,)
        )
        self.observed, self.params = tuple(first.observed), tuple(first.params)
        self.per_decider = DECIDER_COSTS in first.values

    @property
    def size(self) -> int:
        """How many numbers a solver must integrate over."""
        return sum(site.size for site in self.continuous)

    @cached_property
    def cost_is_free(self) -> bool:
        """Whether c varies under the prior."""
        first, *others = (run.values["c"] for run in self._runs)
        return "c" in self.latent or any(first != other for other in others)

    @cached_property
    def right_half_the_time(self) -> bool:
        """Whether the decision that c makes optimal at the true risk is always the likelier."""
        return all(bool((chance >= 0.5 - 1e-9).all()) for chance in self._chances_of_optimal)

    @cached_property
    def never_errs(self) -> bool:
        """Whether the decision that c makes optimal at the true risk is certain."""
        exact = all(bool((chance == 1).all()) for chance in self._chances_of_optimal)
        return exact and self._is_step(self._runs[0])

    @cached_property
    def _chances_of_optimal(self) -> list[Tensor]:
        chances = []
        for run in [*self._runs, *(self._prior_run() for _ in range(28))]:
            own = run.values.get(DECIDER_COSTS)
            cost = run.values["c"] if own is None else own[self._probe.decider]
            chances.append(self._probability(run.values, decision=self._probe.risk >= cost))
        return chances

    def _prior_run(self) -> Run:
        return Run(self.model, self._probe, lambda name, prior: _as_real(prior.sample()))

    def _rerun(self, values: Mapping[str, Tensor], cost: float | None = None) -> Run:
        forced = None if cost is None else torch.tensor(cost)
        return Run(self.model, self._probe, lambda name, prior: values[name], forced)

    def _probability(
        self,
        values: Mapping[str, Tensor],
        cost: float | None = None,
        decision: Tensor | None = None,
    ) -> Tensor:
        return row_log_likelihood(
            self.model,
            self._probe,
            lambda name, prior: values[name],
            self.row_assignments,
            self._yes if decision is None else decision,
            cost=None if cost is None else torch.tensor(cost),
            decision_only=True,
        )[0].exp()

    def _check_model(self) -> None:
        first, rule = self._runs[0], f"{type(self.model).__name__}.choose"
        if first.values.get("c", torch.zeros(2)).ndim:
            raise ModelError(
                f"The model {self.model.name} has no scalar site 'c', so there is no "
                "cost to report. "
                f"Have {type(self.model.costs).__name__}.cost record it with "
                "pyro.sample('c', prior) "
                "or pyro.deterministic('c', value)."
            )
        for run in self._runs:
            if changing := run.values.keys() ^ first.values.keys():
                raise ModelError(
                    f"The site {min(changing)!r} exists on some runs only. Sample it on every run, "
                    "and choose between the branches with torch.where."
                )
            check_run(run, self.model, _PROBE_ROWS)
        again = self._rerun(first.values).log_probability(self._yes)
        if not torch.equal(again, first.log_probability(self._yes)):
            raise ModelError(
                "The site 'decision' changes between runs with the same values at every site. "
                "Draw random numbers with pyro.sample, so that solvers can see them."
            )
        if not any(self._responds_to_cost(run) for run in self._runs) and not any(
            self._responds_to_cost(self._prior_run()) for _ in range(50)
        ):
            raise ModelError(
                f"{rule} ignores its cost argument, so decisions say nothing about the site 'c'. "
                "Make the probability depend on the cost, as in sigmoid(beta * (risk - cost))."
            )

    def _responds_to_cost(self, run: Run) -> bool:
        low, high = (
            self._rerun(run.values, c).log_probability(self._yes) for c in (1e-9, 1 - 1e-9)
        )
        return not torch.equal(low, high)

    def _enumerate_discrete(self) -> None:
        run = self._runs[0]
        shared: dict[str, Any] = {}
        per_row: dict[str, Any] = {}
        self.unsummable: str | None = None
        combinations = 1
        for name, prior in run.priors.items():
            if not prior.support.is_discrete:
                continue
            if not prior.has_enumerate_support or prior.event_shape:
                self.unsummable = f"the discrete site {name!r} has no finite list of values to sum"
                continue
            values = _as_real(prior.enumerate_support(expand=False).flatten())
            copies = 1 if name in self._row_sites else prior.batch_shape.numel()
            combinations *= len(values) ** copies
            if combinations > MOST_ASSIGNMENTS:
                self.unsummable = (
                    f"with the site {name!r}, the discrete sites have more than "
                    f"{MOST_ASSIGNMENTS} combinations of values"
                )
            elif name in self._row_sites:
                per_row[name] = list(values)
            else:
                tuples = itertools.product(values, repeat=copies)
                shared[name] = [torch.stack(each).reshape(prior.batch_shape) for each in tuples]
        self.shared_assignments, self.row_assignments = assignments(shared), assignments(per_row)

    def _continuous_sites(self) -> list[Site]:
        first, sites = self._runs[0], []
        for name, prior in first.priors.items():
            if prior.support.is_discrete:
                continue
            free = biject_to(prior.support).inv(_as_real(prior.sample((128,))))
            low, centre, high = free.quantile(torch.tensor([0.16, 0.5, 0.84]), dim=0)
            here = prior.log_prob(first.values[name])
            conditional = any(
                not torch.equal(here, run.priors[name].log_prob(first.values[name]))
                for run in self._runs[1:]
            )
            spread, per_row = (high - low) / 2, name in self._row_sites
            if per_row:
                shape = (self._rows, *centre.shape[1:])
                centre, spread = centre.mean(0).expand(shape), spread.mean(0).expand(shape)
            sites.append(
                Site(name, tuple(centre.shape), per_row, conditional, prior.support, centre, spread)
            )
        return sites

    def _stepped_site(self, sites: list[Site]) -> Site | None:
        by_name = {site.name: site for site in sites}
        site = by_name.get(DECIDER_COSTS, by_name.get("c"))
        if site is None or not all(self._is_step(run) for run in self._runs):
            return None
        # Summing needs each row's cost to be the site's value, shifted on the log-odds scale.
        for run in self._runs:
            value = run.values[site.name]
            at_half = self._rerun({**run.values, site.name: torch.full_like(value, 0.5)}).cost
            own = value if site.name == "c" else value[self._probe.decider]
            if not torch.allclose(run.cost, torch.sigmoid(at_half.logit() + own.logit())):
                return None
        return site

    def _is_step(self, run: Run) -> bool:
        above, below = (self._probability(run.values, cost) for cost in (0.0, 1.0))
        inside = (run.belief > 0) & (run.belief < 1)
        for cost in run.belief.quantile(torch.tensor([0.3, 0.7])).tolist():
            expected = torch.where(run.belief >= cost + 1e-9, above, below)
            actual = self._probability(run.values, cost + 1e-9)
            if not torch.allclose(actual[inside], expected[inside], rtol=0, atol=1e-12):
                return False
        return True


def check_run(run: Run, model: DecisionMaker, rows: int) -> None:
    """Raise unless the run's belief, cost and probability are valid for each of ``rows`` rows."""
    yes = torch.ones(rows, dtype=torch.bool)
    chance = vars(run.choice).get("probs")
    parts = {
        f"{type(model.costs).__name__}.cost": run.cost,
        f"{type(model.belief).__name__}.believe": run.belief,
        f"{type(model).__name__}.choose": run.log_probability(yes).exp()
        if chance is None
        else chance,
    }
    for source, value in parts.items():
        if value.ndim > 1:
            raise ModelError(
                f"{source} returned shape {tuple(value.shape)}, but the site 'decision' needs "
                f"({rows},), one value per row. Remove the extra dimension."
            )
        invalid = ~((value - 0.5).abs() <= 0.5 + 1e-9)
        if invalid.any():
            scalars = {name: each for name, each in run.values.items() if not each.ndim}
            at = ", ".join(f"{name} = {float(each):.3g}" for name, each in scalars.items())
            raise ModelError(
                f"{source} returned {float(value[invalid].flatten()[0]):.3g} at {at}, but the site "
                "'decision' needs a value between 0 and 1. Pass it through "
                "torch.sigmoid, or narrow "
                "the priors; if it is nan, clamp risks of 0 or 1 before taking logarithms."
            )


def _as_real(value: Tensor) -> Tensor:
    return value.to(torch.float64) if value.is_floating_point() else value
