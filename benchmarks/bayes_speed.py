"""Times ``idtprob.fit`` beside NumPyro's NUTS on the same simulated logs and priors.

The peer's time is that for an effective sample of 1,000, in float64, with and without compilation.
Each side runs in a process of its own, after its imports. Needs the ``benchmark`` extra.
"""

import argparse
import json
import resource
import subprocess
import sys
import time

import numpy as np
from jax_compiling import compilation_clock

TARGETS = {10_000: 50, 1_000_000: 200}
MOST_GB = 2.0
EFFECTIVE_SAMPLE = 1000
WARM_UP = 500
SHARES = [0.025, 0.5, 0.975]


def simulated(model, rows):
    rng = np.random.default_rng(0)
    risk, trial = rng.beta(2, 3, rows), np.linspace(-1, 1, rows)
    sharpness = 15 * np.exp(-0.4 * trial * (model == "tiring"))
    return risk, trial, rng.random(rows) < 1 / (1 + np.exp(-sharpness * (risk - 0.2)))


def ours(model, rows):
    import pyro
    import pyro.distributions as dist

    from idtprob import DecisionLog, fit
    from idtprob.models import Boltzmann, DecisionMaker

    class Tiring(DecisionMaker):
        """A user's own model, with three parameters and a second column."""

        def choose(self, risk, cost, cases):
            beta = pyro.sample("beta", dist.LogNormal(np.log(10), 2.0))
            fatigue = pyro.sample("fatigue", dist.Normal(0.0, 1.0))
            return dist.Bernoulli(logits=beta * (-fatigue * cases["trial"]).exp() * (risk - cost))

    risk, trial, decision = simulated(model, rows)
    seconds = []
    for seed in range(6):
        start = time.perf_counter()
        log = DecisionLog(decision, risk, columns={"trial": trial})
        estimate = fit(Tiring() if model == "tiring" else Boltzmann(), log, seed=seed)
        seconds.append(time.perf_counter() - start)
    return {
        "first": seconds[0],
        "seconds": float(np.median(seconds[1:])),
        "gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
        "c": [estimate.low, estimate.c, estimate.high],
    }


def peer(model, rows):
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist
    from numpyro.diagnostics import effective_sample_size
    from numpyro.infer import MCMC, NUTS

    numpyro.enable_x64()
    compiled_since = compilation_clock()

    def program(risk, trial, decision):
        c = numpyro.sample("c", dist.Uniform(0, 1))
        beta = numpyro.sample("beta", dist.LogNormal(np.log(10), 2))
        if model == "tiring":
            beta = beta * jnp.exp(-numpyro.sample("fatigue", dist.Normal(0, 1)) * trial)
        numpyro.sample("decision", dist.Bernoulli(logits=beta * (risk - c)), obs=decision)

    data = [jnp.asarray(each, dtype=float) for each in simulated(model, rows)]
    start = time.perf_counter()
    sampler = MCMC(
        NUTS(program), num_warmup=WARM_UP, num_samples=EFFECTIVE_SAMPLE, progress_bar=False
    )
    sampler.run(jax.random.key(0), *data)
    draws = {name: np.asarray(each) for name, each in sampler.get_samples().items()}
    total = time.perf_counter() - start
    compiled = compiled_since(start)
    effective = min(float(effective_sample_size(each[None])) for each in draws.values())
    iterations = WARM_UP + EFFECTIVE_SAMPLE * EFFECTIVE_SAMPLE / effective
    running = (total - compiled) * iterations / (WARM_UP + EFFECTIVE_SAMPLE)
    return {
        "with": running + compiled,
        "without": running,
        "c": np.quantile(draws["c"], SHARES).tolist(),
        "sd": float(draws["c"].std()),
    }


def in_own_process(side, model, rows):
    command = [sys.executable, __file__, "--side", side, "--model", model, "--rows", str(rows)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=list(TARGETS))
    parser.add_argument("--model", nargs="+", default=["boltzmann", "tiring"])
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
    for rows in given.rows:
        for model in given.model:
            own, other = (in_own_process(side, model, rows) for side in ("ours", "peer"))
            ratio, bare = other["with"] / own["seconds"], other["without"] / own["seconds"]
            gap = abs(own["c"][1] - other["c"][1]) / other["sd"]
            missed |= ratio < TARGETS.get(rows, 0) or own["gb"] > MOST_GB
            print(
                f"| {model} | {rows:,} | {own['seconds']:.3f} s ({own['first']:.2f} s) "
                f"| {other['with']:.1f} s | {other['without']:.1f} s | {ratio:.0f}, {bare:.0f} "
                f"| {own['gb']:.2f} GB | {gap:.2f} sd |",
                flush=True,
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
