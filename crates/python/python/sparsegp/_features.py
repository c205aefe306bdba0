"""NystromFeatures and RandomFourierFeatures."""

from typing import Any, ClassVar, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from . import _native
from ._base import BaseModel, Inputs
from ._options import add_options
from ._types import ArrayOrFrame, ColumnKeys, FloatArray, OptionValue, RandomState

PARAMETERS = """
    kernel : str, default="matern52"
        An expression such as "rbf(lengthscale=0.5)", or the `kernel_` of a fitted GP. Nothing is learnt: a variance
        that is not given is 1, and a lengthscale follows from its input's standard deviation.
    categorical : list of str or int, optional
        The names or indices of inputs that are categories whatever they hold.
    random_state : int, RandomState, Generator or None, default=0
        The seed of every random choice.
    n_jobs : int, optional
        The number of threads. The default is one for each core, or else `OMP_NUM_THREADS`, which joblib sets.
"""


class BaseFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseModel):
    """A map to features whose dot products approximate a kernel."""

    _method: ClassVar[str]
    _feature_map: _native.FeatureMap

    verbose = False

    def _collect_map_parameters(self, inputs: Inputs) -> dict[str, Any]:
        return self._collect_parameters("m", "kernel") | {"method": self._method}

    def fit(self, X: ArrayOrFrame, y: ArrayOrFrame | None = None) -> Self:
        """Makes the map for inputs like X. `y` is ignored."""
        inputs, x = self._read_training_inputs(X)
        parameters = self._collect_map_parameters(inputs)
        self._feature_map = _native.FeatureMap.fit(parameters, inputs.encoder, x, self._create_context())
        self.kernel_, self.m_ = self._feature_map.kernel, self._feature_map.size
        self._n_features_out = self.m_
        self._set_inputs(inputs)
        return self

    def transform(self, X: ArrayOrFrame) -> FloatArray:
        """The features of each row of X, of shape (n_samples, m_) and in Fortran order."""
        x = self._read_inputs(X)
        return self._feature_map.transform(x, self._create_context())


@add_options(PARAMETERS, "nystrom", excluded=["z"])
class NystromFeatures(BaseFeatures):
    """Nyström features: the kernel at m landmark rows, whitened.

    Parameters
    ----------
    m : int, default=100
        The most landmarks. There are fewer if fewer rows already give the kernel exactly.
    landmarks : array or frame, optional
        Landmarks with the columns of X, in place of `m` and `select`.
    {parameters}
    {options}

    Attributes
    ----------
    kernel_ : str
        The kernel with every value set.
    m_ : int
        The number of features.
    landmarks_ : array of shape (m_, n_inputs)
        The landmarks, with the columns `encoded_feature_names_`.
    """

    _method = "nystrom"

    def __init__(
        self,
        m: int = 100,
        *,
        kernel: str = "matern52",
        landmarks: ArrayOrFrame | None = None,
        categorical: ColumnKeys | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        **options: OptionValue,
    ) -> None:
        self.m = m
        self.kernel = kernel
        self.landmarks = landmarks
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
        self._store_options(options)

    def _collect_map_parameters(self, inputs: Inputs) -> dict[str, Any]:
        points = self._read_points("landmarks", self.landmarks, inputs)
        given = {} if points is None else {"m": None, "inducing_points": points}
        return super()._collect_map_parameters(inputs) | given

    @property
    def landmarks_(self) -> FloatArray | None:
        self._get_inputs()
        return self._feature_map.landmarks


@add_options(PARAMETERS, "rff")
class RandomFourierFeatures(BaseFeatures):
    """Random Fourier features: a cosine and a sine at each of m / 2 frequencies from the kernel's spectrum.

    Parameters
    ----------
    m : int, default=100
        The number of features.
    {parameters}
    {options}

    Attributes
    ----------
    kernel_ : str
        The kernel with every value set.
    m_ : int
        The number of features.
    """

    _method = "rff"

    def __init__(
        self,
        m: int = 100,
        *,
        kernel: str = "matern52",
        categorical: ColumnKeys | None = None,
        random_state: RandomState = 0,
        n_jobs: int | None = None,
        **options: OptionValue,
    ) -> None:
        self.m = m
        self.kernel = kernel
        self.categorical = categorical
        self.random_state = random_state
        self.n_jobs = n_jobs
        self._store_options(options)
