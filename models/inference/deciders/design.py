"""A formula's design on a log: how each variable is coded, and which effect applies to each row.

Under treatment coding, at most one effect of a term applies to a row. So a term is an index and a
multiplier for each row, and no design matrix is ever held.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from idtprob.core import columns as checked
from idtprob.core.errors import InputError
from idtprob.core.labels import respelled
from idtprob.core.notices import Notice
from idtprob.models.inference.deciders.cases import Cases
from idtprob.models.inference.deciders.terms import (
    MOST_FIXED,
    Formula,
    Term,
    Variable,
    evaluated,
    term_name,
)

# The samplers take 5,000 parameters, of which c and the choice rule need some.
MOST_EFFECTS = 4900
# The share of a column's sum of squares that earlier ones must leave; rounding leaves less.
_INDEPENDENT = 1e-9


@dataclass(frozen=True)
class Coding:
    """How a variable was read on the whole log.

    A categorical one has ``levels``, the reference first. A number enters as its distance from
    ``origin`` and counts ``unit`` as a typical change; with just two values it has levels too.
    ``values`` holds what the log has for each level.
    """

    variable: Variable
    categorical: bool
    levels: tuple[str, ...] = ()
    values: tuple[float, ...] = ()
    origin: float = 0.0
    unit: float = 1.0
    per: str | None = None  # what a date or duration counts in

    @classmethod
    def of(cls, variable: Variable, whole: Cases) -> Coding:
        column = variable.expression if isinstance(variable.expression, str) else None
        labels = whole.levels(column) if column and column != "risk" else ()
        if variable.per_sd:
            labels = ()
        numeric = not labels
        numbers = (_numbers(variable, whole) if numeric else whole[str(column)]).cpu().numpy()
        values = tuple(np.unique(numbers).tolist())
        if len(values) < 2:
            raise InputError(
                f"The term {variable.name!r} is the same in every row (or in all of one group's), "
                "so it is collinear with the intercept. Remove it from the formula."
            )
        alike: list[Notice] = []
        respelled(pd.Series(labels, name=column, dtype=str), alike)
        if alike:
            raise InputError(
                f"Column {column!r} holds labels that differ only in spelling, among "
                f"{', '.join(map(repr, labels[:12]))}. Spell them alike, or rename one."
            )
        if labels or variable.categorical:
            levels = whole._spelled(str(column), values)
            return cls(variable, True, *_reference_first(variable, levels, values))
        weight = None if whole.weight is None else whole.weight.cpu().numpy()
        if len(values) == 2 and not variable.per_sd:
            low, high = values
            origin = 0.0 if low <= 0 <= high else low
            return cls(
                variable, False, tuple(map(checked.spelled, values)), values, origin, high - low
            )
        mean = float(np.average(numbers, weights=weight))
        sd = math.sqrt(np.average((numbers - mean) ** 2, weights=weight))
        scale = whole._time_scale(column) if column and not variable.per_sd else None
        return cls(variable, False, origin=mean, unit=sd, per=scale.unit if scale else None)

    @property
    def name(self) -> str:
        """The column's own name, where the variable is just that column."""
        expression = self.variable.expression
        return expression if isinstance(expression, str) else self.variable.name

    def codes(self, cases: Cases) -> Tensor:
        """Each row's position among the levels."""
        read = cases.__getitem__ if self.categorical else cases.numbers
        values = evaluated(self.variable.expression, read).cpu().numpy()
        codes = pd.Index(self.values).get_indexer(values)
        if (codes < 0).any():
            value, scale = float(values[codes.argmin()]), cases._time_scale(self.name)
            raise InputError(
                f"Column {self.name!r}: {scale.shown(value) if scale else checked.spelled(value)} "
                "does not occur in the log that was fitted, so it has no effect to predict with."
            )
        return torch.as_tensor(codes, device=cases.risk.device)

    def distance(self, numbers: Tensor) -> Tensor:
        return (numbers - self.origin) / (self.unit if self.variable.per_sd else 1.0)


class Block(NamedTuple):
    """The effects of one term: one for each of ``cells``, which hold a code for each factor.

    A factor with ``contrasts`` has no effect at its first level, nor has the ``baseline`` cell.
    """

    term: Term
    factors: tuple[Coding, ...]
    numbers: tuple[Coding, ...]
    cells: tuple[tuple[int, ...], ...]
    contrasts: tuple[bool, ...]
    baseline: tuple[int, ...] | None = None

    @property
    def name(self) -> str:
        return term_name(self.term)

    @property
    def unit(self) -> float:
        """A typical change in the multiplier, by which priors are scaled."""
        return math.prod(own.unit for own in self.numbers if not own.variable.per_sd)

    @property
    def levels(self) -> list[str | None]:
        return [self._level(cell) if cell else None for cell in self.cells]

    @property
    def labels(self) -> list[str]:
        return [self.name if level is None else f"{self.name}[{level}]" for level in self.levels]

    def has_effect(self, cell: Sequence[int]) -> bool:
        """A reference level has none."""
        reference = any(own and not code for own, code in zip(self.contrasts, cell, strict=True))
        return not reference and tuple(cell) != self.baseline

    def rows(self, cases: Cases) -> tuple[Tensor, Tensor]:
        """For each row, which effect applies and what multiplies it."""
        multiplier = torch.ones_like(cases.risk)
        for own in self.numbers:
            multiplier = multiplier * own.distance(_numbers(own.variable, cases))
        cells, cell_of_row = combinations(self.factors, cases)
        place = {cell: at for at, cell in enumerate(self.cells)}
        index = torch.tensor([place.get(cell, -1) for cell in cells]).to(cell_of_row)[cell_of_row]
        for at, cell in enumerate(cells):
            unseen = cell not in place and self.has_effect(cell)
            if unseen and multiplier[cell_of_row == at].any():
                raise InputError(
                    f"The log that was fitted has no {self.name} of {self._level(cell)!r}, so it "
                    "has no effect to predict with."
                )
        return index.clamp_min(0), multiplier * (index >= 0)

    def _level(self, cell: Sequence[int]) -> str:
        return ", ".join(own.levels[code] for own, code in zip(self.factors, cell, strict=True))


@dataclass(frozen=True, eq=False)
class Design:
    """The fixed blocks of a formula, and those that vary by the levels of some columns."""

    formula: Formula
    codings: dict[Variable, Coding]
    fixed: tuple[Block, ...]
    grouped: tuple[tuple[Block, tuple[str, ...]], ...]

    @classmethod
    def of(cls, formula: Formula, whole: Cases) -> Design:
        _check_columns(formula, whole)
        terms = [*formula.fixed, *(term for term, _ in formula.grouped)]
        variables = dict.fromkeys(variable for term in terms for variable in term)
        codings = {variable: Coding.of(variable, whole) for variable in variables}
        fixed = tuple(_block(term, [(), *formula.fixed], codings, whole) for term in formula.fixed)
        grouped = []
        for term, by in formula.grouped:
            beside = [other for other, own in formula.grouped if own == by]
            grouped.append((_block(term, beside, codings, whole), by))
        return cls(formula, codings, fixed, tuple(grouped))

    @property
    def conditions(self) -> list[Coding]:
        """The variables of fixed terms that have levels."""
        used = dict.fromkeys(variable for block in self.fixed for variable in block.term)
        return [self.codings[variable] for variable in used if self.codings[variable].levels]


def checked_designs(formulas: Sequence[Formula], whole: Cases) -> dict[str, Design]:
    """Each site's design, if the effects are few enough and the log can tell them apart."""
    designs = {formula.site: Design.of(formula, whole) for formula in formulas}
    fixed = {block.name: len(block.cells) for own in designs.values() for block in own.fixed}
    count = sum(len(block.cells) for own in designs.values() for block in own.fixed)
    if count > MOST_FIXED:
        largest = max(fixed, key=fixed.__getitem__)
        raise InputError(
            f"The formula has {count:,} fixed effects, and the limit is {MOST_FIXED}. The term "
            f"{largest!r} has {fixed[largest]:,}; pool a column with many levels, as in (1|rater)."
        )
    grouped = [
        (len(block.cells) * (len(whole.factor(*by).levels) + 1), _group_name(block, by))
        for own in designs.values()
        for block, by in own.grouped
    ]
    if (count := count + sum(size for size, _ in grouped)) > MOST_EFFECTS:
        size, name = max(grouped)
        raise InputError(
            f"The formula has {count:,} effects, and the limit is {MOST_EFFECTS:,}. The term "
            f"{name} has {size:,}; remove it, join its levels, or fit a part of the log."
        )
    for design in designs.values():
        _check_fixed(design, whole)
        _check_grouped(design, whole)
    return designs


def combinations(factors: Sequence[Coding], cases: Cases) -> tuple[list[tuple[int, ...]], Tensor]:
    """The combinations of these variables' codes that occur, and each row's position among them."""
    cells: list[tuple[int, ...]] = [()]
    position = torch.zeros_like(cases.risk, dtype=torch.long)
    for factor in factors:
        count = len(factor.levels)
        used, position = (position * count + factor.codes(cases)).unique(return_inverse=True)
        cells = [(*cells[key // count], key % count) for key in used.tolist()]
    return cells, position


def _numbers(variable: Variable, cases: Cases) -> Tensor:
    for name in variable.columns:
        if name != "risk" and cases.levels(name) and cases._time_scale(name) is None:
            raise InputError(f"The term {variable.name!r} needs numbers, but {name!r} holds text.")
    values = evaluated(variable.expression, cases.numbers)
    if not (finite := values.isfinite()).all():
        row = int(finite.long().argmin())
        found = " and ".join(f"{name} is {cases.numbers(name)[row]:g}" for name in variable.columns)
        raise InputError(f"The term {variable.name!r} is not a finite number where {found}.")
    return values


def _reference_first(
    variable: Variable, levels: list[str], values: tuple[float, ...]
) -> tuple[tuple[str, ...], tuple[float, ...]]:
    reference = levels[0] if variable.reference is None else variable.reference
    if reference not in levels:
        raise InputError(
            f"The term {variable.name!r} has no level {reference!r} to compare with. It has: "
            f"{', '.join(levels):.200}."
        )
    order = sorted(range(len(levels)), key=lambda at: levels[at] != reference)
    return tuple(levels[at] for at in order), tuple(values[at] for at in order)


def _block(
    term: Term, beside: Sequence[Term], codings: dict[Variable, Coding], whole: Cases
) -> Block:
    """As in R, a factor loses its first level if the term without it is in the formula too."""
    factors = tuple(codings[own] for own in term if codings[own].categorical)
    numbers = tuple(codings[own] for own in term if not codings[own].categorical)
    others = [set(other) for other in beside]
    contrasts = tuple(set(term) - {own.variable} in others for own in factors)
    cells, cell_of_row = combinations(factors, whole)
    # With all its cells, a term such as a:b would repeat the intercept.
    repeats = factors and not any(contrasts) and {own.variable for own in numbers} in others
    block = Block(term, factors, numbers, (), contrasts, cells[0] if repeats else None)
    moved = torch.ones_like(whole.risk, dtype=torch.bool)
    for own in numbers:
        moved &= _numbers(own.variable, whole) != own.origin
    seen = (cells[at] for at in cell_of_row[moved].unique().tolist())
    if not (kept := tuple(filter(block.has_effect, seen))):
        raise InputError(
            f"The term {block.name!r} is 0 in every row, since the log lacks those combinations. "
            "Remove it from the formula."
        )
    return block._replace(cells=kept)


def _check_columns(formula: Formula, whole: Cases) -> None:
    for name in formula.columns:
        role = "risk" if name == "risk" else whole._roles.get(name)
        if role in ("decision", "outcome") or (role == "risk" and formula.site == "c"):
            why = (
                "c is the risk at which decisions switch"
                if role == "risk"
                else "it was not known before the decision"
            )
            raise InputError(
                f"The formula of {formula.site} cannot use the {role} {name!r}: {why}."
            )


def _check_fixed(design: Design, whole: Cases) -> None:
    """Raise for the first effect that is a linear combination of those before it."""
    size = len(whole)
    names, parts = ["the intercept"], [sparse.csr_array(np.ones((size, 1)))]
    for block in design.fixed:
        index, multiplier = (own.cpu().numpy() for own in block.rows(whole))
        entries = multiplier / block.unit, (np.arange(size), index)
        parts.append(sparse.csr_array(entries, (size, len(block.cells))))
        names += [repr(block.name)] * len(block.cells)
    matrix = sparse.hstack(parts)
    gram = (matrix.T @ matrix).toarray()
    gram /= np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    for at in range(1, len(gram)):
        weights = np.linalg.solve(gram[:at, :at], gram[:at, at])
        if 1 - weights @ gram[:at, at] < _INDEPENDENT:
            involved = (names[own] for own in np.flatnonzero(abs(weights) > 1e-6))
            others = [name for name in dict.fromkeys(involved) if name != names[at]]
            others = others[1:] if others[1:] and others[0] == names[0] else others
            raise InputError(
                f"The term {names[at]} is collinear with {' and '.join(others)}: no log of these "
                "cases can tell their effects apart. Remove one of them from the formula."
            )


def _check_grouped(design: Design, whole: Cases) -> None:
    """Raise for a group term whose levels are just those of another term."""
    # Numbered in order of appearance, equal partitions have equal codes.
    taken: dict[tuple[frozenset[Variable], bytes], str] = {}

    def key(term: Term, codes: Tensor) -> tuple[frozenset[Variable], bytes]:
        return frozenset(term), pd.factorize(codes.cpu().numpy())[0].tobytes()

    for block in design.fixed:
        codings = [design.codings[variable] for variable in block.term]
        slope = tuple(own.variable for own in codings if not own.levels)
        cells = combinations([own for own in codings if own.levels], whole)[1]
        taken[key(slope, cells)] = repr(block.name)
    for block, by in design.grouped:
        name, (codes, levels) = _group_name(block, by), whole.factor(*by)
        if len(levels) < 2:
            raise InputError(f"The term {name} has only one level. Remove it from the formula.")
        if (other := taken.setdefault(key(block.term, codes), name)) != name:
            raise InputError(
                f"The term {name} is collinear with {other}, which divides the rows in the same "
                "way. Remove one of them from the formula."
            )


def _group_name(block: Block, by: Sequence[str]) -> str:
    return f"({block.name}|{':'.join(by)})"
