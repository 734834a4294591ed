"""A program written against a release keeps working in every later one. Additions are allowed."""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent

# Where a release was wrong or silent, its record stays and the correction is listed here. Exactly
# these places must differ.
CORRECTIONS = {
    # A column by which decisions differ at equal risk is named.
    "fit-group-refute": {"warnings"},
    "fit-search-linear": {"warnings"},
    "fit-search-subsets": {"warnings"},
    # The decider saw more than this score, so the estimates that the warning disowned are bounds.
    "fit-score": {
        "warnings",
        *(f"estimates[{row}].{key}" for row in (0, 1) for key in ("c", "low", "high", "status")),
    },
    # No case has a risk inside the gap, so the whole gap is given.
    "fit-without-errors": {"estimates[0].low", "estimates[0].high"},
    # "Yes for all" and "no for all" compete, and their pairs follow the others.
    **dict.fromkeys(["advise-log", "advise-stated"], frozenset({"dominates", "established"})),
}

# Where 1,000 resamples can reject, they are still the default. Elsewhere there are now more.
CHANGED_DEFAULTS = {
    "idtprob.rank: the default of permutations was 1000, and is None",
    "rank: the default of --permutations was 1000, and is None",
}


def records(pattern):
    """Run a test on each release's files of one kind."""
    files = sorted(HERE.glob(f"*/{pattern}.json"))
    assert files, f"No release has a record of {pattern}."
    ids = [f"{file.relative_to(HERE).parts[0]}-{file.stem}" for file in files]
    return pytest.mark.parametrize("file", files, ids=ids)


def read(file):
    return json.loads(file.read_text(encoding="utf-8"))


def assert_none(breaks):
    breaks = [why for why in breaks if why not in CHANGED_DEFAULTS]
    assert not breaks, "\n".join(breaks)


@pytest.fixture(scope="module")
def made(programs):
    return programs.Objects()


@pytest.fixture(scope="module")
def inputs(programs, tmp_path_factory):
    return programs.write_inputs(tmp_path_factory.mktemp("inputs"))


@records("names")
def test_names_and_signatures_are_kept(file, interface, made):
    today = interface.public_names()
    # A field may have become an attribute that only an instance shows.
    paths = [path for path in read(file.with_name("objects.json")) if "." not in path]
    instances = {type(getattr(made, path)): getattr(made, path) for path in paths}
    breaks = []
    for path, recorded in read(file).items():
        if path not in today:
            breaks.append(f"{path} is gone")
            continue
        value = today[path]
        actual = interface.describe(value, instances.get(value))
        is_result = path.removeprefix("idtprob.") in interface.RESULTS
        breaks += [f"{path}: {why}" for why in interface.breaks(recorded, actual, is_result)]
    assert_none(breaks)


@records("objects")
def test_objects_keep_their_attributes_and_methods(file, interface, made):
    breaks = []
    for path, recorded in read(file).items():
        value = interface.follow(made, path)
        actual = interface.describe_object(value, path)
        breaks += [f"{path}: {why}" for why in interface.breaks(recorded, actual)]
        unreadable = [name for name in recorded.get("attributes", ()) if not hasattr(value, name)]
        breaks += [f"{path}.{name} cannot be read" for name in unreadable]
    assert_none(breaks)


@records("flags")
def test_flags_are_kept(file, interface, programs):
    today = interface.describe_flags(programs.app)
    assert_none(
        f"{command}: {why}"
        for command, recorded in read(file).items()
        for why in interface.flag_breaks(recorded, today.get(command, {}))
    )


@records("commands/*")
def test_a_command_prints_what_it_did(file, outputs, programs, inputs):
    breaks = outputs.breaks(read(file), programs.run_command(file.stem, inputs))
    by_place = {why.split()[0].removeprefix("output."): why for why in breaks}
    corrected = CORRECTIONS.get(file.stem, set())
    assert_none(why for place, why in by_place.items() if place not in corrected)
    assert by_place.keys() == corrected


@records("calls/*")
def test_a_call_returns_what_it_did(file, outputs, programs, made):
    assert_none(outputs.breaks(read(file), programs.run_call(file.stem, made)))
