"""Notices when c's posterior comes from priors, because other parameters can stand in for it."""

from __future__ import annotations

import numpy as np
import torch
from torch.distributions import biject_to

from idtprob.fitting.fitted import Fitted
from idtprob.models.deciders.maker import DecisionMaker

_MOSTLY = 0.5
_NEARLY_ALL = 0.9

OWED_TO_PRIOR = "Most of what the Bayesian interval says comes from the prior, not from this log."


def confounded_reason(rivals: str) -> str:
    return (
        f"c is not separately identified: {rivals} can move the threshold just as c does, so only "
        "priors and the assumed shape of the noise tell them apart. To estimate c, fix those "
        "parameters at values known from elsewhere."
    )


def declared_confounding(model: DecisionMaker) -> str | None:
    """The reason, if the model's belief says that it can mimic another cost."""
    if not model.belief.confounds_cost:
        return None
    return confounded_reason(f"the free parameters of {type(model.belief).__name__}")


def prior_dependence(fitted: Fitted) -> tuple[bool, str | None]:
    """Whether c's posterior is mostly the priors', and the reason if that is confounding.

    For a normal posterior with covariance S under priors with precision P, the priors account for
    the share (S P S)[c, c] / S[c, c] of c's variance: near 0 where the data settle c, and near 1
    along a ridge of equally good fits. A ridge that the curve's shape alone cuts short shows as
    other parameters explaining nearly all of c's variance.
    """
    structure, draws = fitted.problem.structure, fitted.face_value.draws
    every = [*structure.continuous, *filter(None, [structure.stepped])]
    sites = [
        site for site in every if not site.shape and not site.conditional and site.name in draws
    ]
    names = [site.name for site in sites]
    free = [
        biject_to(site.support).inv(torch.as_tensor(draws[site.name])).cpu().numpy()
        for site in sites
    ]
    if not sites or not np.ptp(draws["c"]):
        return False, None
    cost = free[names.index("c")] if "c" in names else draws["c"]
    with_cost = np.cov(np.array([cost, *free]))[0]
    shares = (with_cost[1:] / [float(site.spread) for site in sites]) ** 2 / with_cost[0]
    from_prior = bool(shares.sum() > _MOSTLY)
    others = [i for i, name in enumerate(names) if name != "c" and free[i].std()]
    if not others or "c" not in names:
        return from_prior, None
    rivals = np.column_stack([(free[i] - free[i].mean()) / free[i].std() for i in others])
    slopes = np.linalg.lstsq(rivals, (cost - cost.mean()) / cost.std())[0]
    on_a_ridge = (rivals @ slopes).var() > (_MOSTLY if from_prior else _NEARLY_ALL)
    # Where the decision rate crosses ½ at c by construction, nothing else can stand in for it.
    if not on_a_ridge or structure.right_half_the_time:
        return from_prior, None
    strong = [
        repr(names[i])
        for i, slope in zip(others, slopes, strict=True)
        if abs(slope) >= abs(slopes).max() / 3
    ]
    return from_prior, confounded_reason(" and ".join(strong))
