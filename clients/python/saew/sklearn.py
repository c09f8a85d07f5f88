"""scikit-learn estimators that learn on a daemon and predict locally."""

import os
import uuid
import weakref
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, validation
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from ._client import Client, Model
from ._errors import Error
from ._estimate import Estimate
from ._local import any_daemon
from ._rows import Rows, as_rows
from ._schema import SharedSchema
from ._tables import is_frame
from ._values import is_pandas
from ._wire import Array

__all__ = ["Classifier", "Regressor"]

Self = TypeVar("Self", bound="_Linear")

REGRESSION_LOSSES = ("squared", "quantile", "poisson", "gamma")

# A daemon that is gone must not hold up the end of the program for long.
DROP_TIMEOUT_SECONDS = 1.0


def _drop(model: Model, owner: int) -> None:
    # The collector may run in the middle of another request, so this has its own connection.
    client = copy(model.client)
    client._timeout = DROP_TIMEOUT_SECONDS
    if os.getpid() == owner:
        with suppress(Error), client:
            client.model(model.name).drop()


def _column_names(x: Any) -> list[Any]:
    """Arrow stores the nameless index of a pandas frame as a column, which is no feature."""
    if hasattr(x, "column_names"):
        return [name for name in x.column_names if not name.startswith("__index_level_")]
    return list(x.columns)


def _holds_numbers(column: Any) -> bool:
    is_categorical = str(getattr(column, "type", "")).startswith("dictionary<")
    return not is_categorical and np.asarray(column).dtype.kind in "biuf"


def _needs_schema(x: Any) -> bool:
    """Whether x is a frame with a column that is not numbers."""
    if is_pandas(x, "DataFrame"):
        return any(dtype.kind not in "biuf" for dtype in x.dtypes)
    names = _column_names(x) if is_frame(x) else []
    return not all(_holds_numbers(x[name]) for name in names)


def _require_frame(x: Any) -> None:
    if not is_frame(x):
        raise ValueError("the estimator was fitted on a frame, and needs one with its columns")


def _reordered(rows: Rows, order: Array) -> Rows:
    assert rows.names is not None
    x = csr_array((rows.value, rows.index, rows.indptr), (len(rows), len(rows.names)))[order]
    extras = {what: values[order] for what, values in rows.extras.items()}
    return Rows(x.data, x.indptr, x.indices, rows.names, extras)


class _Linear(BaseEstimator):  # type: ignore[misc]
    client: Client | None
    model: str | None
    max_nonzero: int | None
    options: dict[str, Any] | None
    shuffle: bool
    random_state: Any

    # The daemon's model, and what drops it if it is private. A copy of the estimator has neither.
    _remote: Model | None = None
    _release: weakref.finalize | None = None

    # Whether frames are read by the model's schema, so that `coef_` follows `features_`.
    _by_schema = False

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: state[name] for name in state if name not in ("_remote", "_release")}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.non_deterministic = True
        return tags

    def _loss_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _keep_weights(self, estimate: Estimate) -> None:
        raise NotImplementedError

    def _checked(self, x: Any, reset: bool, **more: Any) -> Any:
        """x as a matrix, or as it is if the schema reads it; with `y`, that too."""
        rules = dict(accept_sparse="csr", dtype=[np.float64, np.float32], **more)
        is_foreign = is_frame(x) and not is_pandas(x, "DataFrame")
        if reset:
            self._by_schema = _needs_schema(x)
        if reset and (self._by_schema or is_foreign):
            self.feature_names_in_ = np.array([str(name) for name in _column_names(x)], object)
            self.n_features_in_ = len(self.feature_names_in_)
        if self._by_schema:
            _require_frame(x)
            kind = np.float64 if more.get("y_numeric") else None
            y = validation.check_array(more["y"], ensure_2d=False, dtype=kind)
            return x, validation.column_or_1d(y, warn=True)
        if is_frame(x) and hasattr(self, "feature_names_in_") and (is_foreign or not reset):
            names = list(self.feature_names_in_)
            for name in set(names).difference(_column_names(x)):
                raise ValueError(f"x has no column {name!r}, which the estimator was fitted on")
            matrix = np.column_stack([np.asarray(x[name]) for name in names])
            check = validation.check_X_y if "y" in more else validation.check_array
            return check(matrix, **rules)
        if hasattr(validation, "validate_data"):  # Since scikit-learn 1.6.
            return validation.validate_data(self, x, reset=reset, **rules)
        return self._validate_data(x, reset=reset, **rules)

    def _features(self) -> list[Any]:
        if self._by_schema:
            return list(self.features_)
        return list(getattr(self, "feature_names_in_", range(self.n_features_in_)))

    def _open(self) -> Model:
        """The daemon's model. A private one that is new starts from the weights at hand."""
        if self._remote:
            return self._remote
        options = self._loss_options() | {"max_nonzero": self.max_nonzero} | (self.options or {})
        if options.get("cross") == "auto":
            raise ValueError("coef_ has no place for found crosses; use Client.create for them")
        if self.model is None and self.__sklearn_is_fitted__():
            if options["loss"] == "multinomial":
                raise Error(
                    "invalid",
                    "a copy cannot go on from the weights of many classes: "
                    "give the estimator a `model`, which its copies share",
                )
            weights = zip(self._features(), np.ravel(self.coef_))
            options["start"] = {feature: weight for feature, weight in weights if weight}
            options["start_intercept"] = np.ravel(self.intercept_)[0]
            if self._by_schema:
                options["start"] = replace(self.estimate_, weights=options["start"])
        name = self.model or f"sklearn-{uuid.uuid4().hex}"
        # A named model is for others to find, so it never goes to a private daemon.
        client = self.client or (Client() if self.model else any_daemon())
        self._remote = client.create(name, **options)
        if self.model is None:
            self._release = weakref.finalize(self, _drop, self._remote, os.getpid())
        return self._remote

    def _learn(self, x: Any, y: Array, weight: Any, shuffle: bool = False) -> Model:
        model = self._open()
        if self._by_schema:
            x = SharedSchema(model.client._link(), model.name).train(x, as_rows)
            validation.check_consistent_length(y, range(len(x)))
        if shuffle:
            order = check_random_state(self.random_state).permutation(len(y))
            x = _reordered(x, order) if self._by_schema else x[order]
            y, weight = y[order], None if weight is None else weight[order]
        rows = as_rows(x)
        if hasattr(self, "feature_names_in_") and not self._by_schema:
            rows = rows.named(self._features())
        model.feed(rows, y, weight)
        return model

    def _fetch(self: Self, model: Model) -> Self:
        self.estimate_ = model.estimate()
        if self._by_schema:
            self.features_ = np.array(self.estimate_._features(), object)
        self._keep_weights(self.estimate_)
        return self

    def _weights(self, estimate: Estimate) -> Array:
        if hasattr(self, "feature_names_in_"):
            return np.array([estimate.weights.get(name, 0.0) for name in self._features()])
        return estimate.dense(self.n_features_in_)

    def _start_over(self) -> None:
        if self._release:
            self._release()
        self._remote = self._release = None
        for fitted in ("coef_", "features_"):
            self.__dict__.pop(fitted, None)
        if self.model is not None and self._open().status()["step"]:
            self._remote = None
            raise Error(
                "conflict",
                f"model {self.model!r} has learned already: drop it, or go on with partial_fit",
            )

    def _fit(self: Self, x: Any, y: Array, weight: Any) -> Self:
        if weight is not None:
            weight = np.asarray(weight)
            validation.check_consistent_length(y, weight)
            if not weight.any():
                raise ValueError("every sample_weight is zero, so there is nothing to learn from")
        self._start_over()
        return self._fetch(self._learn(x, y, weight, self.shuffle))

    def _margin(self, x: Any) -> NDArray[np.float64]:
        validation.check_is_fitted(self)
        if self._by_schema:
            return self._margin_by_schema(x)
        weights = np.ravel(self.coef_) if np.size(self.intercept_) == 1 else self.coef_.T
        margin: NDArray[np.float64] = self._checked(x, False) @ weights
        margin += self.intercept_
        return margin

    def _margin_by_schema(self, x: Any) -> NDArray[np.float64]:
        _require_frame(x)
        return self.estimate_.margin(x)


class Regressor(RegressorMixin, _Linear):  # type: ignore[misc]
    """Sparse linear regression of the mean, or with `loss="quantile"` of the quantile `tau`.
    With `loss="poisson"` or `"gamma"`, it is the logarithm of the mean that is linear.

    With no `model`, the estimator has a private model on the daemon, which is dropped with it. If
    it has no `client` either, and no daemon is named or running, the process starts its own.
    `options` are further options of `Client.create`. `shuffle` concerns `fit` only. Once fitted,
    `estimate_` has the weights' intervals and importance.

    A frame with categories, text or dates is read by its names, as `Model.feed` reads it. `coef_`
    then has a weight for each of `features_`.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        model: str | None = None,
        loss: str = "squared",
        tau: float | None = None,
        max_nonzero: int | None = None,
        options: dict[str, Any] | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.client = client
        self.model = model
        self.loss = loss
        self.tau = tau
        self.max_nonzero = max_nonzero
        self.options = options
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Regressor":
        """Starts over, streams the rows, and has the daemon refit on the last of them."""
        x, y = self._checked(X, True, y=y, y_numeric=True)
        return self._fit(x, y, sample_weight)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Regressor":
        x, y = self._checked(X, not self.__sklearn_is_fitted__(), y=y, y_numeric=True)
        return self._fetch(self._learn(x, y, sample_weight))

    def predict(self, X: Any) -> NDArray[np.float64]:
        link = Estimate({0: 1.0}, loss=self.loss)
        return link.predict(self._margin(X)[:, None])

    def _loss_options(self) -> dict[str, Any]:
        if self.loss not in REGRESSION_LOSSES:
            raise ValueError(f"loss must be one of {REGRESSION_LOSSES}, not {self.loss!r}")
        return {"loss": self.loss, "tau": self.tau}

    def _keep_weights(self, estimate: Estimate) -> None:
        self.coef_, self.intercept_ = self._weights(estimate), estimate.intercept


class Classifier(ClassifierMixin, _Linear):  # type: ignore[misc]
    """Sparse logistic regression, multinomial past two classes. Parameters are as for `Regressor`.

    `class_weight` is "balanced" or a dict, and multiplies the weights of each class's rows.
    Of many classes, one that has had no row yet has an intercept of minus infinity.
    """

    # An earlier release's pickle lacks it.
    class_weight: Any = None

    def __init__(
        self,
        client: Client | None = None,
        *,
        model: str | None = None,
        class_weight: Any = None,
        max_nonzero: int | None = None,
        options: dict[str, Any] | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.client, self.model, self.class_weight = client, model, class_weight
        self.max_nonzero, self.options = max_nonzero, options
        self.shuffle, self.random_state = shuffle, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Classifier":
        """Starts over, streams the rows, and has the daemon refit on the last of them."""
        x, y = self._checked(X, True, y=y)
        self.classes_ = _classes_of(y)
        return self._fit(x, self._labels(y), self._weighed(y, sample_weight))

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "Classifier":
        """The first call needs `classes`, unless its `y` holds them all."""
        if self.class_weight == "balanced":
            raise ValueError('class_weight="balanced" needs all the rows; give partial_fit a dict')
        first = not self.__sklearn_is_fitted__()
        x, y = self._checked(X, first, y=y)
        if first:
            self.classes_ = _classes_of(y if classes is None else classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes were {self.classes_} in an earlier call, not {classes}")
        unknown = y[~np.isin(y, self.classes_)].tolist()
        if unknown:
            raise ValueError(f"y holds {unknown[0]!r}, but the classes are {self.classes_}")
        return self._fetch(self._learn(x, self._labels(y), self._weighed(y, sample_weight)))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self._margin(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        margin = self._margin(X)
        if margin.ndim == 2:
            return np.asarray(softmax(margin, axis=1))
        return np.column_stack([expit(-margin), expit(margin)])

    def predict(self, X: Any) -> Array:
        margin = self._margin(X)
        return self.classes_.take(margin.argmax(1) if margin.ndim == 2 else 1 * (margin > 0))

    def _loss_options(self) -> dict[str, Any]:
        return {"loss": "logistic" if len(self.classes_) == 2 else "multinomial"}

    def _weighed(self, y: Array, weight: Any) -> Any:
        if self.class_weight is None:
            return weight
        if self.class_weight == "balanced":
            by_class = compute_sample_weight("balanced", y)
        else:
            given, known = self.class_weight.keys(), set(self.classes_.tolist())
            # A fold may lack a class. A key is taken for a slip only if a class has none.
            if given - known and known - given:
                raise ValueError(f"class_weight has {[*given]}; the classes are {self.classes_}")
            each = np.array([self.class_weight.get(label, 1.0) for label in self.classes_.tolist()])
            by_class = each[self.classes_.searchsorted(y)]
        return by_class if weight is None else by_class * np.asarray(weight)

    def _margin_by_schema(self, x: Any) -> NDArray[np.float64]:
        margin = super()._margin_by_schema(x)
        if margin.ndim == 1:
            return margin
        known = dict(zip(map(str, self.estimate_.classes), margin.T))
        unseen = np.full(len(margin), -np.inf)
        return np.column_stack([known.get(name, unseen) for name in self._class_names()])

    def _labels(self, y: Array) -> Array:
        if len(self.classes_) == 2:
            return np.asarray(y == self.classes_[1])
        return np.array(self._class_names(), object).take(self.classes_.searchsorted(y))

    def _class_names(self) -> list[str]:
        labels = self.classes_.tolist()
        return [str(int(label) if isinstance(label, float) else label) for label in labels]

    def _keep_weights(self, estimate: Estimate) -> None:
        outputs = [estimate]
        if len(self.classes_) > 2:
            known = {str(label): own for label, own in estimate.classes.items()}
            outputs = [known.get(name, Estimate({}, -np.inf)) for name in self._class_names()]
        self.coef_ = np.array([self._weights(own) for own in outputs])
        self.intercept_ = np.array([own.intercept for own in outputs])


def _classes_of(labels: Any) -> Array:
    check_classification_targets(labels)
    classes: Array = np.unique(labels)
    if len(classes) < 2:
        raise ValueError("y holds 1 class, and two are needed; partial_fit takes them as `classes`")
    return classes
