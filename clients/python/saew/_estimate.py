"""What the daemon hands out: points to take gradients at, and estimates to predict with."""

import json
import re
import warnings
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, pairwise
from math import inf, isfinite, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _display
from ._channel import Path
from ._errors import invalid
from ._losses import LINKS, LOSSES, class_labels
from ._native import EXPLAIN, FeatureRows, Scores, Table, copied, text_of
from ._records import Reading, Scorer
from ._rows import Rows, as_rows, as_table, per_row
from ._values import LARGEST_INDEX, Feature, real_list
from ._wire import Array, Fields

Factors = dict[Feature, tuple[Feature, Feature]]


def triples(factors: Factors) -> list[Any]:
    """As the protocol has them: each cross, then its two factors."""
    return [key for cross, (left, right) in factors.items() for key in (cross, left, right)]


def features_of(fields: Fields) -> list[Feature]:
    features = fields["name"] if "name" in fields else fields["index"]
    return features if isinstance(features, list) else list(features.tolist())


def _is_index(name: str) -> bool:
    return bool(re.fullmatch("0|[1-9][0-9]{0,18}", name)) and int(name) <= LARGEST_INDEX


@dataclass(frozen=True, eq=False)
class Point:
    """Where the learner wants its next gradient. `value[i]` belongs to `features[i]`."""

    version: int
    features: list[Feature]
    value: NDArray[np.float64]
    intercept: float


@dataclass(frozen=True)
class Estimate:
    """A sparse linear model: its non-zero weights, by index or by name.

    A multinomial one has none of its own: each of its `classes` has an estimate. `factors` gives,
    for each found cross among the weights, the two features that it is the product of.

    `intervals` (95%, infinite if unknown) and `importance` (shares, which do not depend on units)
    have the keys of `weights`. Published estimates have neither.
    """

    weights: dict[Feature, float]
    intercept: float = 0.0
    loss: str = "squared"
    tau: float | None = None
    model: str = ""
    version: int = 0
    step: int = 0
    session: int = 0
    radius: float = 0.0
    dropped: bool = False
    schema: dict[str, Any] | None = field(default=None, repr=False)
    classes: dict[Any, "Estimate"] = field(default_factory=dict)
    factors: Factors = field(default_factory=dict, repr=False)
    link: str | None = None
    intervals: dict[Feature, tuple[float, float]] = field(
        default_factory=dict, repr=False, compare=False
    )
    importance: dict[Feature, float] = field(default_factory=dict, repr=False, compare=False)

    def __getstate__(self) -> Fields:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: Fields) -> None:
        """An earlier release's pickle lacks the later fields."""
        vars(self).update(vars(Estimate({})) | state)

    @classmethod
    def load(cls, path: Path) -> "Estimate":
        """Reads what `save`, or `saew get`, `fit` or `tune` with `--json`, wrote."""
        try:
            with open(path, "rb") as file:
                export = json.load(file)
            if export["loss"] not in LOSSES:
                raise ValueError(f"the loss {export['loss']!r} is unknown")
            if export.get("link", "identity") not in LINKS:
                raise ValueError(f"the link {export['link']!r} is unknown")
            schema = export.get("layout")
            if schema and not all({"name", "type"} <= c.keys() for c in schema.get("columns", [])):
                raise ValueError("its layout is damaged")
            many = LOSSES[export["loss"]].many_classes
            fields = _class_fields(export) if many else _plain_fields(export)
            fields |= _detail_fields(export, fields)
            factors = triples(export.get("factors", {}))
            if not all(isinstance(feature, str) for feature in factors):
                raise ValueError("its factors are damaged")
        except KeyError as key:
            raise invalid(f"{path} is not an exported model: it has no {key}") from None
        except (AttributeError, RecursionError, TypeError, ValueError) as cause:
            raise invalid(f"{path} is not an exported model: {cause}") from None
        if export.get("coordinates") != "name" and all(map(_is_index, fields["name"] + factors)):
            factors = [int(feature) for feature in factors]
            fields["name"] = [int(feature) for feature in fields["name"]]
        return estimate_from(export | fields | {"schema": schema, "factors": {"name": factors}})

    def save(self, path: Path) -> None:
        """Writes an export that `load`, `saew predict` and `saew create --start` read."""
        with open(path, "w", encoding="utf-8") as file:
            print(json.dumps(self._export(), ensure_ascii=False), file=file)

    def _export(self) -> Fields:
        export = {name: value for name, value in self.__getstate__().items() if value is not None}
        export["intercept"] = float(self.intercept)
        for name in ("dropped", "classes", "factors", "intervals", "importance"):
            del export[name]
        if self.factors:
            export["factors"] = {str(key): [*map(str, pair)] for key, pair in self.factors.items()}
        export["weights"] = {}
        if "schema" in export:
            export["layout"] = export.pop("schema")
        if LOSSES[self.loss].many_classes:
            export["intercept"] = {str(name): own.intercept for name, own in self.classes.items()}
            for name, own in self.classes.items():
                for key, values in own._exported().items():
                    for feature, value in values.items():
                        export.setdefault(key, {}).setdefault(feature, {})[str(name)] = value
        else:
            export |= self._exported()
        if self._features():
            export["coordinates"] = "name" if self._has_names() else "index"
        return export

    def to_frame(self) -> Any:
        """A pandas frame of `weight`, `low`, `high` and `importance`, most important first.

        Its index is the feature, after the class if there are many. What was not given is NaN.
        """
        outputs = [([label], own) for label, own in self.classes.items()] or [([], self)]
        rows = (
            (*label, key, weight, *own.intervals.get(key, (nan, nan)), own.importance.get(key, nan))
            for label, own in outputs
            for key, weight in own.weights.items()
        )
        return _display.frame_of(rows, ["class", "feature"] if self.classes else ["feature"])

    def plot(self, top: int = 20, ax: Any = None) -> Any:
        """Draws the `top` weights' importance and intervals with Matplotlib. Returns the axes."""
        return _display.plot(self.to_frame(), top, ax)

    def zero_based(self) -> "Estimate":
        """Of an svmlight file that counts from 1: the same, for the matrix that scikit-learn loads
        from that file, whose columns count from 0."""
        if self._has_names() or 0 in self._features():
            raise invalid("the estimate's features are not indices that count from 1")
        return replace(
            self,
            weights={int(key) - 1: value for key, value in self.weights.items()},
            intervals={int(key) - 1: value for key, value in self.intervals.items()},
            importance={int(key) - 1: value for key, value in self.importance.items()},
            factors={
                int(key) - 1: (int(left) - 1, int(right) - 1)
                for key, (left, right) in self.factors.items()
            },
            classes={label: own.zero_based() for label, own in self.classes.items()},
        )

    def dense(self, size: int) -> NDArray[np.float64]:
        """The weights of indices 0 to `size` - 1; a row of them for each class, if any."""
        if self.factors:
            raise invalid("found crosses have no place among dense weights; use weights or predict")
        if self.classes:
            return np.array([own.dense(size) for own in self.classes.values()])
        if self._has_names():
            raise invalid("the estimate's features are names, not indices")
        dense = np.zeros(size)
        inside = {int(key): weight for key, weight in self.weights.items() if int(key) < size}
        dense[list(inside)] = list(inside.values())
        return dense

    def margin(self, x: Any, *, offset: Any = None) -> NDArray[np.float64]:
        """For each row, the offset, the intercept and the weighted sum of its features.

        A multinomial estimate gives a column for each class.
        """
        shape = (-1, len(self.classes)) if self.classes else (-1,)
        return self._scorer().score(self._input(x, offset), _margins).reshape(shape)

    def predict(self, x: Any, *, offset: Any = None) -> Array:
        """One prediction a row, with no daemon: a probability for the logistic loss, the mean for
        Poisson and gamma, the likeliest class for multinomial, and else the margin. A model with
        its own loss predicts by the `link` that it was created with."""
        prediction = self._scorer().score(self._input(x, offset), _predictions)
        if self.classes:
            return np.asarray(class_labels(list(map(str, self.classes)))[prediction.astype(int)])
        return prediction

    def probabilities(self, x: Any) -> dict[Any, Array]:
        """For a multinomial estimate: each class's probability in each row."""
        if not LOSSES[self.loss].many_classes:
            raise invalid("probabilities are for the multinomial loss; use predict")
        table = self._scorer().score(self._input(x, None), _probabilities)
        return dict(zip(self.classes, table.reshape(-1, len(self.classes)).T))

    def explain(self, x: Any) -> list[dict[Any, Any]]:
        """For each row, what each feature adds to its margin, beside the intercept and the offset.

        A multinomial estimate gives such a dict for each class.
        """
        key = str if self._has_names() else int
        rows = self._scorer().score(self._input(x, None), _contributions, EXPLAIN)
        tables = [[{key(name): added for name, added in own} for own in row] for row in rows]
        return [dict(zip(self.classes, row)) if self.classes else row[0] for row in tables]

    def _exported(self) -> dict[str, dict[Any, Any]]:
        weights = {str(key): float(weight) for key, weight in self.weights.items()}
        if not self.importance:
            return {"weights": weights}
        intervals = {
            key: [end if isfinite(end) else None for end in ends]
            for key, ends in self.intervals.items()
        }
        return {"weights": weights, "intervals": intervals, "importance": self.importance}

    def _scorer(self) -> Scorer:
        """It is made again if the weights have been edited."""
        weights = [self.weights, *(own.weights for own in self.classes.values())]
        if vars(self).get("_scored_weights") != weights:
            export = self._export()
            for detail in ("intervals", "importance"):
                export.pop(detail, None)
            vars(self).update(_made=Scorer(export), _scored_weights=[dict(w) for w in weights])
        scorer: Scorer = vars(self)["_made"]
        return scorer

    def _input(self, x: Any, offset: Any) -> Table | FeatureRows:
        if offset is None and (table := as_table(x, self.schema)) is not None:
            return table
        rows = self._rows(x, "predict")
        given = rows.extras.get("offset") if offset is None else per_row(offset, "offset", rows)
        return rows.native(given)

    def _rows(self, x: Any, purpose: str) -> Rows:
        rows = as_rows(x, Reading(self.schema, self._features, purpose))
        if getattr(x, "ndim", 0) == 2 and rows.names is None:
            self._doubt_width(x.shape[1])
        return rows

    def _doubt_width(self, width: int) -> None:
        features = self._features()
        if width in features and 0 not in features:
            warnings.warn(
                f"the estimate has index {width}, just past x; if it was learned from an svmlight "
                "file that counts from 1, use estimate.zero_based()"
            )

    def _features(self) -> list[Feature]:
        """Those that a row gives: found crosses are left out, and their factors are in."""
        outputs = self.classes.values() or [self]
        given = [key for own in outputs for key in own.weights if key not in self.factors]
        return list(dict.fromkeys(chain(given, *self.factors.values())))

    def _has_names(self) -> bool:
        outputs = self.classes.values() or [self]
        return any(isinstance(next(iter(own.weights), 0), str) for own in outputs)


def _predictions(scores: Scores) -> Array:
    return copied(scores.prediction, scores.rows)


def _margins(scores: Scores) -> Array:
    return copied(scores.margin, scores.rows * scores.outputs)


def _probabilities(scores: Scores) -> Array:
    return copied(scores.probability, scores.rows * scores.outputs)


def _contributions(scores: Scores) -> list[list[list[tuple[str, float]]]]:
    """By row, and then by class."""
    rows = []
    for start, stop in pairwise(copied(scores.term_start, scores.rows + 1, np.int64).tolist()):
        row: list[list[tuple[str, float]]] = [[] for _ in range(scores.outputs)]
        for term in scores.terms[start:stop] if start < stop else ():
            row[term.output].append((text_of(term.feature), term.contribution))
        rows.append(row)
    return rows


def _plain_fields(export: Fields) -> Fields:
    values = real_list([*export["weights"].values(), export["intercept"]], "weights")
    return {"name": list(export["weights"].keys()), "value": values[:-1]}


def _class_fields(export: Fields) -> Fields:
    """A multinomial export's weights, class after class, as the daemon sends them."""
    by_class: dict[str, Fields] = {name: {} for name in export["intercept"].keys()}
    for feature, weights in export["weights"].items():
        for name, weight in weights.items():
            by_class[name][feature] = weight
    return {
        "classes": list(by_class),
        "intercept": 0.0,
        "intercepts": real_list(list(export["intercept"].values()), "intercept"),
        "sizes": [len(own) for own in by_class.values()],
        "name": [feature for own in by_class.values() for feature in own],
        "value": real_list([w for own in by_class.values() for w in own.values()], "weights"),
    }


def _detail_fields(export: Fields, fields: Fields) -> Fields:
    """An export's intervals and importance, in the order of its weights. JSON has no infinity."""

    def in_order(table: Fields) -> list[Any]:
        entries = [table[feature] for feature in fields["name"]]
        if "classes" not in fields:
            return entries
        owners = np.repeat(fields["classes"], fields["sizes"]).tolist()
        return [entry[owner] for entry, owner in zip(entries, owners)]

    try:
        intervals, importance = in_order(export["intervals"]), in_order(export["importance"])
    except KeyError:  # It has none, or weights were added to it later.
        return {"importance": []}
    return {
        "low": [-inf if low is None else float(low) for low, _ in intervals],
        "high": [inf if high is None else float(high) for _, high in intervals],
        "importance": real_list(importance, "importance"),
    }


def _tables(fields: Fields, start: int, stop: int | None) -> Fields:
    """The weights, and any detail, in a range of the estimate's entries."""

    def part(name: str) -> Any:
        return np.asarray(fields.get(name, [])[start:stop], np.float64).tolist()

    values = part("value")
    key = "name" if "name" in fields else "index"
    features = features_of({key: fields[key][start:stop]}) if values else []
    return {
        "weights": dict(zip(features, values)),
        "intervals": dict(zip(features, zip(part("low"), part("high")))),
        "importance": dict(zip(features, part("importance"))),
    }


def estimate_from(fields: Fields) -> Estimate:
    """The estimate in a reply or a published map."""
    known = {name: fields[name] for name in Estimate.__dataclass_fields__ if name in fields}
    known |= _tables(fields, 0, 0 if "classes" in fields else None)
    if "classes" in fields:
        labels = class_labels(fields["classes"]).tolist()
        ranges = pairwise(accumulate(map(int, fields["sizes"]), initial=0))
        known["classes"] = {
            label: Estimate(intercept=float(intercept), **_tables(fields, *entries))
            for label, entries, intercept in zip(labels, ranges, fields["intercepts"])
        }
    listed = features_of(fields["factors"]) if "factors" in fields else []
    known["factors"] = dict(zip(listed[::3], zip(listed[1::3], listed[2::3])))
    if isinstance(known.get("schema"), str):
        known["schema"] = json.loads(known["schema"])
    return Estimate(**known)
