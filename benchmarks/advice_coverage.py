"""How often all the limits of one piece of advice hold: python benchmarks/advice_coverage.py"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import expit

import idtprob

COST, CUTS = (0.2, 0.3), (0.25, 0.4)


@dataclass(frozen=True)
class Design:
    cases: int = 1000
    shape: tuple[float, float] = (2, 5)
    outcomes: str = "all"
    prevalence: tuple[float, float] | None = None
    raters: int = 1


DESIGNS = {
    "1,000 cases": Design(),
    "60 cases": Design(cases=60),
    "Prevalence 2%": Design(shape=(0.3, 15)),
    "Prevalence moved to 0.1–0.5": Design(prevalence=(0.1, 0.5)),
    "Risks, no outcomes": Design(outcomes="none"),
    "Outcomes only after a yes": Design(outcomes="after yes"),
    "200 cases, 10 raters each": Design(cases=200, raters=10),
}


def says_yes(risk):
    return expit(12 * (risk - 0.25))


def true_gains(design):
    """Of each other rule over the simulated decider at each corner, by quadrature."""
    risk = stats.beta.ppf((np.arange(200_000) + 0.5) / 200_000, *design.shape)
    more = np.array([risk >= cut for cut in (*CUTS, 0, 2)]) - says_yes(risk)
    hits, alarms = more @ risk / risk.sum(), more @ (1 - risk) / (1 - risk).sum()
    shares = design.prevalence or [risk.mean()]
    return np.array([(1 - c) * p * hits - c * (1 - p) * alarms for c in COST for p in shares])


def advice(design, rng):
    case = np.repeat(np.arange(design.cases), design.raters)
    risk = rng.beta(*design.shape, design.cases)
    outcome, risk = (rng.random(design.cases) < risk)[case], risk[case]
    yes = rng.random(len(case)) < says_yes(risk)
    seen = {"all": outcome, "none": None, "after yes": np.where(yes, outcome, np.nan)}
    log = idtprob.DecisionLog(
        yes, risk, outcome=seen[design.outcomes], case=case if design.raters > 1 else None
    )
    return idtprob.advise(log, thresholds=CUTS, cost=COST, prevalence=design.prevalence)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    print(
        "| Simulated log | All limits hold | The gain of the threshold 0.25 is established |\n"
        "|---|---|---|"
    )
    for name, design in DESIGNS.items():
        truth, rng, held = true_gains(design), np.random.default_rng(0), []
        for _ in range(runs):
            rules = list(advice(design, rng).rules.values())[1:]
            low, high = np.transpose([each.gain_limits for each in rules])
            held.append([((low <= truth) & (truth <= high)).all(), rules[0].verdict == "better"])
        print(f"| {name} | " + " | ".join(f"{each:.1%}" for each in np.mean(held, 0)) + " |")
