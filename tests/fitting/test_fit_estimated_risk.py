import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

from idtprob import fit
from idtprob.models import Boltzmann

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/estimated_risk_coverage.py"))


@pytest.mark.parametrize("method", ["bayes", "minimax"])
def test_intervals_cover_when_the_risk_is_estimated(method):
    runs = [
        BENCHMARK["measure"](truth, method, i) for truth in ("linear", "curved") for i in range(3)
    ]
    assert sum(run.covers for run in runs) >= stats.binom.ppf(0.005, len(runs), 0.95)
    assert np.median([run.width for run in runs]) < {"bayes": 0.07, "minimax": 0.2}[method]
    assert all(run.approximate for run in runs)


def test_the_interval_has_the_width_that_the_delta_method_gives():
    """With a linear truth, the risk model's error at the threshold has a closed form."""
    log = BENCHMARK["simulate"]("linear", 0)
    design = np.column_stack([np.ones(len(log)), log.features])
    risk = stats.logistic.cdf(BENCHMARK["LOG_ODDS"]["linear"](log.features.to_numpy()))
    slope, borderline = risk * (1 - risk), stats.logistic.pdf(15 * (risk - 0.2))
    gradient = np.average(design * slope[:, None], axis=0, weights=borderline)
    from_risk = 2 * 1.96 * np.sqrt(gradient @ np.linalg.solve(design.T * slope @ design, gradient))

    estimate = fit(Boltzmann(), log)
    from_decisions = np.ptp(estimate.diagnostics["face_value_interval"])
    expected = np.hypot(from_risk, from_decisions)
    assert estimate.high - estimate.low == pytest.approx(expected, rel=0.2)
    assert estimate.warnings == ()


def test_a_classifier_can_estimate_the_risk_and_the_seed_fixes_it():
    log = BENCHMARK["simulate"]("linear", 0)
    first, again = (fit(Boltzmann(), log, "minimax", risk_model=LogisticRegression()) for _ in "12")
    assert first == again
    assert first.low < 0.2 < first.high
    assert "LogisticRegression" in first.assumption
