"""scikit-learn estimators that learn on a daemon and predict locally."""

import os
import uuid
import weakref
from contextlib import suppress
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state, validation
from sklearn.utils.multiclass import check_classification_targets

from ._client import Client, Model
from ._errors import Error
from ._rows import as_rows
from ._wire import Array

__all__ = ["Classifier", "Regressor"]

Self = TypeVar("Self", bound="_Linear")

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
        if tags.classifier_tags:
            tags.classifier_tags.multi_class = False
        return tags

    def _more_tags(self) -> dict[str, Any]:
        return {"binary_only": True} if isinstance(self, ClassifierMixin) else {}

    def _loss_options(self) -> dict[str, Any]:
        raise NotImplementedError

    def _keep_weights(self, weights: Array, intercept: float) -> None:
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
        if self.model is None and self.__sklearn_is_fitted__():
            weights = zip(self._features(), np.ravel(self.coef_))
            options["start"] = {feature: weight for feature, weight in weights if weight}
            options["start_intercept"] = np.ravel(self.intercept_)[0]
        name = self.model or f"sklearn-{uuid.uuid4().hex}"
        self._remote = (self.client or Client()).create(name, **options)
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
        estimate = model.estimate()
        if hasattr(self, "feature_names_in_"):
            weights = np.array([estimate.weights.get(name, 0.0) for name in self._features()])
        else:
            weights = estimate.dense(self.n_features_in_)
        self._keep_weights(weights, estimate.intercept)
        return self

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
        margin: NDArray[np.float64] = self._checked(x, False) @ np.ravel(self.coef_)
        margin += self.intercept_
        return margin


class Regressor(RegressorMixin, _Linear):  # type: ignore[misc]
    """Sparse linear regression of the mean, or with `loss="quantile"` of the quantile `tau`.

    With no `model`, the estimator has a private model on the daemon, which is dropped with it.
    `options` are further options of `Client.create`. `shuffle` concerns `fit` only.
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
        return self._margin(X)

    def _loss_options(self) -> dict[str, Any]:
        if self.loss not in ("squared", "quantile"):
            raise ValueError(f"loss must be 'squared' or 'quantile', not {self.loss!r}")
        return {"loss": self.loss, "tau": self.tau}

    def _keep_weights(self, weights: Array, intercept: float) -> None:
        self.coef_, self.intercept_ = weights, intercept


class Classifier(ClassifierMixin, _Linear):  # type: ignore[misc]
    """Sparse logistic regression for two classes. The parameters are as for `Regressor`."""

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
        self.classes_ = _two_classes(y)
        return self._fit(x, y == self.classes_[1], sample_weight)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None
    ) -> "Classifier":
        """The first call needs `classes`, unless its `y` holds both."""
        first = not self.__sklearn_is_fitted__()
        x, y = self._checked(X, first, y=y)
        if first:
            self.classes_ = _two_classes(y if classes is None else classes)
        elif classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes were {self.classes_} in an earlier call, not {classes}")
        unknown = y[~np.isin(y, self.classes_)].tolist()
        if unknown:
            raise ValueError(f"y holds {unknown[0]!r}, but the classes are {self.classes_}")
        return self._fetch(self._learn(x, y == self.classes_[1], sample_weight))

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self._margin(X)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        margin = self._margin(X)
        return np.column_stack([expit(-margin), expit(margin)])

    def predict(self, X: Any) -> Array:
        second = self._margin(X) > 0
        return self.classes_.take(second.astype(int))

    def _loss_options(self) -> dict[str, Any]:
        return {"loss": "logistic"}

    def _keep_weights(self, weights: Array, intercept: float) -> None:
        self.coef_, self.intercept_ = weights[np.newaxis], np.array([intercept])


def _two_classes(labels: Any) -> Array:
    check_classification_targets(labels)
    classes: Array = np.unique(labels)
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. For these {len(classes)} classes, "
            "wrap the estimator in sklearn.multiclass.OneVsRestClassifier"
        )
    if len(classes) < 2:
        raise ValueError("y holds 1 class, and two are needed; partial_fit takes them as `classes`")
    return classes
