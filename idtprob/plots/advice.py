"""The plots of advice: what each rule gains, what it may cost to choose it, and its net benefit."""

from __future__ import annotations

from itertools import cycle, product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from idtprob.choice.advising.candidates import ALIKE
from idtprob.choice.advising.gains import least_gains
from idtprob.choice.advising.net_benefit import FOLLOWING
from idtprob.choice.advising.result import MOST_CURVES, PER, Advice
from idtprob.choice.deciding.wording import span
from idtprob.core.arguments import instance_of
from idtprob.core.errors import InputError
from idtprob.plots import style

_GRID = 101


def gains(advice: Advice, *, ax: Axes | None = None) -> Axes:
    """A row for each rule: the loss that it saves against the decider's own decisions.

    The bar spans the costs and prevalences left open, and the line adds sampling error. Blue is
    better and red is worse beyond that error.
    """
    instance_of(advice, Advice, "idtprob.advise")
    rows = [rule for rule in advice.rules.values() if rule.gain and rule.gain_limits]
    if not rows:
        raise InputError("This advice has no log of decisions to gain on. Plot its regrets.")
    ax = style.axes(ax, 1.0 + 0.3 * len(advice.rules))
    ax.axvline(0, color=style.INK, linewidth=0.8)
    for y, rule in enumerate(rows):
        colour = {"better": style.BLUE, "worse": style.RED}.get(rule.verdict or "", style.GREY)
        ax.plot(PER * np.array(rule.gain_limits), [y, y], color=colour, linewidth=1.2)
        bar = PER * np.array(rule.gain)
        ax.plot(bar, [y, y], "|-", color=colour, linewidth=7, markersize=7, solid_capstyle="butt")
    labels = [f"{style.label(rule.name)} ({rule.verdict})" for rule in rows]
    ax.set_yticks(range(len(rows)), labels, **style.LITERAL)
    ax.tick_params(axis="y", length=0)
    ax.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Loss saved per 1,000 cases, against own decisions")
    keys = {"all that is left open": 7, f"{100 * advice.level:g}% limits": 1.2}
    lines = {text: Line2D([], [], color=style.GREY, linewidth=size) for text, size in keys.items()}
    style.legend(ax, [(line, text) for text, line in lines.items()])
    return ax


def regrets(advice: Advice, *, ax: Axes | None = None) -> Axes:
    """A curve for each rule: how far it falls behind the best at each c, at the worst prevalence.

    A dot marks its maximum regret. Sampling error is not shown. Of more than 12 rules, those of
    least maximum regret are drawn.
    """
    low, high = instance_of(advice, Advice, "idtprob.advise").cost
    ax, costs = style.axes(ax), np.linspace(low, high, _GRID if low < high else 1)
    shares = advice.prevalence if advice.prevalence_stated else [None]
    least = [[least_gains(advice._sample, c, share) for share in shares] for c in costs]
    curves = dict(zip(advice.rules, -PER * np.min(least, axis=(1, 3)).T, strict=True))
    shown = sorted(curves, key=lambda name: curves[name].max())[:MOST_CURVES]
    styles, entries = cycle(product(("-", "--"), style.COLOURS)), []
    for name in (rule for rule in curves if rule in shown):
        (dashes, colour), curve = next(styles), curves[name]
        peak = [int(curve.argmax())]
        (line,) = ax.plot(costs, curve, dashes, color=colour, marker="o", markevery=peak)
        entries.append((line, style.label(name)))
    ax.update_datalim([(low, 0)])
    ax.autoscale_view()
    worst = ",\nat the worst prevalence" if len(set(shares)) > 1 else ""
    ax.set(xlabel=style.COST_AXIS, ylabel=f"Regret per 1,000 cases{worst}")
    style.legend(ax, entries, 3 if max(len(name) for _, name in entries) < 24 else 2)
    return ax


def decision_curve(advice: Advice, *, ax: Axes | None = None) -> Axes:
    """Each rule's net benefit against c, with the advice's interval for c as a band.

    It draws ``advice.net_benefit``, up to twice the band's upper end. Of more than 12 rules, those
    of least maximum regret are drawn.
    """
    low, high = instance_of(advice, Advice, "idtprob.advise").cost
    curves = PER * advice.net_benefit(np.linspace(0, np.clip(2 * high, 0.1, 0.99), 2 * _GRID))
    ranked = sorted(advice.rules.values(), key=lambda rule: rule.max_regret)
    shown = [rule.name for rule in ranked if rule.name not in ALIKE][:MOST_CURVES]
    fixed = dict(zip(ALIKE, [("--", style.GREY), (":", style.GREY)], strict=True))
    fixed[FOLLOWING] = "-", style.INK

    ax, styles = style.axes(ax), cycle(product(("-", "--"), style.COLOURS))
    entries: list[tuple[Artist, str]] = []
    for name in (own for own in curves if own in shown or own in fixed):
        dashes, colour = fixed.get(name) or next(styles)
        (line,) = ax.plot(curves.index, curves[name], dashes, color=colour, gid=name)
        entries.append((line, style.label(name)))
    if (low, high) != (0, 1):
        band = ax.axvspan(low, high, color=style.COLOURS[4], alpha=0.25, linewidth=1.5, gid="c")
        entries.append((band, f"c: {span(advice.cost)}"))
    # A rule's net benefit falls without limit, but below 0 it only matters that it is.
    top = max(curves.to_numpy().max(), 1e-6)
    ax.set(xlim=(0, curves.index[-1]), ylim=(-0.15 * top, 1.05 * top), xlabel=style.COST_AXIS)
    stated = (
        f",\nat a prevalence of {np.mean(advice.prevalence):.3g}"
        if advice.prevalence_stated
        else ""
    )
    ax.set_ylabel(f"Net benefit per 1,000 cases{stated}")
    style.legend(ax, entries, 3 if max(len(name) for _, name in entries) < 24 else 2)
    return ax
