"""Scores one model, or compares two, on labelled rows: `saew eval` for tables in memory."""

import warnings
from typing import Any

import numpy as np

from ._client import Model
from ._errors import Error, invalid
from ._estimate import Estimate
from ._losses import LOSSES
from ._records import Reading, figures, label_key
from ._rows import Rows, check_labels, row_fields
from ._wire import Array, Fields

DEFAULT_TAU = 0.5


def evaluate(
    model: Model | Estimate,
    x: Any,
    y: Any,
    weight: Any = None,
    *,
    offset: Any = None,
    count: Any = None,
    against: Model | Estimate | None = None,
    loss: str | None = None,
    tau: float | None = None,
    negative_rate: float = 1.0,
) -> dict[str, Any]:
    """The fields of `saew eval --json`, for rows given as to `Model.feed`. Nothing is learned.

    With `against`, `better` names the model with the lower loss, or is "first" or "second"
    if they lack different names. `significant` is false if that could be chance.
    `loss` and `tau` score with another loss of the same link. If the rows keep only a share of the
    negatives, `negative_rate` gives the figures for all of them.
    """
    estimates = [_estimate(one) for one in ([model] if against is None else [model, against])]
    choices = [_chosen_loss(estimate, loss, tau) for estimate in estimates]
    name, level = choices[0]
    if choices[0] != choices[-1]:
        raise Error("conflict", "the models have different losses; loss= and tau= choose one")
    given = {"weight": weight, "offset": offset, "count": count}
    tables = [_read(estimate, x, y, given, name) for estimate in estimates]
    many = LOSSES[name].many_classes
    said = [
        (estimate.margin(rows, offset=None if many else fields["offset"]), fields["y"])
        for estimate, (rows, fields) in zip(estimates, tables)
    ]
    # The first model's weights and counts hold for both.
    extras = {what: tables[0][1][what] for what in ("weight", "count", "offset")}
    if negative_rate != 1:
        if not (LOSSES[name].two_classes and 0 < negative_rate < 1):
            raise invalid("negative_rate is for two classes, and must be above 0 and at most 1")
        extras["weight"] = extras["weight"] / np.where(said[0][1] > 0, 1, negative_rate)
    scores = figures(name, level, extras, said)
    for estimate, own in zip(estimates, (scores, scores.get("against", {}))):
        own |= {"model": estimate.model, "step": estimate.step} if estimate.model else {}
        if unseen := own.get("unseen_rows"):
            warnings.warn(f"the model lacks the class of {unseen} of the rows", stacklevel=2)
    if against is None:
        return scores
    # Two models may number their classes differently, but must sort the rows into them alike.
    first, second = (labels[extras["weight"] > 0] for _, labels in said)
    if LOSSES[name].two_classes:
        first, second = (first > 0) == (first[0] > 0), (second > 0) == (second[0] > 0)
    if not many and not np.array_equal(first, second):
        raise Error("conflict", "the two models read different labels")
    names = [estimate.model for estimate in estimates]
    names = names if all(names) and names[0] != names[1] else ["first", "second"]
    return scores | {"better": names[scores["difference"] > 0] if scores["difference"] else None}


def _estimate(model: Model | Estimate) -> Estimate:
    if not isinstance(model, (Model, Estimate)):
        raise invalid(f"expected a Model or an Estimate, not {type(model).__name__}")
    return model.estimate(detail=False) if isinstance(model, Model) else model


def _chosen_loss(estimate: Estimate, name: str | None, tau: float | None) -> tuple[str, float]:
    """The model's own or, if it has only named a link, the first that has it. No level is 0."""
    own = LOSSES[estimate.loss]
    kind = estimate.link or own.link, own.many_classes
    fitting = [key for key, loss in LOSSES.items() if (loss.link, loss.many_classes) == kind]
    name = name or (estimate.loss if estimate.loss in fitting else fitting[0])
    if name not in fitting:
        raise invalid(f"loss is {name!r}, but those with the model's link are {fitting}")
    if not LOSSES[name].has_tau:
        if tau is not None:
            raise invalid("tau is for the quantile loss only")
        return name, 0
    tau = (estimate.tau or DEFAULT_TAU) if tau is None else tau
    if not 0 < tau < 1:
        raise invalid(f"tau is {tau}; it must be above 0 and below 1")
    return name, tau


def _class_places(estimate: Estimate, y: Any) -> Array:
    """Classes that the model lacks come after its own. Letter case counts only to break a tie."""
    exact = {str(label): place for place, label in enumerate(estimate.classes)}
    loose, size = {label_key(name): place for name, place in exact.items()}, len(exact)
    labels = np.asarray(y, object).ravel().tolist()
    for row, label in enumerate(labels):
        if label is None or type(label).__name__ == "NAType" or label != label:
            raise invalid(f"y[{row}] is missing")
    keys = {label: label_key(label) for label in dict.fromkeys(labels)}
    unseen = dict.fromkeys(key for key in keys.values() if key not in loose)
    loose |= {key: size + place for place, key in enumerate(unseen)}
    places = {label: exact.get(str(label), loose[key]) for label, key in keys.items()}
    return np.array([places[label] for label in labels], int)


def _read(estimate: Estimate, x: Any, y: Any, given: Fields, name: str) -> tuple[Rows, Fields]:
    """The rows, by this model's schema, with a label, weight, count and offset for each."""
    rows = estimate._rows(x, "evaluate")
    many = LOSSES[name].many_classes
    labels = _class_places(estimate, y) if many else Reading(estimate.schema).labels(y)
    fields = row_fields(rows, {"y": labels, **given})
    check_labels(fields["y"], name)
    if many and "offset" in fields:
        raise invalid("offset is not for the multinomial loss")
    for role in ("weight", "count"):
        if role not in fields and (column := (estimate.schema or {}).get(role)):
            warnings.warn(
                f'the model was trained with a {role} in "{column}", which these rows lack, '
                f"so each has a {role} of 1",
                stacklevel=4,
            )
    ones = np.ones(len(rows))
    fields = {"weight": ones, "count": ones, "offset": np.zeros(len(rows))} | fields
    return rows, {what: values.astype(np.float64, copy=False) for what, values in fields.items()}
