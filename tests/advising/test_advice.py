from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

from idtprob import DecisionLog, InputError, advise
from idtprob.choice.advising.sample import held_out_risks
from idtprob.solvers import dominance_programs, solve_checked

OWN = "own decisions"


def cases(size=400, seed=0):
    rng = np.random.default_rng(seed)
    risk = rng.beta(2, 4, size)
    return pd.DataFrame(
        {
            "risk": risk,
            "ill": rng.random(size) < risk,
            "yes": rng.random(size) < expit(5 * (risk - 0.3)),
            "coin": rng.random(size) < 0.5,
        }
    )


def log_of(frame, **roles):
    roles = {"decision": "yes", "risk": "risk", "outcome": "ill"} | roles
    return DecisionLog.from_frame(frame, **roles)


def loss(yes, ill, c, share):
    yes, ill = np.asarray(yes, bool), np.asarray(ill, bool)
    return (1 - c) * share * (~yes[ill]).mean() + c * (1 - share) * yes[~ill].mean()


def test_two_stated_tests_by_hand():
    # keen loses 0.2 [c (1 - p) - (1 - c) p] = 0.2 (c - p) more than wary.
    stated = {"keen": (0.9, 0.7), "wary": (0.7, 0.9)}
    settled = advise(stated=stated, cost=(0.25, 0.3), prevalence=(0.1, 0.2))
    assert (settled.best, settled.established[0]) == ("wary", ("wary", "keen"))
    assert not any(b == "wary" for _, b in settled.established)
    touching = advise(stated=stated, cost=(0.2, 0.3), prevalence=(0.1, 0.2))
    assert (touching.best, touching.dominant) == (None, ("wary",))
    found = advise(stated=stated, cost=(0.1, 0.3), prevalence=(0.2, 0.4))
    assert (found.dominant, found.least_regret) == ((), ("keen",))
    assert found.to_frame()["max_regret"].tolist() == pytest.approx([0.02, 0.06, 0.174, 0.306])
    assert found.reversals[0] == ("keen", "wary", 0.3, 0.2, pytest.approx(0.02))


@pytest.mark.parametrize("seed", range(4))
def test_agrees_with_a_grid_of_costs_and_prevalences(seed):
    frame, rng = cases(seed=seed), np.random.default_rng(seed)
    cost, shares = np.sort(rng.uniform(0.1, 0.6, (2, 2)))
    found = advise(log_of(frame), "coin", thresholds=[0.2, 0.4], cost=cost, prevalence=shares)
    rules = [frame["yes"], frame["coin"], frame["risk"] >= 0.2, frame["risk"] >= 0.4]
    rules += [frame["risk"] >= 0, frame["risk"] > 1]
    grid = list(product(np.linspace(*cost, 5), np.linspace(*shares, 5)))
    table = pd.DataFrame(
        [[loss(each, frame["ill"], *point) for each in rules] for point in grid],
        columns=list(found.rules),
    )
    regret = table.sub(table.min(axis=1), axis=0).max()
    assert found.least_regret == (regret.idxmin(),)
    assert set(found.dominates) == {
        (a, b) for a, b in permutations(table, 2) if (table[a] <= table[b]).all()
    }
    for name, each in list(found.rules.items())[1:]:
        gain = table[OWN] - table[name]
        assert each.max_regret == pytest.approx(regret[name])
        assert each.loss == pytest.approx((table[name].min(), table[name].max()))
        assert each.gain == pytest.approx((gain.min(), gain.max()))
        assert each.share_saved == pytest.approx(np.sort(gain / table[OWN])[[0, -1]])


def test_the_gain_is_the_optimum_of_the_dominance_programs():
    found = advise(log_of(cases()), thresholds=0.3, cost=(0.2, 0.5), prevalence=(0.1, 0.6))
    programs = dominance_programs(found.choice.problem, "risk >= 0.3", OWN)
    assert found.rules["risk >= 0.3"].gain[0] == pytest.approx(min(map(solve_checked, programs)))


def test_missing_outcomes_give_the_extremes_over_every_way_to_fill_them():
    frame = cases(16)
    blank = np.flatnonzero(~frame["yes"])
    log = log_of(frame.assign(ill=frame["ill"].where(frame["yes"])))
    found = advise(log, "coin", stated={"kit": (0.8, 0.7)}, cost=(0.2, 0.4))
    ill, gains = frame["ill"].to_numpy(float), []
    more = np.array([frame["coin"], np.zeros(16)]) - frame["yes"].to_numpy()
    for filled, c in product(product([0, 1], repeat=len(blank)), (0.2, 0.4)):
        ill[blank] = filled
        gains.append((more + np.outer([0, 1], 0.3 + 0.5 * ill)) @ (ill - c) / 16)
    for name, own in zip(("coin", "kit"), np.transpose(gains), strict=True):
        assert found.rules[name].gain == pytest.approx((own.min(), own.max()))
    assert (found.choice, found.rules["coin"].sensitivity) == (None, None)
    with pytest.raises(InputError, match="another prevalence"):
        advise(log, "coin", cost=0.3, prevalence=0.2)


def test_a_rule_that_only_withdraws_yeses_is_judged_exactly_from_selective_labels():
    frame = cases()
    rules = {"stricter": frame["yes"] & (frame["risk"] > 0.3)}
    logs = log_of(frame), log_of(frame.assign(ill=frame["ill"].where(frame["yes"])))
    full, part = (advise(log, rules, cost=(0.3, 0.4)).rules["stricter"] for log in logs)
    assert (*part.gain, *part.gain_limits) == pytest.approx((*full.gain, *full.gain_limits))


def test_a_decider_who_knows_more_is_credited_by_outcomes_and_not_by_risks():
    frame = cases(2000)
    frame["yes"] = frame["ill"] ^ (frame["coin"] & (frame.index % 5 == 0))
    fair, blind = (
        advise(log_of(frame, outcome=name), thresholds=0.3, cost=0.3) for name in ("ill", None)
    )
    assert (fair.best, blind.best) == (OWN, "risk >= 0.3")
    assert "knows something" in fair.warnings[0]
    assert blind.conclusion.startswith("This holds only if the decider knows no more")


def test_a_lead_of_one_case_is_not_established():
    frame = cases()
    lucky = frame["yes"].copy()
    lucky[(frame["ill"] & ~lucky).idxmax()] = True
    found = advise(log_of(frame), {"lucky": lucky, "twin": frame["yes"]}, cost=(0.3, 0.5))
    assert (found.dominant, found.best) == (("lucky",), None)
    assert {b for _, b in found.established} <= {"yes for all", "no for all"}
    assert found.rules["lucky"].verdict == "better in this log"
    assert found.rules["twin"].verdict == "same in this log"
    assert found.rules["twin"].gain_limits[0] < 0 < found.rules["twin"].gain_limits[1]


@pytest.mark.parametrize("prevalence", [None, 0.6])
@pytest.mark.parametrize("outcome", ["ill", None])
def test_in_a_long_log_the_limits_are_those_of_the_bootstrap(prevalence, outcome):
    frame = cases(300).assign(times=10_000)
    log = log_of(frame, outcome=outcome, weight="times")
    low, high = advise(log, "coin", cost=0.3, prevalence=prevalence).rules["coin"].gain_limits
    y, more = frame[outcome or "risk"].to_numpy(float), 1.0 * frame["coin"] - frame["yes"]
    weight = np.random.default_rng(1).multinomial(log.total, np.full(300, 1 / 300), 4000)
    share = weight @ y / log.total if prevalence is None else prevalence
    hits, alarms = (weight @ (each * more.to_numpy()) / (weight @ each) for each in (y, 1 - y))
    spread = np.std(0.7 * share * hits - 0.3 * (1 - share) * alarms)
    assert (high - low) / 2 == pytest.approx(1.96 * spread, rel=0.04)


@pytest.mark.parametrize(("size", "rate"), [(30, 0.1), (200, 0.01), (200, 0.3)])
def test_a_limit_fails_no_more_often_than_its_level_in_small_studies(size, rate):
    failed = 0.0
    for misses in range(int(size * rate) + 1):
        stated = {"tried": (1 - misses / size, 1, size, size), "perfect": (1, 1)}
        if advise(stated=stated, cost=0, prevalence=1).rules["tried"].regret_limit >= rate:
            break
        failed += stats.binom.pmf(misses, size, rate)
    assert failed <= 0.025


def test_repeating_a_case_adds_no_certainty_but_a_weight_counts_as_rows():
    frame = cases(200)
    repeated = frame.loc[frame.index.repeat(9)].reset_index(names="case")

    def limits(log):
        return advise(log, "coin", cost=(0.2, 0.4)).rules["coin"].gain_limits

    once, rows = limits(log_of(frame)), limits(log_of(repeated))
    assert limits(log_of(frame.assign(n=9), weight="n")) == pytest.approx(rows)
    assert np.ptp(limits(log_of(repeated, case="case"))) == pytest.approx(np.ptp(once), rel=0.02)
    assert (
        np.ptp(rows) < 0.6 * np.ptp(once) < np.ptp(limits(log_of(repeated, cluster="case"))) * 0.7
    )
    assert limits(log_of(frame.assign(site=1), cluster="site")) == (-0.8, 0.8)


def test_an_estimated_risk_has_not_seen_its_own_outcome():
    frame = cases(60).assign(ward=["rare", *"ab" * 29, "a"])

    def risks(table, **roles):
        return held_out_risks(log_of(table, risk=None, features=["risk", "ward"], **roles), 0)

    flipped = frame.assign(ill=frame["ill"] ^ (frame.index == 7))
    before, after = risks(frame)[2], risks(flipped)[2]
    assert before[7] == after[7]
    assert (before != after).sum() == 48
    rows, weight, _ = risks(frame.assign(n=20), weight="n")
    assert (np.bincount(rows, weight) == 20).all()
    assert weight.max() < 20


def test_a_rule_in_the_decisions_own_labels_is_read_as_they_are():
    frame = cases()
    plain = advise(log_of(frame), "coin", cost=0.3).rules
    words = frame.assign(**{n: np.where(frame[n], "Admit", "home") for n in ("yes", "coin")})
    assert advise(log_of(words, positive="admit"), "coin", cost=0.3).rules == plain
    other = log_of(frame.assign(coin=np.where(frame["coin"], "heads", "tails")))
    assert advise(other, "coin", positive={"coin": "heads"}, cost=0.3).rules == plain


@pytest.mark.parametrize("ill", [False, True])
def test_a_log_with_one_outcome_still_compares_that_kind_of_error(ill):
    frame = cases().assign(ill=ill)
    found = advise(log_of(frame), {"right": [ill] * 400}, cost=(0.2, 0.4))
    assert found.dominant == ("right", "yes for all" if ill else "no for all")
    assert ("right", OWN) in found.established
    with pytest.raises(InputError, match="same outcome"):
        advise(log_of(frame), "coin", cost=0.3, prevalence=0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rules": "coim"}, "Did you mean 'coin'"),
        ({"rules": "ill"}, "is the outcome"),
        ({"rules": "risk"}, "third label"),
        ({"rules": {"toss": ["heads", "tails"] * 200}}, "--positive toss=LABEL"),
        ({"rules": [0.3]}, "thresholds="),
        ({"rules": {"short": [1, 0]}}, "one decision per row"),
        ({"rules": {"gap": [None] + [1] * 399}}, "Row 0, column 'gap'"),
        ({"rules": {OWN: "coin"}}, "twice"),
        ({"thresholds": 30}, "between 0 and 1"),
        ({"thresholds": np.linspace(0, 1, 31)}, "limit of 30"),
        ({"stated": {"kit": (90, 80)}}, "between 0 and 1"),
        ({"rules": "coin", "cost": (0.4, 0.2)}, "a low and then a high"),
        ({"rules": "coin", "prevalence": float("nan")}, "finite"),
        ({"rules": "coin", "level": 95}, "level"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        advise(log_of(cases()), **{"cost": 0.3} | arguments)


def test_without_a_log_a_rule_must_be_stated():
    with pytest.raises(InputError, match="nothing to compare"):
        advise(cost=0.3, prevalence=0.1)
