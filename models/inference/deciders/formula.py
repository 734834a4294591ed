"""Costs, and a choice rule's sites, as regressions on the log's columns."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pyro
import pyro.distributions as dist
import torch
from pyro.poutine.messenger import Messenger
from pyro.poutine.util import site_is_subsample
from torch import Tensor
from torch.distributions import AffineTransform, biject_to, constraints

from idtprob.core.arrays import Floats
from idtprob.core.errors import ModelError
from idtprob.models.inference.deciders.cases import Cases, reusable_plate
from idtprob.models.inference.deciders.costs import Coefficient, Condition, Costs, cost_prior
from idtprob.models.inference.deciders.design import Design, checked_designs, combinations
from idtprob.models.inference.deciders.parts import Prior, float64, log_odds, parameter
from idtprob.models.inference.deciders.pooling import _BY_DECIDER
from idtprob.models.inference.deciders.terms import Formula, parsed

# Each is checked on its own rows, and nobody reads a longer table.
_MOST_CONDITIONS = 500


class CostFormula(Costs):
    """A cost whose log-odds follow a regression, such as ``"feedback + (1|rater) + (1|case)"``.

    The syntax is that of lme4 and Bambi. c is the intercept: the cost at the first level of each
    categorical term, at 0 for a 0/1 column, at the mean of any other number, and for a typical
    member of each grouping. Effects are per unit of their column. Group effects are normal and
    independent, each with a standard deviation of its own.

    Args:
        formula: One formula or several. ``"sigma ~ reliability"`` moves a scalar site of the choice
            rule, on its unconstrained scale; one without a left side moves c.
        c: A prior, by default uniform, or a number.
        scale: The prior of a fixed effect is Normal(0, scale), for a change of level or of one
            standard deviation. That of a standard deviation between groups is half-normal with
            half this scale.

    The sites go by names such as ``"c ~ feedback"``, ``"c ~ shift[night]"``, ``"c ~ sd(1|rater)"``
    and the vector ``"c ~ 1|rater"``.
    """

    def __init__(
        self, formula: str | Sequence[str], c: Prior | None = None, *, scale: float = 2.0
    ) -> None:
        texts = [formula] if isinstance(formula, str) else formula
        if not (isinstance(texts, Sequence) and texts and all(isinstance(t, str) for t in texts)):
            raise ModelError("Give a formula as text, such as 'shift + (1|rater)', or a list.")
        if not isinstance(scale, Real) or not 0 < scale < math.inf:
            raise ModelError(f"The priors' scale must be a number above 0, not {scale!r}.")
        self.c: Prior = cost_prior(c)
        self.scale: float = float(scale)
        self._optional: bool = False
        self._formulas: dict[str, Formula] = {}
        for own in map(parsed, texts):
            if self._formulas.setdefault(own.site, own) is not own:
                raise ModelError(f"There are two formulas for {own.site}. Join their terms with +.")
        self._formulas.setdefault("c", Formula("c", "1", (), ()))

    @property
    def assumption(self) -> str:  # type: ignore[override]
        cost, parts = self._formulas["c"], []
        where = ["at each term's reference level or mean"] * bool(cost.fixed)
        where += ["with every group effect at 0"] * bool(cost.grouped)
        if where:
            parts += [
                f"has a cost whose log-odds follow {cost.text}, and which is c {', '.join(where)}"
            ]
        moved = (own for own in self._formulas.values() if own is not cost)
        some = " (if its rule has one)" if self._optional else ""
        return "; ".join(
            [*parts, *(f"has a {own.site}{some} that follows {own.text}" for own in moved)]
        )

    def cost(self, cases: Cases) -> Tensor:
        design, c = self._designs(cases)["c"], parameter("c", self.c)
        if c in _BY_DECIDER:
            raise ModelError("PerDecider cannot hold a formula. Add (1|decider) to the formula.")
        if not (design.fixed or design.grouped):
            return c
        shift, personal = _shift(design, cases, self.scale)
        if personal is not None:
            pyro.deterministic("c_decider", torch.sigmoid(log_odds(c) + personal), event_dim=0)
        return torch.sigmoid(log_odds(c) + shift)

    def around_choice(self, cases: Cases) -> AbstractContextManager[Any]:
        designs = {site: own for site, own in self._designs(cases).items() if site != "c"}
        return _Moving(designs, cases, self.scale, self._optional) if designs else nullcontext()

    def coefficients(self, cases: Cases) -> list[Coefficient]:
        designs = sorted(self._designs(cases).items(), key=lambda own: own[0] != "c")
        return [found for _, design in designs for found in _coefficients(design)]

    def conditions(self, draws: Mapping[str, Floats], cases: Cases) -> list[Condition]:
        design = self._designs(cases)["c"]
        varied = design.conditions
        cells, cell_of_row = combinations(varied, cases)
        if not varied or len(cells) > _MOST_CONDITIONS:
            return []
        position = cell_of_row.cpu().numpy()
        rows = np.split(position.argsort(kind="stable"), np.bincount(position).cumsum()[:-1])
        first = [own[0] for own in rows]
        shifts = np.zeros((len(cells), len(draws["c"])))
        # A quantity is at its mean, where each term that holds it is 0.
        for block in (own for own in design.fixed if all(each.levels for each in own.numbers)):
            index, multiplier = (own.cpu().numpy()[first] for own in block.rows(cases))
            effects = np.array([draws[f"c ~ {label}"] for label in block.labels])
            shifts += effects[index] * multiplier[:, None]
        names = [
            {own.name: own.levels[code] for own, code in zip(varied, cell, strict=True)}
            for cell in cells
        ]
        return list(map(Condition, names, rows, shifts))

    @property
    def _columns(self) -> list[str]:
        """The columns that the formulas read."""
        read = (name for own in self._formulas.values() for name in own.columns)
        return list(dict.fromkeys(read))

    @property
    def _fixed_columns(self) -> list[str]:
        """Those of them that fixed terms read."""
        return [name for own in self._formulas.values() for name in own.fixed_columns]

    def _with_intercept_by(self, column: str) -> Self:
        """A copy in which c varies by this column of deciders, if it does not already."""
        other, cost = copy.copy(self), self._formulas["c"]
        has_own = any({column, "decider"} & set(by) for term, by in cost.grouped if not term)
        if not has_own and column not in cost.fixed_columns:
            term = f"(1|{column})" if column.isidentifier() else f"(1|`{column}`)"
            text = term if cost.text == "1" else f"{cost.text} + {term}"
            cost = replace(cost, text=text, grouped=(*cost.grouped, ((), (column,))))
            other._formulas = self._formulas | {"c": cost}
        return other

    def _where_sites_exist(self) -> Self:
        """A copy for several rules, which skips the formula of a site that a rule lacks."""
        other = copy.copy(self)
        other._optional = True
        return other

    def _designs(self, cases: Cases) -> dict[str, Design]:
        formulas, whole = tuple(self._formulas.values()), cases._whole
        return cases._once(
            self, lambda: whole._once(formulas, lambda: checked_designs(formulas, whole))
        )


class _Stretched(constraints.Constraint):
    """The real line, on which solvers take steps of about ``step``."""

    def __init__(self, step: float) -> None:
        self.step = step

    def check(self, value: Tensor) -> Tensor:
        return constraints.real.check(value)


biject_to.register(_Stretched, lambda support: AffineTransform(0.0, support.step))


class _PerUnit(dist.Normal):
    """The prior of an effect per unit, which solvers see per typical change, whatever the units."""

    def __init__(self, loc: Tensor, scale: Tensor, step: float) -> None:
        super().__init__(loc, scale)
        self._step = step

    @property
    def support(self) -> Any:
        return constraints.real if self._step == 1 else _Stretched(self._step)

    def expand(self, batch_shape: Any, _instance: Any = None) -> _PerUnit:
        return _PerUnit(self.loc.expand(batch_shape), self.scale, self._step)


class _Moving(Messenger):
    """Adds its regression to each named site of a choice rule, and hands back a value per row."""

    def __init__(
        self, designs: Mapping[str, Design], cases: Cases, scale: float, optional: bool
    ) -> None:
        super().__init__()
        self._designs, self._cases, self._scale, self._optional = designs, cases, scale, optional
        self._free: list[str] = []
        self._busy = False

    def __exit__(self, kind: Any, *error: Any) -> None:
        super().__exit__(kind, *error)
        lacking = [site for site in self._designs if site not in self._free]
        if kind is None and lacking and not self._optional:
            raise ModelError(
                f"There is a formula for {lacking[0]!r}, but the choice rule samples no such "
                f"number. A formula can move: {', '.join(['c', *self._free])}."
            )

    def _pyro_sample(self, message: dict[str, Any]) -> None:
        name, prior = message["name"], message["fn"]
        if self._busy or site_is_subsample(message) or message["cond_indep_stack"]:
            return
        if message["is_observed"] or prior.shape() or prior.support.is_discrete:
            return
        self._free.append(name)
        if name not in self._designs:
            return
        # A normal prior states the parameter's units; the other scales have none.
        scale = self._scale * (float(prior.scale) if isinstance(prior, dist.Normal) else 1.0)
        self._busy = True
        try:
            intercept = pyro.sample(name, prior)
            shift, _ = _shift(self._designs[name], self._cases, scale)
        finally:
            self._busy = False
        transform = biject_to(prior.support)
        message.update(value=transform(transform.inv(intercept) + shift), done=True, stop=True)


def _shift(design: Design, cases: Cases, scale: float) -> tuple[Tensor, Tensor | None]:
    """Samples the effects, and gives each row's sum of them.

    If deciders have intercepts, it also gives each one's own plus those of what they are nested in.
    """
    site, total = design.formula.site, torch.zeros_like(cases.risk)
    personal: list[Tensor] = []
    named = False
    blocks = [*design.fixed, *(block for block, _ in design.grouped)]
    rows = iter(cases._once(design, lambda: [block.rows(cases) for block in blocks]))
    for block in design.fixed:
        index, multiplier = next(rows)
        prior = _PerUnit(float64(0), float64(scale / block.unit), 1 / block.unit)
        effects = [pyro.sample(f"{site} ~ {label}", prior) for label in block.labels]
        total = total + _picked(effects, index) * multiplier
    for block, by in design.grouped:
        (index, multiplier), (codes, levels) = next(rows), cases.factor(*by)
        grouping, spread = ":".join(by), dist.HalfNormal(float64(scale / 2 / block.unit))
        for at, label in enumerate(block.labels):
            sd = pyro.sample(f"{site} ~ sd({label}|{grouping})", spread)
            with reusable_plate(f"levels of {grouping}", len(levels)):
                effects = pyro.sample(f"{site} ~ {label}|{grouping}", dist.Normal(0.0, sd))
            own = effects[..., codes]
            total = total + (own * (multiplier * (index == at)) if block.term else own)
            if not block.term and cases._names_deciders(grouping):
                personal.append(effects)
                named = True
            elif not block.term and (level := _level_of_each_decider(cases, by)) is not None:
                personal.append(effects[..., level])
                named |= any(map(cases._names_deciders, by))
    return total, sum(personal[1:], personal[0]) if named else None


def _level_of_each_decider(cases: Cases, by: tuple[str, ...]) -> Tensor | None:
    """If deciders are nested in this grouping. One whom the log lacks takes the first level."""
    whole = cases._whole

    def nested() -> Tensor | None:
        if whole.decider is None:
            return None
        codes = whole.factor(*by).codes
        level = codes.new_zeros(len(whole.deciders)).index_put_((whole.decider,), codes)
        return level if level[whole.decider].equal(codes) else None

    if (level := whole._once(("nesting", by), nested)) is None:
        return None
    return torch.nn.functional.pad(level, (0, len(cases.deciders) - len(level)))


def _picked(effects: Sequence[Tensor], index: Tensor) -> Tensor:
    if len(effects) == 1:
        return effects[0]
    # Under a batch of draws each effect has a last axis of length 1, for the rows.
    alike = torch.broadcast_tensors(*effects)
    return (torch.cat(alike, -1) if alike[0].ndim else torch.stack(alike))[..., index]


def _coefficients(design: Design) -> Iterator[Coefficient]:
    site = design.formula.site
    # A reader who takes every effect to be on c must not mistake another site's for one.
    prefix = "" if site == "c" else f"{site} ~ "
    for block in design.fixed:
        for label, level in zip(block.labels, block.levels, strict=True):
            per = block.numbers[0].per if len(block.numbers) == 1 else None
            yield Coefficient(f"{site} ~ {label}", prefix + block.name, level, site, unit=per)
    for block, by in design.grouped:
        for label in block.labels:
            term = f"sd({label}|{':'.join(by)})"
            yield Coefficient(f"{site} ~ {term}", prefix + term, None, site, "sd")
