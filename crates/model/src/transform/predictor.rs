//! Predictions in the data's units, from GPs of transformed columns.

use std::sync::{Arc, OnceLock};

use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Error, Result, Run};
use sparsegp_kernel::AnyKernel;

use super::{TargetPrediction, Transform, Transforms, join_predictions};
use crate::paths::SampledFunctions;
use crate::prediction::check_finite_rows;
use crate::predictor::TermMoments;
use crate::{Gradients, Paths, Posterior, Prediction, Predictor, Prior, TargetGradients};

/// The GP of some consecutive targets.
#[derive(Clone, Debug)]
pub struct Part {
    /// The posterior of the latent values.
    pub posterior: Posterior,
    /// The transforms of all inputs, and of its own targets.
    pub transforms: Transforms,
}

impl Part {
    fn predict_targets(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<TargetPrediction>> {
        let latent = self.posterior.with_run(run).predict(&self.transforms.apply_to_inputs(x)?)?;
        Ok(TargetPrediction::split(&latent, self.posterior.targets(), &self.transforms.targets))
    }

    /// Turns `count` latent functions for each target into the means of an observation given them.
    fn invert_functions(&self, mut values: Mat<f64>, latent_x: MatRef<'_, f64>, count: usize) -> Mat<f64> {
        let noise = self.posterior.prior().noise_at(latent_x);
        for (function, column) in values.col_iter_mut().enumerate() {
            let transform = self.transforms.targets[function / count];
            column.iter_mut().zip(&noise).for_each(|(value, &noise)| *value = transform.compute_mean(*value, noise).0);
        }
        values
    }

    /// The gradient in the inputs `x`, given `derivative(row, input)` in the latent ones.
    fn chain_inputs(&self, x: MatRef<'_, f64>, derivative: impl Fn(usize, usize) -> f64) -> Mat<f64> {
        Mat::from_fn(x.nrows(), x.ncols(), |i, k| derivative(i, k) * self.transforms.inputs[k].differentiate(x[(i, k)]))
    }

    pub(crate) fn compute_gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<TargetGradients>> {
        let latent = self.posterior.with_run(run).gradients(&self.transforms.apply_to_inputs(x)?)?;
        let chain = |(target, d_mean): (&TargetPrediction, &Mat<f64>)| {
            let TargetGradients { mean, variance } = target.chain_gradients(d_mean.as_ref(), latent.variance.as_ref());
            let [mean, variance] = [mean, variance].map(|gradient| self.chain_inputs(x, |i, k| gradient[(i, k)]));
            TargetGradients { mean, variance }
        };
        Ok(self.predict_targets(x, run)?.iter().zip(&latent.mean).map(chain).collect())
    }

    /// Draws at `x` in the data's units, where `draw` gives `count` latent functions for each target at latent inputs.
    pub fn draw_with(
        &self,
        x: MatRef<'_, f64>,
        count: usize,
        draw: impl FnOnce(MatRef<'_, f64>) -> Result<Mat<f64>>,
    ) -> Result<Mat<f64>> {
        let latent_x = self.transforms.apply_to_inputs(x)?;
        Ok(self.invert_functions(draw(latent_x.as_ref())?, latent_x.as_ref(), count))
    }
}

/// One or more independent [`Part`]s, whose targets follow each other. Its prior, size and points are the first's.
#[derive(Debug)]
pub struct TransformedPredictor {
    parts: Vec<Part>,
    training_inputs: OnceLock<Option<Mat<f64>>>,
    inducing_points: Option<Mat<f64>>,
}

impl TransformedPredictor {
    /// # Panics
    /// If there are no parts.
    pub fn new(parts: Vec<Part>) -> Self {
        let inducing_points = parts[0].posterior.inducing_points().map(|it| parts[0].transforms.invert_inputs(it));
        Self { parts, training_inputs: OnceLock::new(), inducing_points }
    }

    /// The parts, in the order of their targets.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The columns that `compute` gives for each part, side by side. Each part has a seed of its own.
    pub fn stack_columns(
        parts: &[Part],
        run: &Run,
        compute: impl Fn(usize, &Part, &Run) -> Result<Mat<f64>>,
    ) -> Result<Mat<f64>> {
        let blocks = parts.iter().enumerate().map(|(index, part)| compute(index, part, &derive_run(run, index)));
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        let columns: Vec<_> = blocks.iter().flat_map(Mat::col_iter).collect();
        Ok(Mat::from_fn(blocks[0].nrows(), columns.len(), |i, column| columns[column][i]))
    }
}

fn derive_run(run: &Run, part_index: usize) -> Run {
    run.with_seed(run.seed ^ (part_index as u64).rotate_right(24))
}

impl Predictor for TransformedPredictor {
    fn prior(&self) -> &Prior {
        self.parts[0].posterior.prior()
    }

    fn latent_count(&self) -> usize {
        self.parts.iter().map(|part| part.posterior.targets()).sum()
    }

    fn size(&self) -> usize {
        self.parts[0].posterior.size()
    }

    fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        let Part { posterior, transforms } = &self.parts[0];
        let invert = || posterior.training_inputs().map(|latent| transforms.invert_inputs(latent));
        self.training_inputs.get_or_init(invert).as_ref().map(Mat::as_ref)
    }

    fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        self.inducing_points.as_ref().map(Mat::as_ref)
    }

    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        Self::stack_columns(&self.parts, run, |_, part, run| {
            let (transforms, rows) = (&part.transforms.targets, x.nrows());
            if transforms.iter().any(|transform| matches!(transform, Transform::Log(_))) {
                let means = join_predictions(&part.predict_targets(x, run)?).mean;
                return Ok(Mat::from_fn(rows, transforms.len(), |i, t| means[t * rows + i]));
            }
            let means = part.posterior.with_run(run).predict_mean(&part.transforms.apply_to_inputs(x)?)?;
            Ok(Mat::from_fn(rows, transforms.len(), |i, t| transforms[t].invert(means[t * rows + i])))
        })
    }

    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction> {
        Ok(join_predictions(&self.predict_targets(x, run)?))
    }

    fn predict_targets(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Vec<TargetPrediction>> {
        let targets = self.parts.iter().map(|part| part.predict_targets(x, run)).collect::<Result<Vec<_>>>()?.concat();
        for target in targets.iter().filter(|target| target.transform != Transform::Identity) {
            let variances = target.to_prediction().noisy_variance;
            check_finite_rows(MatRef::from_column_major_slice(&variances, x.nrows(), 1))?;
        }
        Ok(targets)
    }

    fn predict_terms(&self, _x: MatRef<'_, f64>, _terms: &[AnyKernel], _run: &Run) -> Result<Vec<TermMoments>> {
        Err(Error::Unsupported(
            "each part of a transformed model has its own terms; use `Posterior::components`".into(),
        ))
    }

    fn covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.parts[0].posterior.with_run(run).covariance(&self.parts[0].transforms.apply_to_inputs(x)?)
    }

    fn gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients> {
        let parts = self.parts.iter().map(|part| part.compute_gradients(x, run)).collect::<Result<Vec<_>>>()?;
        let (mean, mut variances): (_, Vec<_>) = parts.into_iter().flatten().map(|it| (it.mean, it.variance)).unzip();
        Ok(Gradients { mean, variance: variances.swap_remove(0) })
    }

    fn sample_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths> {
        let draw =
            |(index, part): (usize, &Part)| part.posterior.with_run(run).paths(count, derive_run(run, index).seed);
        let latent = self.parts.iter().enumerate().map(draw).collect::<Result<_>>()?;
        Ok(Paths::from_functions(TransformedPaths { predictor: self, latent, count }))
    }
}

#[derive(Debug)]
struct TransformedPaths {
    predictor: Arc<TransformedPredictor>,
    /// Of each part.
    latent: Vec<Paths>,
    count: usize,
}

impl SampledFunctions for TransformedPaths {
    fn evaluate(&self, x: MatRef<'_, f64>) -> Result<Mat<f64>> {
        sparsegp_core::check_queries("queries", x, self.predictor.prior().input_std().len())?;
        TransformedPredictor::stack_columns(&self.predictor.parts, &Run::default(), |index, part, _| {
            part.draw_with(x, self.count, |x| self.latent[index].at(&x))
        })
    }

    fn differentiate(&self, function: usize, x: MatRef<'_, f64>) -> Result<Mat<f64>> {
        sparsegp_core::check_queries("queries", x, self.predictor.prior().input_std().len())?;
        let mut own = function;
        for (part, paths) in self.predictor.parts.iter().zip(&self.latent) {
            let function_count = self.count * part.posterior.targets();
            if own < function_count {
                let (latent_x, transform) =
                    (part.transforms.apply_to_inputs(x)?, part.transforms.targets[own / self.count]);
                let (values, gradient) = (paths.at(&latent_x)?, paths.gradient(own, &latent_x)?);
                let noise = part.posterior.prior().noise_at(latent_x.as_ref());
                return Ok(part
                    .chain_inputs(x, |i, k| transform.compute_mean(values[(i, own)], noise[i]).1 * gradient[(i, k)]));
            }
            own -= function_count;
        }
        Err(Error::setting(
            "function",
            format!("must be below the number of functions, {}, got {function}", function - own),
        ))
    }
}
