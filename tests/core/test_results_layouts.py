import numpy as np
import pandas as pd
import pytest

from idtprob import InputError, ResultsTable
from idtprob.tables import read_results

BY_CASE = "data,knn,svm,tree\niris,0.9,0.95,0.8\nwine,0.7,0.75,0.85\n"
BY_ITEM = (
    'model,size,"cost, $",iris,wine\nknn,,5,0.9,0.7\nsvm,big,9,0.95,0.75\ntree,big,1,0.8,0.85\n'
)
SCORES = [[0.9, 0.7], [0.95, 0.75], [0.8, 0.85]]
ITEMS = {"wide": "items", "case": "data"}
CASES = {"wide": "cases", "item": ["model", "size"], "ignore": "cost, $"}


@pytest.fixture(params=["file", "frame"])
def read(request, tmp_path):
    def read(text, criteria="score:max", **arguments):
        (path := tmp_path / "results.csv").write_text(text)
        if request.param == "file":
            return read_results(path, criteria=criteria, **arguments)
        rows = pd.read_csv(path, header=None, dtype=str)  # keeps a repeated name in the header
        frame = rows[1:].set_axis(rows.iloc[0].fillna("Unnamed: 0"), axis="columns")
        return ResultsTable(frame, criteria=criteria, **arguments)

    return read


def test_a_wide_table_either_way_round_gives_the_same_scores(read):
    by_case, by_item = read(BY_CASE, **ITEMS), read(BY_ITEM, **CASES)
    assert by_case.scores[..., 0].tolist() == by_item.scores[..., 0].tolist() == SCORES
    assert by_case.cases == by_item.cases == ("iris", "wine")
    assert by_item.items == ("knn", "svm / big", "tree / big")
    assert by_case.warnings == by_item.warnings == ()


def test_an_unnamed_column_goes_by_its_place(tmp_path):
    (path := tmp_path / "saved.csv").write_text("Results\n\n" + BY_CASE.removeprefix("data"))
    table = read_results(path, wide="items", case="column 1", criteria="score:max")
    assert table.scores[..., 0].tolist() == SCORES


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        (BY_CASE, {"item": "model", "case": "data"}, "add --wide items or --wide cases"),
        (BY_CASE.replace("tree", "knn"), ITEMS, "'knn' (twice|more than once)"),
        (BY_ITEM.replace("tree", "svm"), CASES, "the item 'svm / big' has a row already"),
        (BY_CASE.replace("0.75", "OOM"), ITEMS, "column 'svm': 'OOM' is not a number.*--ignore"),
        (BY_CASE.replace("0.75", ""), ITEMS, "'svm' has no result on case 'wine'.*--failed worst"),
        (",data,a,b\n0,iris,1,2\n1,wine,3,4\n", ITEMS, "no name in the header.*--ignore"),
        (BY_CASE, {**ITEMS, "criteria": ["a:max", "b:max"]}, "hold one criterion"),
        (BY_CASE, {**ITEMS, "item": "knn"}, "Leave out --item"),
        (BY_CASE, {"wide": "cases"}, "Name the column of items"),
        ("g,score\na,1\na,2\nb,3\n", {"item": "g"}, "needs 2 to 10,000 rows, but 'b' has 1"),
        ("g,score\na,1\n", {"item": "g", "failed": "worst"}, "share no cases"),
    ],
)
def test_a_faulty_layout_is_named(read, text, arguments, message):
    with pytest.raises(InputError, match=message):
        read(text, **arguments)


@pytest.mark.parametrize(("direction", "worst"), [("max", 0.7), ("min", -0.85)])
def test_a_failed_run_is_the_worst_on_its_case_whether_blank_or_absent(read, direction, worst):
    settings = {"criteria": f"score:{direction}", "failed": "worst"}
    blank = read(BY_CASE.replace("0.75", ""), **ITEMS, **settings)
    rows = "m,data,score\nknn,iris,0.9\nknn,wine,0.7\nsvm,iris,0.95\ntree,iris,0.8\ntree,wine,0.85"
    absent = read(rows, item="m", case="data", **settings)
    assert blank.scores[1, 1, 0] == worst
    assert blank.scores.tolist() == absent.scores.tolist()
    assert blank.notes == absent.notes
    assert "worst on their case: 1." in blank.notes[0]
    assert blank.warnings == absent.warnings == ()


def test_summaries_among_a_wide_tables_columns_are_pointed_out():
    rng = np.random.default_rng(0)
    # Items that all do nearly alike on each case, and so lie near their own mean.
    frame = pd.DataFrame(rng.uniform(0.2, 0.9, (12, 1)) + rng.normal(0, 0.001, (12, 9)))
    frame = frame.add_prefix("m").assign(data=range(12))
    settings = {**ITEMS, "criteria": "score:max"}
    assert ResultsTable(frame, **settings).warnings == ()
    extra = frame.assign(all=frame.filter(like="m").mean(axis=1).round(5), size=range(100, 112))
    [warning] = ResultsTable(extra, **settings).warnings
    assert warning.code == "summary-column"
    assert "'all' (the mean of the others) and 'size' (on another scale)" in warning
    [warning] = ResultsTable(frame.rename(columns={"m0": "Avg."}), **settings).warnings
    assert "'Avg.' (by its name)" in warning


def test_samples_side_by_side_may_differ_in_length(read):
    wide, long = read("a,b\n3,1\n2,5\n,4\n", wide="items"), "g,score\nb,1\na,3\nb,5\na,2\nb,4\n"
    for table in (wide, read(long, item="g")):
        assert [sample.ravel().tolist() for sample in table.samples] == [[2, 3], [1, 4, 5]]


@pytest.mark.parametrize(
    ("text", "code", "named"),
    [
        (BY_CASE + "Avg. rank,2,1.5,2.5\n", "summary-row", "'Avg. rank' (by its name)"),
        ("data,run,a,b\nx,1,0.5,0.6\ny,1,0.7,0.8\n", "summary-column", "'run' (by its name)"),
        ("data,a,b,c\nx,94,0.5,0.6\ny,90,0.7,0.8\n", "summary-column", "'a' (on another scale)"),
    ],
)
def test_what_is_no_result_is_pointed_out_in_a_small_table(read, text, code, named):
    assert any(own.code == code and named in own for own in read(text, **ITEMS).warnings)


def test_one_column_of_stored_numbers_typed_commas_and_words(tmp_path):
    rows = [["a", "time", 1.234], ["b", "time", "0,5"], ["a", "kind", 1.5], ["b", "kind", "top"]]
    frame = pd.DataFrame(rows, columns=["model", "measure", "value"]).assign(data="x")
    frame.to_excel(path := tmp_path / "long.xlsx", index=False)
    keys = {"item": "model", "case": "data", "name_column": "measure", "value_column": "value"}
    table = read_results(path, criteria=["time:max", "kind:max:ordinal=1.5<top"], **keys)
    assert table.scores.tolist() == [[[1.234, 0]], [[0.5, 1]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BY_CASE.removeprefix("data"), "The columns are 'column 1', 'knn'"),
        (BY_CASE.replace("0.75", "0.75 ± 0.01"), "Leave only the number"),
    ],
)
def test_a_published_tables_faults_get_remedies_that_work(tmp_path, text, message):
    (path := tmp_path / "results.csv").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        read_results(path, criteria="score:max", **ITEMS)
