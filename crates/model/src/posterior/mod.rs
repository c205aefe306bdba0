//! The one posterior that every method produces.

mod components;
mod joint;
mod observations;
mod targets;

use std::any::Any;
use std::sync::Arc;

pub use components::Component;
use sparsegp_core::faer::MatRef;
use sparsegp_core::{AsMatrix, Data, Error, Result, Run, check_queries};
pub use targets::{Queries, TargetGradients};

use crate::prediction::{check_finite_rows, flatten, require_finite};
use crate::transform::{Part, TargetPrediction, TransformedPredictor};
use crate::{Gradients, Paths, Prediction, Predictor, Prior, Report, ScoredForecast, Scores};

/// A GP after conditioning. Cloning it is cheap, since clones share the model.
///
/// Under a likelihood that is not Gaussian it describes the latent function. [`Posterior::classify`] and
/// [`Posterior::forecast`] describe observations.
#[derive(Clone, Debug)]
pub struct Posterior {
    predictor: Arc<dyn Predictor>,
    report: Arc<Report>,
    run: Run,
}

impl Posterior {
    /// Assembles a posterior, for authors of methods.
    pub fn new(predictor: Arc<dyn Predictor>, report: Report) -> Result<Self> {
        report.objective.is_finite().ok_or(Error::Overflow { what: "posterior" })?;
        Ok(Self { predictor, report: Arc::new(report), run: Run::default() })
    }

    /// The same posterior, whose calls report their progress to `run` and can be cancelled through it. A model
    /// that is newly fitted, updated or loaded has no observer.
    pub fn with_run(&self, run: &Run) -> Self {
        Self { run: run.clone(), ..self.clone() }
    }

    /// The context of its calls.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// The kernel, mean and noise, as learnt. If the model has [parts](Posterior::parts), they are those of the first
    /// part's latent values.
    pub fn prior(&self) -> &Prior {
        self.predictor.prior()
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The predictor, if it has this type.
    pub fn downcast_predictor<P: Predictor>(&self) -> Option<&P> {
        (&*self.predictor as &dyn Any).downcast_ref()
    }

    /// The GPs behind a model that transforms a column, or that fits its targets separately; none for any other.
    pub fn parts(&self) -> &[Part] {
        self.downcast_predictor().map_or(&[], TransformedPredictor::parts)
    }

    /// The number of inputs, d.
    pub fn inputs(&self) -> usize {
        self.prior().input_std().len()
    }

    /// The number of latent functions: one for each target column or, under softmax, for each class.
    pub fn targets(&self) -> usize {
        self.predictor.latent_count()
    }

    /// The number of basis functions or neighbors, m; for the exact GP, of rows.
    pub fn size(&self) -> usize {
        self.predictor.size()
    }

    /// The inducing points or landmarks, where the method has them.
    pub fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        self.predictor.inducing_points()
    }

    /// The inputs that the model is conditioned on, where the method stores them.
    pub fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        self.predictor.training_inputs()
    }

    /// Checks that more rows have this model's inputs and targets.
    pub fn check_columns(&self, data: Data<'_>) -> Result<()> {
        self.prior().check_exposure(data)?;
        let columns = [("inputs", self.inputs(), data.inputs()), ("targets", self.targets(), data.targets())];
        let wrong = columns.into_iter().find(|(_, expected, found)| expected != found);
        wrong.map_or(Ok(()), |(what, expected, found)| Err(Error::ColumnCount { what, expected, found }))
    }

    /// The mean and variances at each row of `x`.
    pub fn predict(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Prediction> {
        self.predictor.marginals(self.check_queries(x.as_matrix())?, &self.run)
    }

    /// The same for each target by itself, with its own variances.
    pub fn predict_each(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Vec<Prediction>> {
        Ok(self.predict_targets(x.as_matrix(), None)?.iter().map(TargetPrediction::to_prediction).collect())
    }

    /// Each target's latent values with its transform, counting any known noise of each query.
    pub fn predict_targets(&self, x: MatRef<'_, f64>, known_noise: Option<&[f64]>) -> Result<Vec<TargetPrediction>> {
        let targets = self.predictor.predict_targets(self.check_queries(x)?, &self.run)?;
        Ok(targets.into_iter().map(|target| target.with_known_noise(known_noise)).collect())
    }

    /// For each target of a Gaussian model, the forecast of each row of `data` beside its value.
    pub fn compare_forecasts(&self, data: Data<'_>) -> Result<Vec<Vec<ScoredForecast>>> {
        self.prior().check_exposure(data)?;
        check_queries("targets", data.y(), self.targets())?;
        let targets = self.predict_targets(data.x(), data.noise())?.into_iter().zip(data.y().col_iter());
        Ok(targets.map(|(target, observed)| target.compare(observed.iter().copied())).collect())
    }

    /// The mean alone, laid out as [`Prediction::mean`], at O(m) per query.
    pub fn predict_mean(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Vec<f64>> {
        let mean = self.predictor.mean(self.check_queries(x.as_matrix())?, &self.run)?;
        Ok(flatten(require_finite(mean)?.as_ref()))
    }

    /// The gradients of the mean and variance at each row of `x`, at twice the cost of predicting.
    pub fn gradients(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Gradients> {
        let gradients = self.predictor.gradients(self.check_queries(x.as_matrix())?, &self.run)?;
        gradients.mean.iter().chain([&gradients.variance]).try_for_each(|part| check_finite_rows(part.as_ref()))?;
        Ok(gradients)
    }

    /// Draws `count` functions from the posterior.
    pub fn paths(&self, count: usize, seed: u64) -> Result<Paths> {
        self.run.check()?;
        self.predictor.clone().sample_paths(count, &self.run.with_seed(seed))
    }

    /// Predicts at `x` and scores against `y`.
    pub fn score(&self, x: &(impl AsMatrix + ?Sized), y: &(impl AsMatrix + ?Sized)) -> Result<Scores> {
        self.score_data(Data::new(x, y)?)
    }

    /// As [`Posterior::score`], counting each row's known noise or exposure.
    pub fn score_data(&self, data: Data<'_>) -> Result<Scores> {
        if !self.prior().likelihood.is_gaussian() || self.predictor.component_count() > 1 && data.noise().is_none() {
            return self.score_through_likelihood(data);
        }
        Ok(Scores::of_forecasts(self.compare_forecasts(data)?.into_iter().flatten()))
    }

    fn check_queries<'a>(&self, x: MatRef<'a, f64>) -> Result<MatRef<'a, f64>> {
        self.run.check()?;
        check_queries("queries", x, self.inputs()).map(|()| x)
    }
}

/// Makes a type with a `posterior` field a fitted model: it dereferences to the [`Posterior`], takes a context
/// through `with_run`, and implements serde's traits through `$record::new` and `$record::open`. Serde has no
/// context, so a load that must be cancellable calls `$record::open` itself.
#[macro_export]
macro_rules! fitted_model {
    ($model:ty, $record:ty) => {
        impl $model {
            /// The same model, whose calls report their progress to `run` and can be cancelled through it.
            pub fn with_run(&self, run: &$crate::prelude::Run) -> Self {
                let mut model = self.clone();
                model.posterior = self.posterior.with_run(run);
                model
            }
        }

        impl std::ops::Deref for $model {
            type Target = $crate::Posterior;
            fn deref(&self) -> &$crate::Posterior {
                &self.posterior
            }
        }

        impl serde::Serialize for $model {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serde::Serialize::serialize(&<$record>::new(self).map_err(serde::ser::Error::custom)?, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $model {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                let record: $record = serde::Deserialize::deserialize(deserializer)?;
                record.open(&$crate::prelude::Run::default()).map_err(serde::de::Error::custom)
            }
        }
    };
}
