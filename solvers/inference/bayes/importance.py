"""Corrects an approximate posterior by Pareto-smoothed importance weights."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from idtprob.core.arrays import Floats
from idtprob.core.errors import SolverFailure
from idtprob.solvers.inference.bayes.density import Density
from idtprob.solvers.inference.bayes.modes import Mode
from idtprob.solvers.inference.bayes.posterior import Sample

MOST_PARETO_K = 0.7
# Weights that never pass this multiple of their mean have no heavy tail. Their k is then that of
# the few draws beyond a plateau, and can be anything.
_LEVEL_WEIGHT = 10
_PILOT = 2048
_OVERSAMPLING = 8
_FEW_ROWS = 1000


def pareto_smoothed(log_weights: Floats) -> tuple[Floats, Floats]:
    """Normalised log weights along the last axis, and their Pareto k (Vehtari et al. 2024)."""
    from arviz_stats.base import array_stats  # slow to import, and quadrature does without

    relative = np.maximum(log_weights - log_weights.max(axis=-1, keepdims=True), -700.0)
    smoothed, shape = np.empty_like(relative), np.zeros(relative.shape[:-1])
    for row in np.ndindex(shape.shape):
        try:
            with np.errstate(all="ignore"):
                # ArviZ takes log-likelihoods, which are negated weights.
                smoothed[row], shape[row] = array_stats.psislw(-relative[row])
        except ValueError:  # the largest weights are all equal, so they have no tail
            smoothed[row] = relative[row]
    smoothed = np.where(np.isfinite(smoothed).all(axis=-1, keepdims=True), smoothed, relative)
    return smoothed - special.logsumexp(smoothed, axis=-1, keepdims=True), shape


def laplace(density: Density, modes: list[Mode], draws: int, rng: np.random.Generator) -> Sample:
    """A normal approximation at the mode, corrected by Pareto-smoothed weights."""
    pilot = _PILOT // _thrift(density)
    for _ in range(2 if len(modes) == 1 else 0):  # first match a pilot sample's moments
        points, weights, diagnostics = _weighted(density, modes, pilot, rng)
        if diagnostics["effective_sample"] < pilot / 100:
            raise SolverFailure("the posterior is far from normal", diagnostics)
        # Few effective draws cannot estimate a large covariance, so lean on the current one.
        trust = diagnostics["effective_sample"] / (
            diagnostics["effective_sample"] + density.size**2 / 2
        )
        standard = modes[0].to_standard(points)
        covariance = np.atleast_2d(np.cov(standard.T, aweights=weights))
        covariance = trust * covariance + (1 - trust) * np.diag(np.diag(covariance))
        factor = modes[0].factor @ np.linalg.cholesky(covariance)
        modes = [Mode(weights @ points, factor, 0.0)]
    return reweighted(density, modes, draws, rng)


def _thrift(density: Density) -> int:
    """A sequence's rows cannot be merged, so it gets about the effective sample of chains."""
    return 8 if density.traits.history.has_state and density.cost > _FEW_ROWS else 1


def reweighted(density: Density, modes: list[Mode], draws: int, rng: np.random.Generator) -> Sample:
    """Draws resampled from the approximation, if the weights show that to be reliable."""
    needed = 2 * draws // _thrift(density)
    count = 2 ** int(np.ceil(np.log2(max(_OVERSAMPLING * needed // 2, _PILOT))))
    points, weights, diagnostics = _weighted(density, modes, count, rng)
    if not (
        diagnostics["pareto_k"] <= MOST_PARETO_K or diagnostics["largest_weight"] < _LEVEL_WEIGHT
    ):
        reason = f"the weights' Pareto k is {diagnostics['pareto_k']:.3f}, above {MOST_PARETO_K}"
        raise SolverFailure(reason, diagnostics)
    if diagnostics["effective_sample"] < needed:
        reason = f"the effective sample is {diagnostics['effective_sample']:.0f}, below {needed}"
        raise SolverFailure(reason, diagnostics)
    # Resampling evenly along the first parameter, the cost, adds no noise to its quantiles.
    order = points[:, 0].argsort()
    chosen = np.searchsorted(np.cumsum(weights[order]), (np.arange(draws) + 0.5) / draws)
    return Sample(points[order[chosen]], diagnostics)


def _weighted(
    density: Density, modes: list[Mode], count: int, rng: np.random.Generator
) -> tuple[Floats, Floats, dict[str, Any]]:
    """Quasi-random points from a Student t around each mode, whose tails outlast a normal's."""
    from scipy.stats import qmc  # slow to import, and quadrature does without

    size, freedom = density.size, 6 + density.size
    uniform = qmc.Sobol(size + 1, seed=rng).random(count).clip(1e-12, 1 - 1e-12)
    standard = special.ndtri(uniform[:, :-1]) / np.sqrt(
        special.chdtri(freedom, uniform[:, -1:]) / freedom
    )
    component = np.arange(count) * len(modes) // count
    points = np.vstack(
        [mode.from_standard(standard[component == i]) for i, mode in enumerate(modes)]
    )
    proposal = [
        -(freedom + size) / 2 * np.log1p((mode.to_standard(points) ** 2).sum(axis=1) / freedom)
        - np.log(np.diag(mode.factor)).sum()
        for mode in modes
    ]
    log_weights = density(points) - special.logsumexp(proposal, axis=0)
    if not np.isfinite(log_weights).any():
        raise SolverFailure("the density was zero at every draw")
    smoothed, shape = pareto_smoothed(log_weights)
    weights = np.exp(smoothed)
    diagnostics = {
        "pareto_k": float(shape),
        "effective_sample": float(1 / (weights @ weights)),
        "largest_weight": float(count * special.softmax(log_weights).max()),
    }
    return points, weights, diagnostics
