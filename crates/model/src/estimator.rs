//! The one interface through which every method is fitted.

use std::ops::{Deref, Range};
use std::sync::Arc;

use sparsegp_core::learn::Evaluation;
use sparsegp_core::{AsMatrix, Communicator, Data, Error, Mean, Observer, Param, Result};
use sparsegp_kernel::AnyKernel;

use crate::likelihood::AnyLikelihood;
use crate::training::{Training, with_training};
use crate::{ClassPrediction, HeldOut, Hyperparameters, Posterior, Prior, Settings, validation};

/// An estimate of what a method takes, beyond the data themselves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// Floating-point operations to condition on the data, kernel evaluations counted by their time.
    pub operations: f64,
    /// Operations for one objective and gradient.
    pub gradient_operations: f64,
    /// Operations for one query's mean and variance.
    pub query_operations: f64,
    /// Peak memory.
    pub bytes: f64,
}

/// A method with its settings. [`fit`](Self::fit) and [`condition`](Self::condition) borrow them, and return a
/// model that dereferences to a [`Posterior`].
pub trait Estimator: Sized + Sync {
    /// The fitted model.
    type Fitted: Deref<Target = Posterior>;

    /// The shared settings.
    fn settings(&self) -> &Settings;

    /// The shared settings, to be changed.
    fn settings_mut(&mut self) -> &mut Settings;

    /// The method itself, given checked data and a resolved prior.
    fn train(&self, training: &mut Training<'_>) -> Result<Self::Fitted>;

    /// [`evaluate_objective`](Self::evaluate_objective), given checked data and a resolved prior.
    fn differentiate(&self, _training: &mut Training<'_>) -> Result<Evaluation> {
        Err(Error::Unsupported("this method has no objective to differentiate".into()))
    }

    /// Fails unless the method works with this likelihood. By default it works with the Gaussian alone.
    fn check_likelihood(&self, likelihood: &AnyLikelihood) -> Result<()> {
        likelihood.require_gaussian("this method")
    }

    /// Whether the method can be fitted to rows that are [split among ranks](Data::among).
    fn splits_rows(&self) -> bool {
        false
    }

    /// The kernel for `inputs` inputs where the settings leave it [unspecified](AnyKernel::is_unspecified).
    fn default_kernel(&self, _inputs: usize) -> AnyKernel {
        AnyKernel::default()
    }

    /// Fails if the rows are split among the ranks of `communicator` and the method does not support that.
    fn check_communicator(&self, communicator: Communicator<'_>) -> Result<()> {
        if self.splits_rows() { Ok(()) } else { communicator.require_single_rank("this method") }
    }

    /// Sets the likelihood. The default is Gaussian.
    fn likelihood(mut self, likelihood: impl Into<AnyLikelihood>) -> Self {
        self.settings_mut().prior.likelihood = likelihood.into();
        self
    }

    /// Replaces the kernel, mean and noise, for instance by those that another model learnt.
    fn prior(mut self, prior: Prior) -> Self {
        self.settings_mut().prior = prior;
        self
    }

    /// Sets the noise variance: a number to start from, or [`Param::fixed`].
    fn noise(mut self, variance: impl Into<Param>) -> Self {
        self.settings_mut().prior.noise = variance.into();
        self
    }

    /// Sets the mean function.
    fn mean(mut self, mean: Mean) -> Self {
        self.settings_mut().prior.mean = mean;
        self
    }

    /// Sets [`Prior::indicator_groups`].
    fn indicator_groups(mut self, groups: impl IntoIterator<Item = Range<usize>>) -> Self {
        self.settings_mut().prior.indicator_groups = groups.into_iter().collect();
        self
    }

    /// Sets the seed of every random choice.
    fn seed(mut self, seed: u64) -> Self {
        self.settings_mut().run.seed = seed;
        self
    }

    /// Sets [`Learning::restarts`](crate::Learning::restarts).
    fn restarts(mut self, restarts: usize) -> Self {
        self.settings_mut().learning.restarts = restarts;
        self
    }

    /// Sets [`Learning::max_evals`](crate::Learning::max_evals).
    fn max_evals(mut self, evaluations: usize) -> Self {
        self.settings_mut().learning.max_evals = Some(evaluations);
        self
    }

    /// Sets [`Learning::budget`](crate::Learning::budget).
    fn budget(mut self, operations: f64) -> Self {
        self.settings_mut().learning.budget = operations;
        self
    }

    /// Reports progress to `observer`, which can also cancel.
    fn observer(mut self, observer: Arc<dyn Observer>) -> Self {
        self.settings_mut().run.observer = Some(observer);
        self
    }

    /// Learns the hyperparameters, then conditions on the data.
    fn fit(&self, x: &(impl AsMatrix + ?Sized), y: &(impl AsMatrix + ?Sized)) -> Result<Self::Fitted> {
        self.fit_data(Data::new(x, y)?, Hyperparameters::Learn)
    }

    /// Conditions on every row, keeping the hyperparameters as given.
    fn condition(&self, x: &(impl AsMatrix + ?Sized), y: &(impl AsMatrix + ?Sized)) -> Result<Self::Fitted> {
        self.fit_data(Data::new(x, y)?, Hyperparameters::Keep)
    }

    /// [`fit`](Self::fit) or [`condition`](Self::condition), for [`Data`] that may carry noise per row.
    fn fit_data(&self, data: Data<'_>, hyperparameters: Hyperparameters) -> Result<Self::Fitted> {
        run_training(self, data, hyperparameters, |training| training.train_with_checkpoints(self))
    }

    /// The method's objective at the hyperparameters as given, and its gradient in the logarithm of each: the kernel's,
    /// and then the noise.
    fn evaluate_objective(&self, data: Data<'_>) -> Result<Evaluation> {
        run_training(self, data, Hyperparameters::Keep, |training| self.differentiate(training))
    }

    /// Predicts each of `folds` random folds from a model of the others. Equal inputs share a fold.
    fn cross_validate(&self, data: Data<'_>, folds: usize, hyperparameters: Hyperparameters) -> Result<HeldOut> {
        if self.settings().prior.likelihood.target().classes().is_some() {
            return Err(Error::Unsupported("classes are cross-validated by `cross_classify`".into()));
        }
        validation::cross_validate(data, folds, &self.settings().run, &|train, test| {
            let model = self.fit_data(train, hyperparameters)?.with_run(&self.settings().run);
            let own =
                (!model.prior().likelihood.is_gaussian() || !model.parts().is_empty()).then(|| model.score_data(test));
            Ok((model.predict(&test.x())?, own.transpose()?))
        })
    }

    /// As [`cross_validate`](Self::cross_validate), for classes: each row's probabilities from the other folds.
    fn cross_classify(
        &self,
        data: Data<'_>,
        folds: usize,
        hyperparameters: Hyperparameters,
    ) -> Result<ClassPrediction> {
        validation::cross_classify(data, folds, &self.settings().run, &|train, test| {
            self.fit_data(train, hyperparameters)?.with_run(&self.settings().run).classify(&test.x())
        })
    }
}

/// Checks that the estimator suits the data, gives it its default kernel, and runs `job`.
fn run_training<T>(
    estimator: &impl Estimator,
    data: Data<'_>,
    hyperparameters: Hyperparameters,
    job: impl FnOnce(&mut Training<'_>) -> Result<T>,
) -> Result<T> {
    let mut settings = estimator.settings().clone();
    estimator.check_likelihood(&settings.prior.likelihood)?;
    estimator.check_communicator(data.communicator())?;
    if settings.prior.kernel.is_unspecified() {
        settings.prior.kernel = estimator.default_kernel(data.inputs());
    }
    with_training(&settings, data, hyperparameters, job)
}

/// Implements the two accessors of [`Estimator`] for a type with a `settings` field.
#[macro_export]
macro_rules! settings_accessors {
    () => {
        fn settings(&self) -> &$crate::Settings {
            &self.settings
        }

        fn settings_mut(&mut self) -> &mut $crate::Settings {
            &mut self.settings
        }
    };
}
