import numpy as np
import pandas as pd
import pytest

from idtprob import DecisionLog, fit
from idtprob.models import Boltzmann, Optimal

SEEN = ["age", "female", "priors_count", "juv_fel_count", "juv_misd_count", "felony"]


def log_of(file, **roles):
    return DecisionLog.from_frame(pd.read_csv(file), decision="decision", **roles)


def test_perception_with_its_known_risk(real_data):
    log = log_of(real_data / "perception_a.csv", risk="risk")
    estimate, minimax = fit(Boltzmann(), log), fit(Boltzmann(), log, "minimax")
    assert estimate.c == pytest.approx(0.509, abs=0.003)
    assert minimax.low < 0.509 < minimax.high
    assert fit(Optimal(), log).status == "assumption refuted"


def test_perception_with_a_u_shaped_risk_to_estimate(real_data):
    log = log_of(real_data / "perception_b.csv", outcome="outcome", features=["orientation"])
    estimate = fit(Boltzmann(), log)
    assert estimate.c == pytest.approx(0.530, abs=0.03)
    assert estimate.approximate


def test_raters_get_an_interval_twice_as_wide_as_the_plug_in_one(real_data):
    from sklearn.linear_model import LogisticRegression

    file = real_data / "recidivism_raters.csv"
    log = log_of(file, outcome="outcome", features=SEEN, case="case")
    linear = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(log.features, log.outcome)
    plug_in = fit(Boltzmann(), DecisionLog(log.decision, linear.predict_proba(log.features)[:, 1]))
    estimate = fit(Boltzmann(), log)
    assert plug_in.c == pytest.approx(0.460, abs=0.010)
    assert estimate.low < 0.46 < estimate.high
    assert 2 * (plug_in.high - plug_in.low) <= estimate.high - estimate.low < 0.15


def test_raters_without_their_case_column_prompt_a_warning(real_data):
    log = log_of(real_data / "recidivism_raters.csv", outcome="outcome", features=SEEN)
    assert any("--case" in each for each in fit(Boltzmann(), log, "minimax").warnings)
