"""Fits, paths, predictions and comparisons of deciders with a memory."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pyro
import pyro.distributions as dist
import pytest
import torch
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize
from scipy.special import expit, logit
from typer.testing import CliRunner

import idtprob
from idtprob import DecisionLog, InputError, ModelError, NoSolverError, models
from idtprob.cli import app
from idtprob.inference.checking.filtering import filtered
from idtprob.inference.fitting.memory import signs_of_memory
from idtprob.inference.fitting.readings import sentences
from idtprob.models import Boltzmann, Sticky
from idtprob.models.inference.deciders.isolation import isolated
from idtprob.solvers.inference.problem import FitProblem

ROLES = {"decision": "decision", "risk": "risk", "outcome": "outcome"}
LEARNER = Boltzmann(belief=models.LearnedBaseRate(base_rate=0.5))
DRIFTER = Boltzmann(beta=10, costs=models.DriftingCost(drift=0.06))


def changing(rows, people=2, seed=0):
    """Cases whose base rate changes every 50 rows, and whose risk assumes an even one."""
    rng = np.random.default_rng(seed)
    outcome = rng.random(rows) < np.repeat(rng.choice([0.2, 0.5, 0.8], rows // 50), 50)
    risk = expit(1.5 * rng.normal(np.where(outcome, 0.75, -0.75)))
    person, trial = np.divmod(np.arange(rows), rows // people)
    return pd.DataFrame({"risk": risk, "outcome": outcome, "sequence": person, "order": trial})


def logged(frame, **more):
    return DecisionLog.from_frame(frame, **ROLES, sequence="sequence", order="order", **more)


@pytest.fixture(scope="module")
def frame():
    values = {"c": 0.4, "beta": 9, "learning_rate": 0.15}
    return LEARNER.simulate(changing(1500), parameters=values).to_frame()


@pytest.fixture(scope="module")
def learner(frame):
    return idtprob.fit(LEARNER, logged(frame))


@pytest.fixture(scope="module")
def habit():
    log = Sticky(Boltzmann(0.4, beta=8), stickiness=1.2).simulate(changing(1000))
    return idtprob.fit(Sticky(Boltzmann(beta=8)), log)


@pytest.fixture(scope="module")
def drifter():
    steps = np.random.default_rng(0).normal(0, 0.06, 600).cumsum()
    cost, rng = expit(logit(0.4) + steps - steps.mean()), np.random.default_rng(1)
    risk = rng.random(600)
    log = DecisionLog(rng.random(600) < expit(10 * (risk - cost)), risk, order=np.arange(600))
    return idtprob.fit(DRIFTER, log), cost


def test_a_learner_is_recovered_and_not_accused_of_knowing_more(learner, frame):
    assert learner.low < 0.4 < learner.high
    assert learner.parameters["learning_rate"].low < 0.15 < learner.parameters["learning_rate"].high
    assert learner.warning_codes == ()
    static = idtprob.fit(Boltzmann(), logged(frame))
    assert {"private-information", "memory"} <= set(static.warning_codes)


def test_a_learner_who_does_know_more_is_still_caught(frame):
    peeks = np.random.default_rng(0).random(len(frame)) < 0.4
    log = logged(frame.assign(decision=frame["outcome"].where(peeks, frame["decision"])))
    assert "private-information" in idtprob.fit(LEARNER, log).warning_codes


def test_shuffled_rows_give_the_same_result(learner, frame):
    again = idtprob.fit(LEARNER, logged(frame.sample(frac=1, random_state=0)))
    assert again.to_dict() == learner.to_dict()


def test_a_dropped_row_and_an_assumed_order_are_said(frame):
    holed = frame.assign(risk=frame["risk"].mask(frame.index == 70))
    log = DecisionLog.from_frame(holed[:400], **ROLES, drop_missing=True)
    codes = idtprob.fit(Sticky(Boltzmann(beta=9)), log).warning_codes
    assert {"rows-skipped", "one-sequence"} <= set(codes)


@pytest.mark.parametrize("model", [LEARNER, DRIFTER, Sticky(Boltzmann())], ids=repr)
def test_minimax_declines_with_its_reason(model, frame):
    with pytest.raises(NoSolverError, match="one fixed cost and the logged risk"):
        idtprob.fit(model, logged(frame), "minimax")


def test_the_path_of_a_belief_is_the_fitted_learners(learner, frame):
    path = idtprob.paths(learner).query("sequence == '1'")
    told = pd.concat([pd.Series([0.5]), frame["outcome"][750:-1]])
    expected = told.ewm(alpha=learner.parameters["learning_rate"].median, adjust=False).mean()
    assert path["median"].tolist() == pytest.approx(expected.tolist(), abs=0.01)
    assert (path.index[0], path["step"].iloc[-1], *set(path["quantity"])) == (750, 750, "base_rate")
    line, _ = idtprob.plots.paths(learner, 1, ax=Figure().subplots()).lines
    assert line.get_ydata().tolist() == path["median"].tolist()


def test_the_band_of_a_drift_holds_the_true_cost(drifter):
    estimate, cost = drifter
    path = idtprob.paths(estimate)
    assert estimate.low < 0.4 < estimate.high
    assert np.mean((path["low"] < cost) & (cost < path["high"])) > 0.85
    assert np.corrcoef(path["median"], cost)[0, 1] > 0.8


def test_a_finding_says_what_c_means_when_it_moves(drifter):
    estimate = drifter[0]
    assert "c on average over time" in " ".join(sentences([estimate], [], has_outcomes=False))


def test_a_drift_is_scored_as_a_dense_gaussian_filter_scores_it(drifter):
    fitted = drifter[0]._fitted
    draws = {name: own[:1] for name, own in fitted.posterior.draws.items()}
    with isolated(0):
        ours = filtered(replace(fitted, face_value=replace(fitted.posterior, draws=draws)))[:, 0]
    walk, theirs = np.linspace(-6, 6, 1201), []
    belief = np.exp(-(walk**2) / (2 * 0.06**2 * 200))
    for risk, yes in zip(fitted.problem.risk, fitted.problem.log.decision, strict=True):
        chance = expit((2 * yes - 1) * 10 * (risk - expit(logit(draws["c"]) + walk)))
        belief /= belief.sum()
        theirs.append(np.log(belief @ chance))
        belief = gaussian_filter1d(belief * chance, 0.06 / (walk[1] - walk[0]))
    assert np.abs(ours - theirs).mean() < 0.001
    assert ours.sum() == pytest.approx(sum(theirs), abs=0.05)


def test_a_forecast_of_a_drift_starts_where_it_ended_and_widens(drifter):
    end = idtprob.paths(drifter[0])["median"].iloc[-1]
    ahead = idtprob.predict(drifter[0], np.full(300, end))
    widths = ahead["high"] - ahead["low"]
    assert ahead["probability"].iloc[0] == pytest.approx(0.5, abs=0.04)
    assert widths.iloc[-1] > 1.4 * widths.iloc[0]


def test_a_forecast_of_a_drift_follows_new_decisions(drifter):
    def after(decision):
        cases = pd.DataFrame({"risk": 0.4, "decision": [decision] * 25 + [None]})
        return idtprob.predict(drifter[0], cases)["probability"].iloc[-1]

    assert after(0) < 0.25 < 0.75 < after(1)


def test_new_rows_take_their_place_by_dates_spelled_as_in_the_log(frame):
    days = pd.date_range("2024-01-01", periods=150).strftime("%m/%d/%Y")
    table = frame[:150].assign(order=days)
    estimate = idtprob.fit(
        Boltzmann(beta=9, belief=models.LearnedBaseRate(0.15, 0.5)), logged(table)
    )

    def predicted(cases):
        return idtprob.predict(estimate, cases)["probability"].tolist()

    case = table[-1:].assign(risk=0.4)
    later = [predicted(case.assign(order=day)) for day in ("06/01/2024", "2024-06-01")]
    assert later == [predicted(case.drop(columns="order"))] * 2
    assert predicted(table[9::50]) == pytest.approx(predicted(table)[9::50])


def test_a_treatment_does_not_hide_feedback_from_the_decider(frame):
    model = Boltzmann(beta=9, belief=LEARNER.belief)
    plain, treated = (idtprob.fit(model, logged(frame, treatment=own)) for own in (False, True))
    assert treated.parameters == plain.parameters


def test_a_learner_of_a_steady_base_rate_that_the_risk_misstates_keeps_an_estimate():
    rng = np.random.default_rng(0)
    outcome = rng.random(3000) < 0.25
    risk = expit(1.5 * rng.normal(np.where(outcome, 0.75, -0.75)))
    model = Boltzmann(beta=9, belief=models.LearnedBaseRate(0.1, 0.5))
    cases = pd.DataFrame({"risk": risk, "outcome": outcome, "order": range(3000)})
    estimate = idtprob.fit(model, model.simulate(cases, parameters={"c": 0.5}))
    assert (estimate.status, estimate.warning_codes) == ("ok", ())


def test_a_nonlinear_update_is_never_taken_for_foresight(frame):
    class Saturating(models.Costs):
        def cost(self, cases):
            c = pyro.sample("c", dist.Uniform(0.0, 1.0))
            step = pyro.sample("step", dist.Normal(0.0, 1.0))
            shift = cases.carry(
                0.0, lambda at, row: torch.tanh(0.7 * at + step * (row.decision - row.outcome))
            )
            return torch.sigmoid(c.logit() + shift)

    log = logged(frame[600:850])
    for seed in range(8):
        assert FitProblem(
            Boltzmann(costs=Saturating()), log, log.risk, None, seed=seed
        ).traits.history.carries


def test_compare_finds_the_learner(frame):
    rivals = [
        Boltzmann(beta=9),
        Sticky(Boltzmann(beta=9)),
        Boltzmann(beta=9, belief=LEARNER.belief),
    ]
    best, *others = idtprob.compare(rivals, logged(frame)).hypotheses
    assert best.name == "boltzmann+learned-base-rate"
    assert not any(own.plausible for own in others)


def test_the_next_decision_follows_from_the_last(habit):
    draws, last = habit.posterior.draws, 2 * habit._fitted.problem.log.decision[-1] - 1

    def chance(before):
        return expit(8 * (0.45 - draws["c"]) + draws["stickiness"] * before)

    def predicted(**columns):
        return idtprob.predict(habit, pd.DataFrame({"risk": 0.45, **columns}))[
            "probability"
        ].tolist()

    known = predicted(sequence=[1, 1, "new", 1], decision=[0, 1, None, None])
    assert known == pytest.approx([chance(own).mean() for own in (last, -1, 0, 1)], abs=0.005)
    assert predicted(sequence=[1, 1], order=[501, 500], decision=[None, 0]) == known[1::-1]
    second = chance(last) * chance(1) + (1 - chance(last)) * chance(-1)
    assert predicted(sequence=[1, 1])[1] == pytest.approx(second.mean(), abs=0.03)


def test_runs_and_lags_refute_a_static_model_but_not_the_true_one(habit):
    static = idtprob.fit(Boltzmann(), habit._fitted.problem.log)
    wrong, right = (idtprob.posterior_predictive(own, sequential=True) for own in (static, habit))
    rows = ["as the choice 1 back", "in a run of 5 or more"]
    assert (wrong["p"][rows] < 0.01).all()
    assert (right["p"][rows] > 0.05).all()


@pytest.mark.parametrize(
    "truth",
    [
        Boltzmann(0.4, beta=8, belief=models.LearnedBaseRate(0.1, 0.5)),
        Sticky(Boltzmann(0.4, beta=8), stickiness=-0.6),
        Boltzmann(
            beta=8,
            costs=models.ErrorCorrection(models.OneCost(0.4), correction=0.6, persistence=0.6),
        ),
        Boltzmann(beta=8, costs=models.DriftingCost(models.OneCost(0.4), drift=0.03)),
        models.HiddenStates(Boltzmann(0.5, beta=20), {"off": Boltzmann(beta=0)}, stay=0.98),
    ],
    ids=repr,
)
def test_a_static_fit_names_the_part_to_try(truth):
    log = truth.simulate(changing(4000))
    (warning,) = signs_of_memory(log, log.risk)
    assert f"--model {truth.name}," in warning


def test_static_deciders_who_differ_raise_no_such_warning():
    cases = changing(1000, people=100).rename(columns={"sequence": "decider"})
    truth = Boltzmann(beta=8, costs=models.PerDecider(0.4, spread=1.0, noise=False))
    logs = [truth.simulate(cases, seed=seed) for seed in range(40)]
    assert sum(len(signs_of_memory(log, log.risk)) for log in logs) <= 1


class Lagged(models.DecisionMaker):
    """As it had to be written in the first release."""

    def choose(self, risk, cost, cases):
        habit = pyro.sample("habit", dist.Normal(0.0, 1.0))
        return torch.sigmoid(8 * (risk - cost) + habit * (2 * cases.decision.double().roll(1) - 1))


def test_a_model_that_reads_the_decisions_still_fits_and_is_shown_the_way(habit):
    estimate = idtprob.fit(Lagged(), habit._fitted.problem.log)
    assert estimate.c == pytest.approx(habit.c, abs=0.003)
    with pytest.raises(ModelError, match=r"cases\.carry"):
        Lagged().simulate([0.2, 0.8])
    with pytest.raises(InputError, match=r"cases\.carry"):
        idtprob.predict(estimate, [0.5])


def test_an_update_cannot_look_ahead(frame):
    class Seer(models.Belief):
        def believe(self, cases):
            return cases.carry(0.5, lambda _, row: 0.2 + 0.6 * row.outcome.roll(-3))

    with pytest.raises(ModelError, match="later rows"):
        idtprob.fit(Boltzmann(belief=Seer()), logged(frame))


def test_a_habit_among_ordered_actions_is_an_ordered_logit():
    truth = Sticky(Boltzmann(beta=10), stickiness=1.0)
    log = truth.simulate(changing(800), parameters={"c": [0.3, 0.7]}, levels=["a", "b", "c"])
    last = pd.Series(log.action - 1.0).groupby(log.sequence).shift(fill_value=0).to_numpy()

    def loss(values):
        beyond = expit(10 * (log.risk[:, None] - values[:2]) + values[2] * last[:, None])
        return -np.log(-np.diff(beyond, prepend=1, append=0)[np.arange(800), log.action]).sum()

    *costs, stickiness = minimize(loss, [0.3, 0.7, 1], method="Nelder-Mead").x
    thresholds = idtprob.fit(Sticky(Boltzmann(beta=10)), log).thresholds
    assert [own.c for own in thresholds] == pytest.approx(costs, abs=0.003)
    with pytest.raises(InputError, match="Pass the whole estimate"):
        idtprob.predict(thresholds[0], [0.5])
    assert thresholds[0].parameters["stickiness"].median == pytest.approx(stickiness, abs=0.03)


def test_bounds_that_nobody_asked_for_cannot_fail_a_fit(frame, tmp_path):
    frame.to_csv(tmp_path / "log.csv", index=False)
    flags = [word for role in ROLES for word in (f"--{role}", role)]
    flags += ["--model", "boltzmann", "--covariate", "order", "--json"]
    result = CliRunner().invoke(app, ["fit", str(tmp_path / "log.csv"), *flags])
    assert "private-information" in json.loads(result.stdout)["warning_codes"]


def test_the_command_reaches_the_known_answer(real_data, tmp_path):
    flags = [word for role in ROLES for word in (f"--{role}", role)]
    flags += ["--sequence", "subject", "--order", "trial", "--json"]
    flags += ["--model", "boltzmann+learned-base-rate", "--report", str(tmp_path / "page.html")]
    result = CliRunner().invoke(app, ["fit", str(real_data / "changing_base_rate.csv"), *flags])
    answer = json.loads(result.stdout)
    (row,) = answer["estimates"]
    assert answer["finding"]["c"] == pytest.approx(0.517, abs=0.003)
    assert row["parameters"]["learning_rate"]["median"] == pytest.approx(0.101, abs=0.001)
    assert answer["warning_codes"] == ["misfit", "method-refused"]
    assert [len(own["median"]) for own in row["paths"]] == [800] * 11
    assert "The path in sequence 1" in (tmp_path / "page.html").read_text()
