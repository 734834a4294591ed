"""Builds the decision maker that --model names."""

from __future__ import annotations

import copy
import inspect
import runpy
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from idtprob import models
from idtprob.cli.logs import LogFlags
from idtprob.core.errors import InputError, ModelError
from idtprob.core.names import nearest
from idtprob.inference.fitting.request import Request
from idtprob.models.inference.deciders.parts import part_name


def built_in(*kinds: type) -> dict[str, Any]:
    """The public classes of these kinds that need no arguments, by their names in results."""
    found = (getattr(models, name) for name in dir(models))
    return {
        part_name(kind): kind
        for kind in found
        if inspect.isclass(kind) and issubclass(kind, kinds) and _needs_nothing(kind)
    }


def load_models(texts: Iterable[str]) -> list[models.DecisionMaker]:
    """The models that --model names; one flag may list several, with commas."""
    listed = ([text] if _names_a_file(text) else text.split(",") for text in texts)
    return [_load_model(name) for names in listed for name in names]


def requested(
    flags: LogFlags, named: Sequence[models.DecisionMaker], method: str | None = None
) -> Request:
    """These models, with the belief and costs that the log's flags give to every one."""
    score = None if flags.score is None else models.ScoreThreshold(flags.score)
    if score is not None:
        score.name = ""  # every model has it, so it tells none apart
    per_decider = flags.decider is not None and not flags.group
    method = method and method.lower()
    if flags.noise_by is not None and (named or method):
        named = _with_noise_by(named, flags.noise_by)
    cost = models.CostFormula(flags.cost) if flags.cost else None
    return Request(
        named, method, score, flags.covariate, flags.period, per_decider, flags.noise_by, cost
    )


def _with_noise_by(
    named: Sequence[models.DecisionMaker], column: str
) -> list[models.DecisionMaker]:
    copies = [copy.copy(model) for model in named]
    observers: list[Any] = [model for model in copies if hasattr(model, "by")]
    if not observers:
        raise InputError("--noise-by goes with --model noisy-observer; give that too.")
    for observer in observers:
        observer.by = column
    return copies


def _names_a_file(text: str) -> bool:
    return Path(text.rpartition(":")[0]).is_file()


def _load_model(text: str) -> models.DecisionMaker:
    """A choice rule, belief or costs, or several joined by "+". The default rule is Boltzmann.

    A class whose first argument is ``rule`` or ``costs`` goes around the others of its kind.
    """
    parts = [_part(name.strip()) for name in ([text] if _names_a_file(text) else text.split("+"))]
    around = [part for part in parts if _goes_around(part)]
    if len(set(around)) < len(around):
        raise InputError(f"--model {text} names one part twice. Keep one.")
    chosen: dict[str, Any] = {}
    for part in (part for part in parts if not _goes_around(part)):
        kinds = {"rule": models.DecisionMaker, "belief": models.Belief, "costs": models.Costs}
        role = next((role for role, kind in kinds.items() if isinstance(part, kind)), None)
        if role is None:
            raise ModelError(
                f"--model {text} names a {type(part).__name__}. Name a subclass of DecisionMaker, "
                "Belief or Costs from idtprob.models, or an instance of one."
            )
        if role in chosen:
            raise InputError(f"--model {text} names two parts of the kind {role!r}. Keep one.")
        chosen[role] = part
    model = chosen.pop("rule", models.Boltzmann()).using(**chosen)
    # A rule that sees all thresholds together must be outermost.
    for kind in sorted(around, key=lambda kind: "choose_among" in vars(kind)):
        is_rule = issubclass(kind, models.DecisionMaker)
        model = kind(model) if is_rule else model.using(costs=kind(model.costs))
    return model


def _goes_around(kind: Any) -> bool:
    if not (inspect.isclass(kind) and issubclass(kind, models.DecisionMaker | models.Costs)):
        return False
    wrapped = "rule" if issubclass(kind, models.DecisionMaker) else "costs"
    return next(iter(inspect.signature(kind).parameters), None) == wrapped


def _needs_nothing(kind: type) -> bool:
    parameters = inspect.signature(kind).parameters.values()
    return not inspect.isabstract(kind) and all(own.default is not own.empty for own in parameters)


def _part(text: str) -> Any:
    file, colon, name = text.rpartition(":")
    if not colon:
        known = built_in(models.DecisionMaker, models.Belief)
        public = (getattr(models, name) for name in dir(models))
        known |= {part_name(kind): kind for kind in public if _goes_around(kind)}
        if (kind := known.get(text.lower().replace("_", "-"))) is not None:
            return kind if _goes_around(kind) else kind()
        hint = f" Did you mean {close}?" if (close := nearest(text, known, 0.6)) else ""
        raise InputError(
            f"There is no model {text!r}.{hint} Choose from {', '.join(known)}, or give "
            "FILE.py:Name."
        )
    if not Path(file).is_file():
        raise InputError(f"The model file {file} does not exist.")
    try:
        defined = runpy.run_path(file, run_name="idtprob_model")
        part = defined.get(name)
        part = part() if inspect.isclass(part) and not _goes_around(part) else part
    except Exception as error:
        raise ModelError(f"Loading {text} failed with {type(error).__name__}: {error}") from error
    if part is None:
        own = [
            key
            for key, value in defined.items()
            if getattr(value, "__module__", "") == "idtprob_model"
        ]
        raise InputError(f"{file} defines no {name!r}. It defines: {', '.join(own) or 'no class'}.")
    return part
