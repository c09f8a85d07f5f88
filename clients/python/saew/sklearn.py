"""scikit-learn estimators that learn on a daemon and predict locally."""

import os
import uuid
import weakref
from contextlib import suppress
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, validation
from sklearn.utils.multiclass import check_classification_targets

from ._client import Client, Model
from ._errors import Error
from ._estimate import Estimate
from ._local import any_daemon
from ._losses import LOSSES
from ._rows import as_rows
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
        rules = dict(accept_sparse="csr", dtype=[np.float64, np.float32], reset=reset, **more)
        if hasattr(validation, "validate_data"):  # Since scikit-learn 1.6.
            return validation.validate_data(self, x, **rules)
        return self._validate_data(x, **rules)

    def _features(self) -> list[Any]:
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
        name = self.model or f"sklearn-{uuid.uuid4().hex}"
        # A named model is for others to find, so it never goes to a private daemon.
        client = self.client or (Client() if self.model else any_daemon())
        self._remote = client.create(name, **options)
        if self.model is None:
            self._release = weakref.finalize(self, _drop, self._remote, os.getpid())
        return self._remote

    def _learn(self, x: Any, y: Array, weight: Any) -> Model:
        rows = as_rows(x)
        if hasattr(self, "feature_names_in_"):
            rows = rows.named(self._features())
        model = self._open()
        model.feed(rows, y, weight)
        return model

    def _fetch(self: Self, model: Model) -> Self:
        self.estimate_ = model.estimate()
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
        self.__dict__.pop("coef_", None)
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
        if self.shuffle:
            order = check_random_state(self.random_state).permutation(len(y))
            x, y, weight = x[order], y[order], None if weight is None else weight[order]
        model = self._learn(x, y, weight)
        try:
            model.tune()
        except Error as error:
            # With no window, or too few rows to tune on, the streamed estimate stands.
            if error.code not in ("invalid", "conflict"):
                raise
        return self._fetch(model)

    def _margin(self, x: Any) -> NDArray[np.float64]:
        validation.check_is_fitted(self)
        weights = np.ravel(self.coef_) if np.size(self.intercept_) == 1 else self.coef_.T
        margin: NDArray[np.float64] = self._checked(x, False) @ weights
        margin += self.intercept_
        return margin


class Regressor(RegressorMixin, _Linear):  # type: ignore[misc]
    """Sparse linear regression of the mean, or with `loss="quantile"` of the quantile `tau`.
    With `loss="poisson"` or `"gamma"`, it is the logarithm of the mean that is linear.

    With no `model`, the estimator has a private model on the daemon, which is dropped with it. If
    it has no `client` either, and no daemon is named or running, the process starts its own.
    `options` are further options of `Client.create`. `shuffle` concerns `fit` only. Once fitted,
    `estimate_` has the weights' intervals and importance.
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
        return LOSSES[self.loss].inverse_link(self._margin(X))

    def _loss_options(self) -> dict[str, Any]:
        if self.loss not in REGRESSION_LOSSES:
            raise ValueError(f"loss must be one of {REGRESSION_LOSSES}, not {self.loss!r}")
        return {"loss": self.loss, "tau": self.tau}

    def _keep_weights(self, estimate: Estimate) -> None:
        self.coef_, self.intercept_ = self._weights(estimate), estimate.intercept


class Classifier(ClassifierMixin, _Linear):  # type: ignore[misc]
    """Sparse logistic regression, multinomial past two classes. Parameters are as for `Regressor`.

    Of many classes, one that has had no row yet has an intercept of minus infinity.
    """

    def __init__(
        self,
        client: Client | None = None,
        *,
        model: str | None = None,
        max_nonzero: int | None = None,
        options: dict[str, Any] | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.client, self.model = client, model
        self.max_nonzero, self.options = max_nonzero, options
        self.shuffle, self.random_state = shuffle, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Classifier":
        """Starts over, streams the rows, and has the daemon refit on the last of them."""
        x, y = self._checked(X, True, y=y)
        self.classes_ = _classes_of(y)
        return self._fit(x, self._labels(y), sample_weight)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "Classifier":
        """The first call needs `classes`, unless its `y` holds them all."""
        first = not self.__sklearn_is_fitted__()
        x, y = self._checked(X, first, y=y)
        if first:
            self.classes_ = _classes_of(y if classes is None else classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes were {self.classes_} in an earlier call, not {classes}")
        unknown = y[~np.isin(y, self.classes_)].tolist()
        if unknown:
            raise ValueError(f"y holds {unknown[0]!r}, but the classes are {self.classes_}")
        return self._fetch(self._learn(x, self._labels(y), sample_weight))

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
