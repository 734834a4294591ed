import sys

import pytest

from idtprob import InputError, NoSolverError, SolverFailure
from idtprob.core.registry import Registry


def is_even(number):
    return "the number is odd" if number % 2 else None


def is_positive(number):
    return None if number > 0 else "the number is not positive"


@pytest.fixture
def registry():
    registry = Registry()

    @registry.register("halve", method="shrink", needs=[is_even], automatic=True)
    def halve(number):
        """Divides by two.

        More detail.
        """
        if number >= 100:
            raise SolverFailure("too large to halve", {"size": number})
        return number // 2

    @registry.register("subtract", method="shrink", needs=[is_positive], automatic=True)
    def subtract(number):
        if number >= 1000:
            raise SolverFailure("too large to subtract from")
        return number - 1

    registry.register("erase", method="shrink")(lambda number: 0)
    registry.register("double", method="grow", automatic=True)(lambda number: 2 * number)
    return registry


@pytest.mark.parametrize(
    ("number", "names", "solver", "solution"),
    [
        (8, None, "halve", 4),
        (7, None, "subtract", 6),
        (8, "subtract", "subtract", 7),
        (8, "erase", "erase", 0),
        (7, ["halve", "erase", "subtract"], "erase", 0),
    ],
)
def test_the_first_solver_that_applies_is_used(registry, number, names, solver, solution):
    solved = registry.solve(number, "shrink", names)
    assert (solved.solver.name, solved.solution, solved.failures) == (solver, solution, {})


def test_a_failed_diagnostic_hands_over(registry):
    solved = registry.solve(100, "shrink")
    assert (solved.solution, solved.failures) == (99, {"halve": "too large to halve"})


def test_failure_of_all_lists_each(registry):
    with pytest.raises(SolverFailure, match=r"halve: too large.*subtract: too large") as caught:
        registry.solve(1000, "shrink")
    assert caught.value.diagnostics["halve"] == {"size": 1000}


def test_a_refusal_lists_each_solver_with_its_reason(registry):
    with pytest.raises(NoSolverError) as caught:
        registry.solve(-1, "shrink")
    assert str(caught.value).splitlines() == [
        "No shrink solver applies.",
        "  halve: the number is odd",
        "  subtract: the number is not positive",
    ]
    with pytest.raises(NoSolverError, match="double: it serves the method 'grow'"):
        registry.solve(1, "shrink", "double")


def test_unknown_names_list_the_choices(registry):
    with pytest.raises(InputError, match="halve, subtract, erase, double"):
        registry.solve(1, "shrink", "third")
    with pytest.raises(InputError, match="shrink, grow"):
        registry.solve(1, "stretch")


def test_the_rule_can_be_printed(registry):
    assert str(registry) == "shrink: halve, else subtract (on request: erase)\ngrow: double"
    assert registry.named("halve").summary == "Divides by two."


def test_registering_a_name_again_replaces_the_solver_in_its_place(registry):
    registry.register("halve", method="shrink", automatic=True)(lambda number: number / 2)
    assert registry.solve(7, "shrink").solution == 3.5


def test_an_installed_package_adds_a_solver_by_entry_point(tmp_path, monkeypatch):
    metadata = tmp_path / "plug_in-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plug-in\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[idtprob.solvers]\nnegate = plug_in\n")
    (tmp_path / "plug_in.py").write_text(
        "from idtprob.solvers.catalogue import registry\n"
        "registry.register('negate', method='flip')(lambda number: -number)\n"
    )
    private = Registry()
    monkeypatch.setattr("idtprob.solvers.catalogue.registry", private)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert private.solve(3, "flip", "negate").solution == -3
    finally:
        sys.modules.pop("plug_in", None)
