use std::sync::Arc;

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::{AsMatrix, Data, Mean, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::training::with_training;
use sparsegp_model::{Basis, Hyperparameters, Settings};

use crate::LowRankTrainer;

/// A map from inputs to m features whose dot products approximate a kernel, for use with any linear model.
/// Clones share their memory, and it can be saved with serde.
#[derive(Clone, Debug)]
pub struct FeatureMap {
    pub(crate) kernel: AnyKernel,
    pub(crate) basis: Arc<Basis>,
    pub(crate) run: Run,
}

impl FeatureMap {
    /// The map that `trainer` gives for inputs like `x`. An unset variance becomes 1. Like a fitted model, the map
    /// has no observer until [`FeatureMap::with_run`].
    pub fn new(trainer: &LowRankTrainer<'_>, settings: &Settings, x: MatRef<'_, f64>) -> Result<Self> {
        let no_targets = MatRef::from_repeated_ref(&0.0, x.nrows(), 1);
        let mut settings = settings.clone();
        settings.prior.mean = Mean::Zero;
        with_training(&settings, Data::from_views(x, no_targets)?, Hyperparameters::Keep, |training| {
            let model = trainer.start(training)?;
            Ok(Self { basis: model.basis(training.run())?.into(), kernel: model.prior.kernel, run: Run::default() })
        })
    }

    /// The same map, whose calls can be cancelled through `run`.
    pub fn with_run(self, run: &Run) -> Self {
        Self { run: run.clone(), ..self }
    }

    /// The features of each row of `x`, on all cores.
    pub fn transform(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Mat<f64>> {
        self.basis.features(&self.kernel, x.as_matrix(), &self.run)
    }

    /// As [`FeatureMap::transform`], with the columns one after the other, as a Fortran array has them.
    pub fn transform_to_vec(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Vec<f64>> {
        let (x, m) = (x.as_matrix(), self.size());
        self.basis.check_features_fit(x.nrows())?;
        let mut values = vec![0.0; x.nrows() * m];
        let features = MatMut::from_column_major_slice_mut(&mut values, x.nrows(), m);
        self.basis.fill_features(&self.kernel, x, features, &self.run).map(|()| values)
    }

    /// The number of features, m.
    pub fn size(&self) -> usize {
        self.basis.size()
    }

    /// The kernel, with every value set.
    pub fn kernel(&self) -> &AnyKernel {
        &self.kernel
    }

    /// The landmarks of a Nyström map.
    pub fn landmarks(&self) -> Option<MatRef<'_, f64>> {
        self.basis.points()
    }
}
