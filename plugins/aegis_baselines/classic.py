"""The baselines that scikit-learn provides."""

from typing import Any

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from aegis_core import EstimatorExpert


class _Regularised(EstimatorExpert):
    def __init__(
        self, c: PositiveFloat = 1.0, columns: tuple[str, ...] = (), seed: NonNegativeInt = 0
    ) -> None:
        super().__init__(columns, seed)
        self.c = c


class LogisticRegression(_Regularised):
    """Multinomial logistic regression. A smaller `c` regularises more."""

    def estimator(self) -> Any:
        from sklearn import linear_model

        return linear_model.LogisticRegression(C=self.c, max_iter=1000)


class SupportVectors(_Regularised):
    """A support vector machine with an RBF kernel. It is slow beyond some 50,000 rows."""

    def estimator(self) -> Any:
        from sklearn.svm import SVC

        return SVC(C=self.c)


class DecisionTree(EstimatorExpert):
    """One decision tree."""

    scaled = False

    def __init__(
        self,
        depth: PositiveInt | None = None,
        columns: tuple[str, ...] = (),
        seed: NonNegativeInt = 0,
    ) -> None:
        super().__init__(columns, seed)
        self.depth = depth

    def estimator(self) -> Any:
        from sklearn.tree import DecisionTreeClassifier

        return DecisionTreeClassifier(max_depth=self.depth)


class RandomForest(DecisionTree):
    """Trees on bootstrap samples of the rows."""

    def __init__(
        self,
        trees: PositiveInt = 100,
        depth: PositiveInt | None = None,
        columns: tuple[str, ...] = (),
        seed: NonNegativeInt = 0,
    ) -> None:
        super().__init__(depth, columns, seed)
        self.trees = trees

    def estimator(self) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(self.trees, max_depth=self.depth)


class ExtraTrees(RandomForest):
    """Trees whose thresholds are drawn at random."""

    def estimator(self) -> Any:
        from sklearn.ensemble import ExtraTreesClassifier

        return ExtraTreesClassifier(self.trees, max_depth=self.depth)
