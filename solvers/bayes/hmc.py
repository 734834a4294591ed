"""Hamiltonian Monte Carlo with every chain in one vectorised run of the model."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from pyro.ops.dual_averaging import DualAveraging
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from idtprob.core.arrays import Floats
from idtprob.core.errors import SolverFailure
from idtprob.core.progress import track
from idtprob.solvers.bayes.anchoring import anchors_from_draws, carried_over
from idtprob.solvers.bayes.density import Density
from idtprob.solvers.bayes.modes import Mode
from idtprob.solvers.bayes.samples import MOST_DIVERGENT, Sample, judge_chains

_CHAINS = 12
_WINDOWS = (30, 40, 60)  # of warm-up; the scales are re-estimated after each
_SETTLING = 40
_MOST_LEAPFROGS = 32
_MOST_ROUNDS = 5
_MOST_GRADIENTS = 20_000  # no further round starts after this many
_HOPELESS_R_HAT = 1.2
_DIVERGENCE = 1000.0


def hmc(density: Density, modes: list[Mode], draws: int, rng: np.random.Generator) -> Sample:
    """Chains preconditioned by the curvature at the mode, run on until they pass or cannot."""
    chains = _Chains(density, modes, rng)
    for length in track(_WINDOWS, "Warming up the chains", len(_WINDOWS)):
        chains.rescale(chains.adapt(length, 0.8)[:, length // 4 :])
    acceptance = 0.85
    chains.adapt(_SETTLING, acceptance)

    length = max(-(-draws // _CHAINS), 150)
    kept: list[Floats] = []
    for _ in range(_MOST_ROUNDS):
        if not kept:
            chains.divergences = 0
        kept += [chains.transition()[0] for _ in track(range(length), "Sampling", length)]
        run = np.stack(kept, axis=1)
        divergent = chains.divergences / (_CHAINS * len(kept))
        diagnostics, failure = judge_chains(run, divergent, draws)
        if failure is None:
            thinned = torch.as_tensor(run[:, :: len(kept) // length].reshape(-1, density.size))
            points = carried_over(thinned, chains.density, density).cpu().numpy()
            return Sample(points, diagnostics, _CHAINS)
        hopeless = diagnostics["r_hat"] > _HOPELESS_R_HAT and len(kept) > length
        if hopeless or chains.gradients_used > _MOST_GRADIENTS:
            break
        if divergent > MOST_DIVERGENT and acceptance < 0.98:
            acceptance, kept = 1 - (1 - acceptance) / 3, []
            chains.rescale(run)
            chains.adapt(_SETTLING, acceptance)
    raise SolverFailure(str(failure), diagnostics)


class _Chains:
    def __init__(self, density: Density, modes: list[Mode], rng: np.random.Generator) -> None:
        self.density, self._rng, self._frame = density, rng, modes[0]
        self.divergences = self.gradients_used = 0
        self._step = 1 / density.size**0.25
        starts = [modes[chain % len(modes)] for chain in range(_CHAINS)]
        scattered = np.array(
            [mode.from_standard(rng.standard_normal(density.size)) for mode in starts]
        )
        centres = np.array([mode.centre for mode in starts])
        possible = np.isfinite(density(scattered))[:, None]
        self._points = torch.as_tensor(np.where(possible, scattered, centres))
        self._restart()

    def _restart(self) -> None:
        self._with_gradient = _traced(self.density, self._points)
        self._values, self._gradients = self._with_gradient(self._points)

    def adapt(self, length: int, acceptance: float) -> Floats:
        """Tune the step size for ``length`` transitions, and return them by chain."""
        averaging = DualAveraging(prox_center=np.log(self._step), gamma=0.2, t0=5)
        visited = []
        for _ in range(length):
            points, accepted = self.transition()
            visited.append(points)
            averaging.step(acceptance - accepted)
            self._step = min(float(np.exp(averaging.get_state()[0])), 1.5)
        self._step = min(float(np.exp(averaging.get_state()[1])), 1.5)
        return np.stack(visited, axis=1)

    def rescale(self, run: Floats) -> None:
        """Precondition by the chains' own covariance, as far as there are draws to estimate it."""
        size = self.density.size
        draws = torch.as_tensor(run.reshape(-1, size))
        if anchors := anchors_from_draws(self.density, draws):
            before, self.density = self.density, self.density.anchored(anchors)
            draws, self._points = (
                carried_over(each, before, self.density) for each in (draws, self._points)
            )
            self._restart()
        standard = self._frame.to_standard(draws.cpu().numpy())
        covariance = np.atleast_2d(np.cov(standard.T))
        trust = len(standard) / (len(standard) + size**2)
        covariance = trust * covariance + np.diag((1 - trust) * np.diag(covariance) + 1e-3)
        factor = self._frame.factor @ np.linalg.cholesky(covariance)
        self._frame = Mode(self._frame.centre, factor, 0.0)

    def transition(self) -> tuple[Floats, float]:
        """One trajectory per chain. Returns the new points and the mean chance of acceptance."""
        rng, factor = self._rng, torch.as_tensor(self._frame.factor)
        # About a quarter period of a standard normal, jittered against resonance.
        leapfrogs = int(np.clip(np.ceil(rng.uniform(0.8, 2.6) / self._step), 1, _MOST_LEAPFROGS))
        step = torch.as_tensor(self._step * rng.uniform(0.6, 1.2, (_CHAINS, 1)))
        momentum = torch.as_tensor(rng.standard_normal(self._points.shape))
        start_energy = _energy(self._values, momentum)
        points, gradients = self._points, self._gradients
        for _ in range(leapfrogs):
            momentum = momentum + step / 2 * gradients @ factor
            points = points + step * momentum @ factor.T
            values, gradients = self._with_gradient(points)
            momentum = momentum + step / 2 * gradients @ factor
        self.gradients_used += leapfrogs
        error = (_energy(values, momentum) - start_energy).nan_to_num(torch.inf, torch.inf)
        self.divergences += int((error > _DIVERGENCE).sum())
        chance = (-error).clamp_max(0).exp()
        accept = torch.as_tensor(rng.random(_CHAINS)) < chance
        self._points = torch.where(accept[:, None], points, self._points)
        self._gradients = torch.where(accept[:, None], gradients, self._gradients)
        self._values = torch.where(accept, values, self._values)
        return self._points.cpu().numpy(), float(chance.mean())


def _traced(density: Density, example: Tensor) -> Callable[[Tensor], tuple[Tensor, Tensor]]:
    """``density.with_gradient`` as a flat list of tensor operations, free of Pyro's overhead."""
    try:
        graph = make_fx(lambda points: density.with_gradient(points))(example)
    except RuntimeError:  # the model branches on a sampled value
        return density.with_gradient
    graph.graph.eliminate_dead_code()
    graph.recompile()
    return graph.forward


def _energy(log_density: Tensor, momentum: Tensor) -> Tensor:
    return momentum.square().sum(1) / 2 - log_density
