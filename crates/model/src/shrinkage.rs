//! Priors that keep many lengthscales from overfitting few rows.

use sparsegp_core::{LogNormal, Role};
use sparsegp_kernel::AnyKernel;

use crate::Prior;

/// With fewer observations than this for each lengthscale, learning them freely would overfit.
const OBSERVATIONS_PER_LENGTHSCALE: f64 = 40.0;

impl Prior {
    /// Shrinks the resolved lengthscales if observations are few for each, unless the `given` kernel has values for any.
    pub fn shrink_lengthscales(&mut self, given: &AnyKernel, observation_count: usize) {
        let mut params = self.kernel.params_mut();
        params.retain(|param| param.role() == Role::Lengthscale && !param.is_fixed() && param.prior().is_none());
        let count = params.iter().filter(|param| param.is_independent()).count();
        let sufficiency = observation_count as f64 / (OBSERVATIONS_PER_LENGTHSCALE * count as f64);
        if given.has_values(|name| name == "lengthscale") || count <= 2 || sufficiency >= 1.0 {
            return;
        }
        for param in params {
            if self.likelihood.target().classes().is_some() {
                // A label holds about one bit, too little to set even the common value.
                *param =
                    param.with_prior(LogNormal { median: param.value(), sigma: (2.0 * sufficiency.sqrt()).max(0.5) });
            } else {
                param.set_pooling(1.0 - sufficiency);
            }
        }
    }
}
