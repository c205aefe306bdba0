//! The posterior of each term of a kernel that is a sum.

use sparsegp_core::{AsMatrix, Result};
use sparsegp_kernel::AnyKernel;

use super::Posterior;
use crate::prediction::check_finite_rows;
use crate::transform::Transform;

/// The posterior of one term of the kernel's sum, for one target.
///
/// A target's components and its prior mean add up to its latent mean. Their variances do not add up to its variance,
/// since the data correlate them.
#[derive(Clone, Debug)]
pub struct Component {
    /// The index of the target or, under softmax, of the class.
    pub target: usize,
    /// The index of the term in the sum.
    pub term: usize,
    /// The term.
    pub kernel: AnyKernel,
    /// The mean at each query.
    pub mean: Vec<f64>,
    /// The variance at each query.
    pub variance: Vec<f64>,
}

impl Posterior {
    /// For each target in turn, each term of its kernel's sum at the rows of `x`. A kernel that is no sum has one term,
    /// and a white term is zero, since it counts as noise.
    ///
    /// Components are of the latent function: of the target's logarithm if the model takes that, and before the link of
    /// a likelihood that is not Gaussian.
    pub fn components(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Vec<Component>> {
        let (x, mut components) = (self.check_queries(x.as_matrix())?, Vec::new());
        if self.parts().is_empty() {
            let kernels = self.prior().kernel.list_terms();
            let terms = self.predictor.predict_terms(x, &kernels, &self.run)?;
            for target in 0..self.targets() {
                for (term, (moments, kernel)) in terms.iter().zip(&kernels).enumerate() {
                    let mean = moments.mean.col_as_slice(target).to_vec();
                    [&mean, &moments.variance].into_iter().try_for_each(|it| check_finite_rows(it.as_matrix()))?;
                    let variance = moments.variance.iter().map(|variance| variance.max(0.0)).collect();
                    components.push(Component { target, term, kernel: kernel.clone(), mean, variance });
                }
            }
        }
        for part in self.parts() {
            let first_target = components.last().map_or(0, |last| last.target + 1);
            for mut component in part.posterior.with_run(&self.run).components(&part.transforms.apply_to_inputs(x)?)? {
                if let Transform::Scale(scale) = part.transforms.targets[component.target] {
                    component.mean.iter_mut().for_each(|mean| *mean *= scale);
                    component.variance.iter_mut().for_each(|variance| *variance *= scale * scale);
                }
                components.push(Component { target: first_target + component.target, ..component });
            }
        }
        Ok(components)
    }
}
