"""Times ``idtprob.fit`` beside NumPyro's NUTS on the same simulated logs and priors.

The peer's time is that for an effective sample of 1,000, in float64, with and without compilation.
A fit that does not converge is reported, and counts as endless.
Each side runs in a process of its own, after its imports. Needs the ``benchmark`` extra.
"""

import argparse
import json
import sys
import time

import numpy as np
from nuts_peer import in_own_process, peak_gb, timed_nuts
from scipy.special import expit

# (model, rows): how many times as fast as the peer it must be
TARGETS = {
    ("guessing", 400): 1,
    ("two-costs", 400): 1,
    ("boltzmann", 10_000): 50,
    ("tiring", 10_000): 50,
    ("boltzmann", 1_000_000): 200,
    ("tiring", 1_000_000): 200,
}
MOST_GB = 2.0


def simulated(model, rows):
    rng = np.random.default_rng(0)
    risk, trial = rng.beta(2, 3, rows), np.linspace(-1, 1, rows)
    chance = expit(15 * np.exp(-0.4 * trial * (model == "tiring")) * (risk - 0.2))
    other = {"guessing": 0.4, "two-costs": expit(15 * (risk - 0.6))}.get(model, chance)
    return risk, trial, rng.random(rows) < 0.75 * chance + 0.25 * other


def ours(model, rows):
    import pyro
    import pyro.distributions as dist
    import torch

    from idtprob import DecisionLog, SolverFailure, fit
    from idtprob.models import Boltzmann, DecisionMaker

    class Tiring(DecisionMaker):
        """A user's own model, with three parameters and a second column."""

        def choose(self, risk, cost, cases):
            beta = pyro.sample("beta", dist.LogNormal(np.log(10), 2.0))
            fatigue = pyro.sample("fatigue", dist.Normal(0.0, 1.0))
            return dist.Bernoulli(logits=beta * (-fatigue * cases["trial"]).exp() * (risk - cost))

    class Mixture(DecisionMaker):
        """With four parameters: in a share of the rows it guesses, or uses a second cost."""

        def choose(self, risk, cost, cases):
            beta = pyro.sample("beta", dist.LogNormal(np.log(10), 2.0))
            share = pyro.sample("share", dist.Beta(1.0, 4.0))
            other = pyro.sample("other", dist.Uniform(0.0, 1.0))
            other = other if model == "guessing" else torch.sigmoid(beta * (risk - other))
            return dist.Bernoulli((1 - share) * torch.sigmoid(beta * (risk - cost)) + share * other)

    risk, trial, decision = simulated(model, rows)
    rule, seconds = {"tiring": Tiring, "boltzmann": Boltzmann}.get(model, Mixture), []
    for seed in range(6):
        start = time.perf_counter()
        log = DecisionLog(decision, risk, columns={"trial": trial})
        try:
            estimate = fit(rule(), log, seed=seed, progress=False)
            seconds.append(time.perf_counter() - start)
        except SolverFailure:
            print(f"{model}: the fit with seed {seed} did not converge.", file=sys.stderr)
            seconds.append(float("inf"))
    return {
        "first": seconds[0],
        "seconds": float(np.median(seconds[1:])),
        "gb": peak_gb(),
        "c": float(np.median(estimate.posterior.draws["c"])),
    }


def peer(model, rows):
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    numpyro.enable_x64()

    def program(risk, trial, decision):
        c = numpyro.sample("c", dist.Uniform(0, 1))
        beta = numpyro.sample("beta", dist.LogNormal(np.log(10), 2))
        if model == "tiring":
            beta = beta * jnp.exp(-numpyro.sample("fatigue", dist.Normal(0, 1)) * trial)
        choice = dist.Bernoulli(logits=beta * (risk - c))
        if model in ("guessing", "two-costs"):
            share = numpyro.sample("share", dist.Beta(1, 4))
            other = numpyro.sample("other", dist.Uniform(0, 1))
            other = other if model == "guessing" else jax.nn.sigmoid(beta * (risk - other))
            choice = dist.Bernoulli((1 - share) * choice.probs + share * other)
        numpyro.sample("decision", choice, obs=decision)

    data = [jnp.asarray(each, dtype=float) for each in simulated(model, rows)]
    draws, seconds = timed_nuts(program, *data)
    return seconds | {"c": float(np.median(draws["c"])), "sd": float(draws["c"].std())}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", help="only the logs of these sizes")
    parser.add_argument("--model", nargs="+", help="only these models")
    parser.add_argument("--side", choices=["ours", "peer"], help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.side:
        print(json.dumps({"ours": ours, "peer": peer}[given.side](given.model[0], given.rows[0])))
        return 0

    missed = False
    print(
        "| Model | Rows | idtprob (first call) | NumPyro | without compiling | Ratios "
        "| Peak | Gap in c |"
    )
    print("|---" * 8 + "|")
    for (model, rows), target in TARGETS.items():
        if model not in (given.model or [model]) or rows not in (given.rows or [rows]):
            continue
        own, other = (
            in_own_process(__file__, "--side", side, "--model", model, "--rows", rows)
            for side in ("ours", "peer")
        )
        ratio, bare = other["with"] / own["seconds"], other["without"] / own["seconds"]
        missed |= ratio < target or own["gb"] > MOST_GB
        print(
            f"| {model} | {rows:,} | {own['seconds']:.3f} s ({own['first']:.2f} s) "
            f"| {other['with']:.1f} s | {other['without']:.1f} s | {ratio:.1f}, {bare:.1f} "
            f"| {own['gb']:.2f} GB | {abs(own['c'] - other['c']) / other['sd']:.2f} sd |",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
