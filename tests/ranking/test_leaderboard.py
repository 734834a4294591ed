import csv
import json

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from scipy import stats
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app
from idtprob.tables import read_results


def rank(table, **settings):
    return idtprob.rank(table, **{"permutations": 0, "jobs": 1, **settings})


def test_means_ranks_and_records_are_those_of_a_count_by_hand(table_of):
    # By item, case and criterion, where less is better on the second.
    scores = [[[3, 1], [2, 2], [1, 1], [5, 9]], [[1, 1], [2, 2], [2, 1], [4, 1]], [[0, 9]] * 4]
    found = rank(table_of(scores, ["max", "min"])).to_dict()
    assert found["leaderboard"] == [
        {"item": "B", "mean": {"x0": 2.25, "x1": 1.25}, "mean_rank": {"x0": 1.625, "x1": 1.375}},
        {"item": "A", "mean": {"x0": 2.75, "x1": 3.25}, "mean_rank": {"x0": 1.375, "x1": 1.75}},
        {"item": "C", "mean": {"x0": 0.0, "x1": 9.0}, "mean_rank": {"x0": 3.0, "x1": 2.875}},
    ]
    keys = ("wins", "ties", "losses", "mixed", "leads")
    records = {pair["a"] + pair["b"]: [pair[key] for key in keys] for pair in found["pairs"]}
    assert (records["AB"], records["BA"]) == ([1, 1, 1, 1, ("x0",)], [1, 1, 1, 1, ("x1",)])
    assert records["AC"] == [4, 0, 0, 0, ("x0", "x1")]


def test_the_text_explains_an_order_against_the_count_and_a_trade_off(table_of):
    found = rank(table_of([[9, 1, 2, 3, 4], [0, 2, 3, 4, 5]]))
    assert found.pairs[0].carried_by == ("0",)
    assert "A dominates B but is worse on 4 of 5 cases. Its gains on 0 outweigh" in str(found)
    text = str(rank(table_of([[[2, 0], [3, 1]], [[0, 2], [1, 3]]])))
    assert "A and B are incomparable: A leads on x0, and B leads on x1." in text
    assert text.index("Leaderboard") < text.index("incomparable") < text.index("margin")


@pytest.mark.parametrize("fraction", [None, 0.5])
def test_the_front_alone_is_that_of_all_pairs_from_fewer(table_of, fraction):
    levels = np.array([[9, 0], [0, 9], [6, 6], [5, 5], [6, 1], [1, 6], [3, 3], [1, 1], [0, 0]])
    table = table_of(levels[:, None] + np.random.default_rng(0).integers(0, 3, (9, 4, 2)))
    every, few = (rank(table, pairs=own, delta_fraction=fraction) for own in ("all", "front"))
    assert few.front == every.front
    assert 1 < len(few.front) < 9
    assert set(few.order) < set(every.order)
    assert len(few.pairs) < len(every.pairs) * (1 if fraction else 0.35)


def test_three_hundred_long_names_give_a_short_text_with_every_word_whole():
    names = [f"a-network-with-a-name-that-has-no-spaces-in-it-at-all-{n:03}" for n in range(300)]
    # The front is a tie, and the rest is under it.
    frame = pd.DataFrame({"model": names, "x": [2, 2, *[1] * 298], "y": [2, 2, *[1] * 298]})
    table = idtprob.ResultsTable(frame, wide="cases", item="model", criteria="score:max")
    found = idtprob.rank(table, jobs=1)
    assert (found.front, len(found.leaderboard)) == (tuple(names[:2]), 300)
    assert "The front took 299 of the 44,850 pairs" in str(found)
    assert str(found).count("\n") < 80
    assert {word.strip(",.") for word in str(found).split() if "a-net" in word} <= set(names)


@pytest.fixture(scope="module")
def odd_names():
    names = ["=1+1", "007", "<b>a_b</b> | *c*", "[50%] & $x$"]
    frame = pd.DataFrame({"model": names, "x": [4, 3, 2, 1], "y": [8, 7, 5, 6]})
    table = idtprob.ResultsTable(frame, wide="cases", item="model", criteria="a_b:max")
    return names, rank(table, friedman=True)


def test_exports_keep_names_as_text(odd_names, tmp_path):
    names, found = odd_names
    names = [*names[:2], *sorted(names[2:])]
    for ending in ("csv", "md", "tex"):
        found.export(tmp_path / f"board.{ending}")
    rows = list(csv.reader((tmp_path / "board.csv").read_text("utf-8").splitlines()))
    assert [row[0] for row in rows] == ["item", "'=1+1", *names[1:]]
    assert [float(row[1]) for row in rows[1:]] == [6, 5, 3.5, 3.5]
    tokens = MarkdownIt().enable("table").parse((tmp_path / "board.md").read_text("utf-8"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    assert ["".join(part.content for part in cell) for cell in cells[4::4]] == names
    latex = (tmp_path / "board.tex").read_text("utf-8")
    assert r"\textless{}b\textgreater{}a\_b\textless{}/b\textgreater{} \textbar{}" in latex
    assert r"{[}50\%] \& \$x\$ & 3.500" in latex
    assert r"a\_b, mean rank" in latex


def test_the_diagram_draws_names_as_they_are(odd_names):
    names, found = odd_names
    ax = idtprob.plots.critical_difference(found, ax=Figure().subplots())
    assert {text.get_text().rpartition(" (")[0].strip() for text in ax.texts} == set(names)
    assert not any(text.get_parse_math() for text in ax.texts)


def test_the_command_exports_but_never_over_its_table(tmp_path):
    (table := tmp_path / "table.csv").write_text(content := "data,a,b\nx,1,2\ny,1,3\n")
    words = ["rank", str(table), "--wide", "items", "--criterion", "score:max"]
    assert "--case" in CliRunner().invoke(app, words).stderr
    words += ["--case", "data", "--json", "--export"]
    assert "would replace the table" in CliRunner().invoke(app, [*words, str(table)]).stderr
    assert "must end in" in CliRunner().invoke(app, [*words, "board.xlsx"]).stderr
    found = CliRunner().invoke(app, [*words, str(tmp_path / "board.csv")])
    assert json.loads(found.stdout)["leaderboard"][0]["item"] == "b"
    assert pd.read_csv(tmp_path / "board.csv")["front"].tolist() == [True, False]
    assert table.read_text() == content


def test_the_ucr_archive_gives_its_mean_ranks(real_data):
    keys = {"item": "classifier", "case": "dataset", "criteria": "accuracy:max"}
    table = read_results(real_data / "ucr_benchmark.csv", **keys)
    found = rank(table, pairs="front", friedman=True)
    ranks = found.leaderboard["accuracy, mean rank"]
    assert " ".join(ranks.index) == "resnet fcn encoder mlp cnn twiesn mcdcnn tlenet"
    # The first two tie on one data set, where floats put their means of five runs 1e-16 apart.
    # Taking that for a win gives 2.156 and 2.770.
    expected = [2.160, 2.766, 4.262, 4.301, 4.566, 4.855, 5.395, 7.695]
    assert ranks.tolist() == pytest.approx(expected, abs=5e-4)
    record = found.to_frame().loc[("resnet", "fcn"), ["wins", "ties", "losses", "mixed"]]
    assert record.tolist() == [84, 4, 40, 0]

    (test,) = found.friedman
    assert test.statistic == pytest.approx(stats.friedmanchisquare(*table.scores[..., 0])[0], 1e-3)
    # Demšar's (2006) table 5 has 3.031 for eight items.
    assert test.critical_difference == pytest.approx(3.031 * np.sqrt(8 * 9 / (6 * 128)), rel=5e-4)
    apart = {(a, b) for a in ranks.index for b in ranks.index}
    apart = {(a, b) for a, b in apart if ranks[b] - ranks[a] > test.critical_difference}
    assert set(test.significant) == apart


def test_openclips_leaderboard_as_published(real_data):
    path = real_data / "openclip_leaderboard.csv"
    keys = {"wide": "cases", "item": ["name", "pretrained"], "criteria": "score:max"}
    summaries = ["params (M)", "FLOPs (B)", "Average perf. on 35 datasets"]
    [warning] = read_results(path, **keys).warnings
    assert all(name in warning for name in summaries)
    table = read_results(path, **keys, ignore=summaries)
    found = rank(table, permutations=None)
    published = pd.read_csv(path)
    published = published.set_index(published["name"] + " / " + published["pretrained"])
    means = found.leaderboard["score, mean"][published.index]
    assert (means - published[summaries[2]]).abs().max() < 1e-4
    assert (found.front, found.warnings) == ((published[summaries[2]].idxmax(),), ())
    assert len(found.pairs) == 2 * 120


def test_a_diverged_item_does_not_round_the_others_to_nothing(table_of):
    text = str(rank(table_of([[0.0002, 0.0002], [0.00055, 0.00055], [13_500, 13_500]], ["min"])))
    assert {"0.0002", "0.00055"} <= set(text.split())


def test_an_order_that_failures_may_have_bought_is_flagged():
    frame = pd.DataFrame({"data": range(3), "a": [None, None, 0.9], "b": [0.5, 0.6, 0.8]})
    table = idtprob.ResultsTable(frame, wide="items", case="data", criteria="x:max", failed="worst")
    found = rank(table)
    assert (found.order, found.warning_codes) == ((("a", "b"),), ("failures-flatter",))
