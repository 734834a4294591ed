"""Notices a flag that takes one value and was given several, of which the parser keeps the last."""

from __future__ import annotations

import copy
from typing import Any

import typer
import typer.core

from idtprob.core.notices import Notice

WARNINGS = "idtprob.repeated_flags"
"""The key in a context's ``meta``."""


class CheckedCommand(typer.core.TyperCommand):
    """Refuses two choices of data, where dropping one would answer another question.

    A later setting replaces an earlier one, as scripts that add flags expect, but with a warning.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        collecting = copy.copy(self)
        collecting.params = [copy.copy(flag) for flag in self.params]
        single = [
            flag for flag in collecting.params if not (flag.multiple or _takes_no_value(flag))
        ]
        for flag in single:
            flag.multiple = True
        given = collecting.make_parser(ctx).parse_args(list(args))[0]
        rest = super().parse_args(ctx, args)

        ctx.meta[WARNINGS] = []
        for flag in single:
            values = given.get(flag.name or "")
            if not isinstance(values, list) or len(set(values)) < 2:
                continue
            name, shown = flag.opts[0], " and ".join(map(repr, dict.fromkeys(values)))
            fault = f"{name} takes one value, but was given {shown}."
            if flag.metavar == "COL" or flag.name == "sheet":
                ctx.fail(f"{fault} Keep one.")
            sentence = f"{fault} The last, {values[-1]!r}, was used. Remove the others."
            ctx.meta[WARNINGS].append(Notice("flag-repeated", sentence))
        return rest


def _takes_no_value(flag: Any) -> bool:
    return flag.param_type_name == "argument" or flag.is_flag
