import json
import subprocess
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

from idtprob.cli import app
from idtprob.examples import CLASSIFIERS

FLAGS = ["--item", "classifier", "--case", "dataset", "--criterion", "accuracy:max"]
SPEED = ["--criterion", "speed:max:ordinal=slow<ok<fast"]


def run(*flags, table=CLASSIFIERS):
    arguments = map(str, ["rank", table, *FLAGS, *flags])
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def answer(*flags):
    return json.loads(run(*flags, "--json").stdout, parse_constant=pytest.fail)


def test_json_has_every_ordered_pair_and_a_witness_for_each_failure():
    found = answer(*SPEED, "--permutations", 0, "--delta", 1e-5, "--scope", "all")
    assert (found["front"], found["warnings"]) == (["boosting", "linear"], [])
    assert len(found["pairs"]) == 20
    for pair in found["pairs"]:
        assert (pair["delta"], pair["p"], pair["p_front"]) == (1e-5, None, None)
        assert pair["dominates"] == (pair["margin"] >= -1e-9) == (pair["witness"] is None)
        if witness := pair["witness"]:
            assert np.mean(witness["a"]) - np.mean(witness["b"]) == pytest.approx(pair["margin"])


def test_a_candidate_comes_first_in_each_of_its_pairs(tmp_path):
    flags = ["--candidate", "boosting", "--scheme", "pooled", "--delta-fraction", 0.5, "--seed", 1]
    found = answer(*flags, "--permutations", 39, "--jobs", 1, "--report", tmp_path / "page.html")
    assert [each["a"] for each in found["pairs"]] == ["boosting"] * 4
    assert all(each["delta"] == each["max_delta"] / 2 for each in found["pairs"])
    assert found["front_test"]["p"] == max(each["p_front"] for each in found["pairs"])
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<img") == 1


def test_text_and_report_of_a_long_table_with_folds(tmp_path):
    rows = [
        f"{name},{case},accuracy,{case + gain + fold}"
        for name, gain in (("<i>$a$", 1), ("b", 0))
        for case in range(8)
        for fold in (0.1, 0.3)
    ]
    table, page = tmp_path / "long.csv", tmp_path / "page.html"
    table.write_text("\n".join(["classifier,dataset,metric,value", *rows]), encoding="utf-8")
    result = run(
        "--name-column", "metric", "--value-column", "value", "--report", page, table=table
    )
    assert "were averaged" in result.stdout
    assert "Significant (α = 0.05, Holm): <i>$a$ over b." in result.stdout
    html = page.read_text(encoding="utf-8")
    assert "&lt;i&gt;$a$ dominates b" in html
    assert (html.count("<img"), html.count("<i>")) == (3, 0)


def test_a_missing_result_names_the_file_row_item_and_case(tmp_path):
    table = tmp_path / "gap.csv"
    table.write_text("classifier,dataset,accuracy\na,x,1\na,y,2\nb,x,0\nb,y,\n", encoding="utf-8")
    result = run(table=table)
    assert result.exit_code == 1
    assert "gap.csv: Row 5, column 'accuracy': item 'b' has no result on case 'y'" in result.stderr
    assert "Left out 1 of 2 cases" in run("--drop-missing", table=table).stderr


def test_the_command_and_its_report_never_load_torch(tmp_path):
    script = "import sys; from idtprob.cli import app; app(standalone_mode=False); "
    script += "sys.exit('torch' in sys.modules)"
    flags = [*FLAGS, "--permutations", "0", "--report", tmp_path / "page.html"]
    subprocess.run([sys.executable, "-c", script, "rank", CLASSIFIERS, *flags], check=True)
