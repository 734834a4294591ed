"""Finds the modes of a posterior and the normal approximation at each."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from scipy import linalg, optimize, special
from torch.distributions import biject_to

from idtprob.core.arrays import Floats
from idtprob.core.errors import SolverFailure
from idtprob.core.progress import track
from idtprob.solvers.inference.bayes.coordinates import Anchor
from idtprob.solvers.inference.bayes.density import Density
from idtprob.solvers.inference.bayes.slopes import TracedSlopes

# Up to this size a stencil of values is cheaper than gradients, and needs none to exist.
STENCIL_SIZE = 5
_STENCIL_STEP = 0.1
_STARTS = 4
_STEP_LENGTHS = np.array([0.0, 0.02, 0.1, 0.3, 0.6, 1.0, 1.6, 3.0])
_NEGLIGIBLE_SHARE = 1e-3


@dataclass(frozen=True)
class Mode:
    """A normal approximation: ``centre + factor @ standard normal``, with ``factor`` triangular."""

    centre: Floats
    factor: Floats
    log_density: float

    @property
    def log_mass(self) -> float:
        """Up to a constant that all modes share."""
        return self.log_density + float(np.log(np.diag(self.factor)).sum())

    def from_standard(self, standard: Floats) -> Floats:
        return self.centre + standard @ self.factor.T

    def to_standard(self, points: Floats) -> Floats:
        return linalg.solve_triangular(self.factor, (points - self.centre).T, lower=True).T


class NoSupport(SolverFailure):
    """The posterior density was zero wherever it was tried."""


def find_modes(
    density: Density, rng: np.random.Generator, start: list[Mode] | None = None
) -> tuple[Density, list[Mode]]:
    """The density in well-chosen coordinates, and its modes that matter, heaviest first."""
    hierarchical = any(site.conditional for site in density.traits.continuous)
    if density.size <= STENCIL_SIZE and not hierarchical:
        found = _newton(density, start or best_of_prior(density, rng))
    else:
        if start is None:
            start = best_of_prior(density, rng)[: 1 if hierarchical else _STARTS]
            for _ in range(3 if hierarchical else 0):
                density, start = _anchor(density, _climb(density, start[0]))
        found = [_climb(density, mode) for mode in start]

    modes: list[Mode] = []
    for mode in sorted(found, key=lambda mode: -mode.log_density):
        apart = (np.linalg.norm(other.to_standard(mode.centre)) > 3 for other in modes)
        if np.isfinite(mode.log_density) and all(apart):
            modes.append(mode)
    if not modes:
        raise NoSupport("no parameter value was found under which the log is possible")
    shares = special.softmax([mode.log_mass for mode in modes])
    return density, [modes[i] for i in np.argsort(-shares) if shares[i] > _NEGLIGIBLE_SHARE]


def best_of_prior(density: Density, rng: np.random.Generator) -> list[Mode]:
    sites, anchored = (
        density.traits.continuous,
        density.point(torch.zeros(density.size)).anchored,
    )
    centre, spread = np.zeros(density.size), np.ones(density.size)
    for site in sites:
        if site.name not in anchored:
            place = density.coordinates.slices[site.name]
            centre[place] = site.centre.flatten().cpu().numpy()
            spread[place] = site.spread.flatten().cpu().numpy()
    # Where a model allows few parameter values, only many tries find one.
    for count in (
        int(np.clip(3e6 // density.cost, 8, 64)),
        int(np.clip(1e8 // density.cost, 8, 8192)),
    ):
        points = centre + spread * rng.standard_normal((count, density.size))
        points[0] = centre
        if anchored:
            points = centre + (points - centre) / 10
        else:
            _aim_at_the_risks(points[1::2], centre, density, rng)
        values = density(points)
        if np.isfinite(values).any():
            break
    best = [i for i in np.argsort(-values)[:_STARTS] if np.isfinite(values[i])]
    if not best:
        raise NoSupport("no parameter value was found under which the log is possible")
    return [Mode(points[i], np.diag(spread / 4), values[i]) for i in best]


def _aim_at_the_risks(
    points: Floats, centre: Floats, density: Density, rng: np.random.Generator
) -> None:
    """Move starts to observed risks and into the priors' tails, where rare risks put the mode."""
    site = density.coordinates.sites.get(density.traits.cost_site)
    if site is not None:
        points += 3 * (points - centre)
        risks = density.cases.risk[rng.integers(len(density.cases), size=len(points))]
        free = biject_to(site.support).inv(risks).cpu().numpy()
        points[:, 0] = np.where(np.abs(free) < 30, free, centre[0])


def _newton(density: Density, starts: list[Mode]) -> list[Mode]:
    """Newton's method from every start at once, with derivatives from a stencil of values."""
    size = density.size
    centre = np.array([mode.centre for mode in starts])
    factor = np.array([mode.factor for mode in starts])
    value = np.full(len(starts), -np.inf)
    offsets, to_gradient, to_hessian = stencil(size)
    active = np.arange(len(starts))
    for _ in track(range(60), "Finding the mode", 60):
        around = centre[active, None] + offsets @ factor[active].mT
        values = density(around.reshape(-1, size)).reshape(len(active), -1)
        value[active] = values[:, 0]
        usable = np.asarray(np.isfinite(values).all(axis=1))
        values[~usable] = 0.0
        values -= values[:, :1].copy()
        curvature, axes = np.linalg.eigh(-(values @ to_hessian).reshape(-1, size, size))
        # Absolute values climb out of saddles; a stencil that leaves the support shrinks.
        curvature = np.where(usable[:, None], np.maximum(np.abs(curvature), 0.1), 16.0)
        whitening = axes / np.sqrt(curvature)[:, None]
        step = np.einsum("si,sij->sj", values @ to_gradient, whitening)
        factor[active] = factor[active] @ whitening
        direction = np.einsum("sij,sj->si", factor[active], step)
        settled = (np.linalg.norm(step, axis=1) < 0.1) & (
            np.abs(np.log(curvature)).max(axis=1) < 0.7
        )
        active, direction = active[~settled], direction[~settled]
        if not len(active):
            break
        direction /= np.maximum(1, np.abs(direction).max(axis=1, keepdims=True) / 3)
        line = centre[active, None] + _STEP_LENGTHS[:, None] * direction[:, None]
        values = density(line.reshape(-1, size)).reshape(len(active), -1)
        best = values.argmax(axis=1)
        gain = values.max(axis=1) - value[active]
        centre[active], value[active] = line[np.arange(len(active)), best], values.max(axis=1)
        active = active[(gain > 1e-3) | (np.abs(np.log(curvature[~settled])).max(axis=1) > 0.7)]
        if not len(active):
            break
    return [Mode(*parts) for parts in zip(centre, map(triangular, factor), value, strict=True)]


@cache
def stencil(size: int) -> tuple[Floats, Floats, Floats]:
    """Offsets around 0, and the linear maps from the values there to gradient and Hessian."""
    unit = np.eye(size)
    pairs = [unit[i] + sign * unit[j] for i in range(size) for j in range(i) for sign in (1, -1)]
    half = np.array([*unit, *pairs])
    offsets = _STENCIL_STEP * np.concatenate([np.zeros((1, size)), half, -half])
    quadratic = np.einsum("pi,pj->pij", offsets, offsets).reshape(len(offsets), -1) / 2
    solution = np.linalg.pinv(np.hstack([offsets, quadratic])).T
    return offsets, solution[:, :size], solution[:, size:]


def triangular(factor: Floats) -> Floats:
    """The Cholesky factor of ``factor @ factor.T``, without squaring its condition number."""
    lower = linalg.qr(factor.T, mode="r")[0].T
    return lower * np.where(np.diag(lower) < 0, -1.0, 1.0)


def _climb(density: Density, start: Mode) -> Mode:
    """L-BFGS in the start's units, then the curvature from differences of gradients."""

    slopes = TracedSlopes(density, start.centre[None])
    steps = iter(track(itertools.count(), "Finding the mode", 200))

    def objective(standard: Floats) -> tuple[float, Floats]:
        next(steps)
        value, gradient = slopes.with_gradient(start.from_standard(standard[None]))
        return min(-float(value[0]), 1e100), -gradient[0] @ start.factor

    options = {"maxiter": 200, "gtol": 1e-3, "ftol": 1e-12}
    best = optimize.minimize(
        objective, np.zeros(density.size), jac=True, method="L-BFGS-B", options=options
    )
    centre = start.from_standard(best.x)
    offsets = 1e-4 * np.eye(density.size)
    gradients = density.with_gradient(torch.as_tensor(centre + np.vstack([offsets, -offsets])))[1]
    ahead, behind = np.split(gradients.cpu().numpy(), 2)
    hessian = (behind - ahead) / 2e-4
    scale = 1 / np.sqrt(np.maximum(np.abs(np.diag(hessian)), 1e-2))
    curvature, axes = np.linalg.eigh((hessian + hessian.T) / 2 * scale * scale[:, None])
    factor = scale[:, None] * axes / np.sqrt(np.maximum(np.abs(curvature), 1e-6))
    return Mode(centre, triangular(factor), -best.fun if best.fun < 1e100 else -np.inf)


def _anchor(density: Density, mode: Mode) -> tuple[Density, list[Mode]]:
    """Anchor each hierarchical site at the likelihood's slope and curvature near the mode."""
    centre = torch.as_tensor(mode.centre.copy())
    slope = density.with_gradient(centre[None])[1][0]
    curvature = torch.as_tensor((np.linalg.inv(mode.factor) ** 2).sum(axis=0))
    scale = np.linalg.norm(mode.factor, axis=1)
    anchors = {}
    for name, (prior, mean, sd) in density.point(centre).anchored.items():
        place, shape = density.coordinates.slices[name], density.coordinates.sites[name].shape
        value = mean + sd * centre[place].reshape(shape)
        prior_precision = prior.scale**-2
        precision = (curvature[place].reshape(shape) / sd**2 - prior_precision).clamp_min(0)
        data_slope = slope[place].reshape(shape) / sd + (value - prior.loc) * prior_precision
        anchors[name] = Anchor(precision, precision * value + data_slope)
        centre[place], scale[place] = 0.0, 1.0
    return density.anchored(anchors), [Mode(centre.cpu().numpy(), np.diag(scale), mode.log_density)]
