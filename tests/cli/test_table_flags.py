"""What holds for every command that reads a table, and for every flag."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import idtprob
from idtprob.cli import app
from idtprob.examples import TRIAGE
from idtprob.models import Boltzmann

KNOWN = ["--decision", "act", "--risk", "q"]
QUICK = [*KNOWN, "--method", "minimax"]
COMMANDS = typer.main.get_command(app).commands


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)


def answer(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    area, shift = rng.choice(["north", "south"], 600), rng.choice(["day", "night"], 600)
    risk, c = rng.random(600).round(3), np.where((area == "north") & (shift == "day"), 0.7, 0.3)
    columns = {"q": risk, "act": risk > c, "ill": rng.random(600) < risk, "kit, new": risk > 0.5}
    return (pd.DataFrame(columns) * 1).assign(area=area, shift=shift, **{"weight, kg": 99 * risk})


@pytest.fixture
def file(table, tmp_path):
    table.to_csv(tmp_path / "log.csv", index=False)
    return tmp_path / "log.csv"


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"decide", "elicit"}))
def test_every_command_takes_a_sheet_and_missing_values_and_names_the_sheet(name, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for sheet in ("2023", "2024"):
            frame = pd.DataFrame({"act": [1, 0], "q": ["?", 0.5], "a": ["x", "y"], "b": ["u", "v"]})
            frame.to_excel(book, sheet_name=sheet, index=False)
    flags = {
        "rank": ["--item", "a", "--case", "b", "--criterion", "q:max"],
        "threshold-test": "--group a --site b --cases q --selected act --hits act".split(),  # noqa: SIM905
    }.get(name, KNOWN)
    assert "'2023' and '2024' each have" in run(name, path, *flags).stderr
    flags = [*flags, "--sheet", "2024"]
    assert "a.xlsx: Sheet '2024': Row 2, column 'q': '?' is not" in run(name, path, *flags).stderr
    complaint = run(name, path, *flags, "--missing", "?").stderr
    assert "a.xlsx: Sheet '2024': " in complaint
    assert "'?'" not in complaint


def test_an_answer_names_its_sheet_and_standard_input_gives_the_same(table, file, tmp_path):
    table = table[table["area"] == "south"]
    table.to_excel(path := tmp_path / "log.xlsx", sheet_name="final", index=False)
    piped = answer("fit", "-", *QUICK, input=table.to_csv(index=False))
    assert piped["estimates"][0]["low"] < 0.3 < piped["estimates"][0]["high"]
    assert answer("fit", path, *QUICK) == {**piped, "sheet": "final"}
    assert "Sheet 'final'" in run("fit", path, *QUICK).stdout
    assert "Error: standard input: The file is empty" in run("fit", "-", *QUICK, input="").stderr


@pytest.mark.parametrize("groups", [["area", "--group", "shift"], ["area,shift"]])
def test_repeated_groups_are_audited_in_combination(file, groups):
    rows = answer("fit", file, *QUICK, "--group", *groups)["estimates"]
    found = {row["group"]: row["low"] < 0.7 < row["high"] for row in rows if row["group"]}
    assert found == {
        "north, day": True,
        "north, night": False,
        "south, day": False,
        "south, night": False,
    }


def test_a_name_with_a_comma_serves_in_every_list(file, table):
    flags = ["--decision", "act", "--outcome", "ill", "--method", "bayes"]
    found = answer("fit", file, *flags, "--features", "area,weight, kg")["estimates"][0]
    log = idtprob.DecisionLog.from_frame(
        table, decision="act", outcome="ill", features=["area", "weight, kg"]
    )
    assert found["c"] == pytest.approx(idtprob.fit(Boltzmann(), log).c)
    advice = run("advise", file, *KNOWN, "--rule", "kit, new", "--cost", "0.5")
    assert (advice.exit_code, "kit, new" in advice.stdout) == (0, True)
    table.assign(act=table["act"].map({0: "No, wait", 1: "Yes, now"})).to_csv(file, index=False)
    worded = answer("fit", file, *QUICK, "--levels", "No, wait,Yes, now")
    assert worded["decisions"] == len(table)


@pytest.mark.parametrize("name", COMMANDS)
def test_no_flag_of_any_command_is_dropped_silently(name):
    command = COMMANDS[name]
    options = [own for own in command.params if own.param_type_name == "option"]
    single = [own for own in options if not (own.multiple or own.is_flag)]
    assert single
    needed = [word for own in options if own.required for word in (own.opts[0], "1")]
    for flag in single:
        ending = ".html" if flag.name == "report" else ""
        words = ["file", *needed, flag.opts[0], f"1{ending}", f"{flag.opts[0]}=2{ending}"]
        if flag.metavar == "COL" or flag.name == "sheet":
            result = run(name, *words)
            assert result.exit_code == 2
            assert f"{flag.opts[0]} takes one value, but was given '1' and '2'" in result.stderr
        else:
            [warning] = command.make_context(name, words).meta["idtprob.repeated_flags"]
            assert flag.opts[0] in warning


def test_a_later_setting_wins_with_a_warning_and_the_same_one_twice_is_fine(file):
    found = answer("fit", file, *QUICK, "--risk", "q", "--level", 0.5, "--level", 0.9)
    assert found["estimates"][0]["level"] == 0.9
    assert found["warning_codes"].count("flag-repeated") == 1
    both = run("fit", file, *QUICK, "--positive", "act=1", "--positive", "act=0")
    assert "Both labels of column 'act'" in both.stderr


def test_codes_and_question_marks_in_real_data(real_data):
    path, features = real_data / "mammography.csv", ["age", "shape", "margin", "density"]
    frame = pd.read_csv(path, na_values="?").dropna(subset=["birads", *features])
    frame = frame.assign(biopsy=frame["birads"] >= 5).astype({"shape": "category"})
    lines = pd.read_csv(path, dtype=str).assign(biopsy=frame["biopsy"]).to_csv(index=False)
    flags = ["fit", "-", "--decision", "biopsy", "--outcome", "malignant", "--method", "bayes"]
    flags += ["--features", ",".join(features), "--drop-missing"]
    assert "--missing '?'" in run(*flags, input=lines).stderr
    found = answer(*flags, "--missing", "?", "--categorical", "shape", input=lines)
    log = idtprob.DecisionLog.from_frame(
        frame, decision="biopsy", outcome="malignant", features=features
    )
    assert (found["rows"], found["dropped"]) == (830, 131)
    assert found["estimates"][0]["high"] == pytest.approx(idtprob.fit(Boltzmann(), log).high)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device here is always full")
@pytest.mark.parametrize("words", [["--help"], ["decide", TRIAGE.with_name("picnic.toml")]])
def test_a_full_disk_gets_a_message(words):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "idtprob", *words]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: The output is incomplete: No space left on device.")
    assert done.stderr.count("\n") == 1
