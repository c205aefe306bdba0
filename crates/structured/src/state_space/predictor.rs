//! Predictions in O(log n) for each query.

use std::sync::Arc;

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::{Data, OwnedData, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::predictor::TermMoments;
use sparsegp_model::{Gradients, PathUpdate, Paths, Prediction, Predictor, Prior, PriorPaths};

use super::form::Form;
use super::reader::Quantity;
use super::series::{compute_residuals, sort_rows};
use super::smoother::Smoother;

const VALUE: &[Quantity] = &[Quantity::Value(None)];

#[derive(Debug)]
pub struct StateSpacePredictor {
    prior: Prior,
    /// In the order in which they were given.
    pub data: OwnedData,
    pub smoother: Smoother,
}

impl StateSpacePredictor {
    pub fn new(prior: Prior, data: OwnedData, run: &Run) -> Result<Self> {
        let (form, sorted) = (
            Form::new(&prior.kernel, data.view().inputs(), data.view().x()[(data.view().rows() / 2, 0)])?,
            sort_rows(data.view()),
        );
        let rows: Data<'_> = sorted.as_ref().unwrap_or(&data).view();
        let (residuals, noise) = compute_residuals(&prior, rows);
        let smoother = Smoother::new(Arc::new(form), Arc::new(rows.x().to_owned()), residuals, noise.into(), run)?;
        Ok(Self { prior, data, smoother })
    }

    /// The means, and then the variance.
    fn compute_moments(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut moments = self.smoother.read(x.col(0), VALUE, run)?;
        let mut means = moments.get_mut(.., ..self.latent_count());
        means += self.prior.mean.at(x, self.latent_count());
        Ok(moments)
    }
}

impl Predictor for StateSpacePredictor {
    fn prior(&self) -> &Prior {
        &self.prior
    }

    fn latent_count(&self) -> usize {
        self.data.view().targets()
    }

    fn size(&self) -> usize {
        self.data.view().rows()
    }

    fn training_inputs(&self) -> Option<MatRef<'_, f64>> {
        Some(self.data.view().x())
    }

    fn inducing_points(&self) -> Option<MatRef<'_, f64>> {
        None
    }

    fn mean(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        Ok(self.compute_moments(x, run)?.get(.., ..self.latent_count()).to_owned())
    }

    fn marginals(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Prediction> {
        let (moments, count) = (self.compute_moments(x, run)?, self.latent_count());
        Prediction::from_latent(&self.prior, x, moments.get(.., ..count), moments.col_as_slice(count))
    }

    fn predict_terms(&self, x: MatRef<'_, f64>, terms: &[AnyKernel], run: &Run) -> Result<Vec<TermMoments>> {
        let quantities: Vec<Quantity> = (0..terms.len()).map(|term| Quantity::Value(Some(term))).collect();
        Ok(TermMoments::split(self.smoother.read(x.col(0), &quantities, run)?.as_ref(), self.latent_count()))
    }

    fn covariance(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.smoother.compute_covariance(x.col(0), run)
    }

    fn gradients(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Gradients> {
        let (values, count) = (self.smoother.read(x.col(0), &[Quantity::Derivative], run)?, self.latent_count());
        let mean = (0..count).map(|target| self.prior.mean.gradient(x, target) + values.subcols(target, 1)).collect();
        Ok(Gradients { mean, variance: values.subcols(count, 1).to_owned() })
    }

    fn sample_paths(self: Arc<Self>, count: usize, run: &Run) -> Result<Paths> {
        let Smoother { form, times, residuals, noise, .. } = &self.smoother;
        let points = (**times).as_ref();
        let draws = PriorPaths::draw(self.prior.clone(), (self.latent_count(), count), Some(points), self.size(), run)?;
        let mut errors = -draws.observe(points, &|row| noise[row], &mut run.random("path update"), run)?;
        draws.add_to_each_sample(&mut errors, residuals.as_ref());
        let update = Smoother::new(form.clone(), times.clone(), errors, noise.clone(), run)?;
        Ok(Paths::new(draws, Some(Box::new(update)), run))
    }
}

impl PathUpdate for Smoother {
    fn add_values(&self, x: MatRef<'_, f64>, mut out: MatMut<'_, f64>, run: &Run) -> Result<()> {
        out += self.read(x.col(0), VALUE, run)?.get(.., ..self.residuals.ncols());
        Ok(())
    }

    fn gradient(&self, function: usize, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        Ok(self.read(x.col(0), &[Quantity::Derivative], &run.without_progress())?.subcols(function, 1).to_owned())
    }
}
