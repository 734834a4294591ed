"""How often the threshold test is right on simulated counts, also where its priors are wrong.

Three groups are seen at 30 sites, with about 3,000 cases a cell. "Face value" is what the published
priors alone would say.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr

import idtprob

SITES = 30
# Each group's usual c; the spread of the groups' terms; whether sites choose a c or, as the model
# has it, a signal threshold without regard to their risks.
SCENARIOS = {
    "equal c, the model holds": ((0.2, 0.2, 0.2), 0.1, False),
    "c of 0.2, 0.2 and 0.1, the model holds": ((0.2, 0.2, 0.1), 0.1, False),
    "equal c, groups' risks 4 times as far apart": ((0.2, 0.2, 0.2), 0.4, False),
    "equal c, each site sets one c for all groups": ((0.2, 0.2, 0.2), 0.1, True),
}


def simulated(rng, c, group_scale, sites_choose_c):
    """The counts and each group's true c."""

    def terms(mean):
        others = rng.normal(0, 0.1, (SITES - 1, 1))
        return rng.normal(mean, group_scale, 3) + np.vstack([0, others])

    phi, delta = expit(terms(-2.5)), np.exp(terms(0.2))
    if sites_choose_c:
        t = (logit(c) + rng.normal(0, 0.25, (SITES, 1)) - logit(phi)) / delta + delta / 2
    else:
        t = rng.normal((logit(c) - logit(phi[0])) / delta[0] + delta[0] / 2, 0.2, (SITES, 3))
    costs = expit(logit(phi) + delta * (t - delta / 2))
    sizes = np.sort(2500 * rng.lognormal(0, 0.6, (SITES, 1)), axis=0)[::-1]
    cases = np.tile(sizes.astype(int), 3)
    hit, false_alarm = phi * ndtr(delta - t), (1 - phi) * ndtr(-t)
    selected = rng.binomial(cases, hit + false_alarm)
    counts = {"cases": cases, "selected": selected}
    counts["hits"] = rng.binomial(selected, hit / (hit + false_alarm))
    index = pd.MultiIndex.from_product([range(SITES), list("ABC")], names=["site", "group"])
    table = pd.DataFrame({name: each.ravel() for name, each in counts.items()}, index)
    return table.reset_index(), cases.sum(1) @ costs / cases.sum()


def outcome(seed, scenario):
    table, truth = simulated(np.random.default_rng(seed), *scenario)
    test = idtprob.threshold_test(table, seed=seed)
    ends = [pair.face_value or (pair.low or 0, pair.high or 0) for pair in test.differences]
    margin = test.differences[0].margin
    frame = test.to_frame()
    return {
        "no answer": frame["c"].isna().all(),
        "any different": any(pair.verdict == "different" for pair in test.differences),
        "at face value": any(low * high > 0 and max(-low, high) > margin for low, high in ends),
        "intervals that miss c": ((truth < frame["low"]) | (truth > frame["high"])).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    for name, scenario in SCENARIOS.items():
        shares = pd.DataFrame([outcome(seed, scenario) for seed in range(runs)]).mean()
        print(f"{name}: " + "; ".join(f"{k} {v:.0%}" for k, v in shares.items()), flush=True)


if __name__ == "__main__":
    main()
