//! What a user gives, and what is left to be chosen from the data.

use sparsegp_core::{Error, Result};
use sparsegp_kernel::Family;
use sparsegp_model::training::Training;
use sparsegp_model::transform::Transform;

use crate::Gp;

/// One aspect of a model.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Choice<T> {
    /// Chosen from the data under the method `auto`, where nothing that is given rules it out. Otherwise none.
    #[default]
    Default,
    /// Chosen from the data under any method.
    Auto,
    /// As given.
    Given(T),
}

impl<T> Choice<T> {
    /// The value, if one is given.
    pub fn given(&self) -> Option<&T> {
        if let Self::Given(value) = self { Some(value) } else { None }
    }

    /// Reads `auto` in any letter case, or else what `parse` reads.
    pub fn parse<E>(text: &str, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<Self, E> {
        if text.trim().eq_ignore_ascii_case("auto") { Ok(Self::Auto) } else { parse(text).map(Self::Given) }
    }
}

impl<T> From<T> for Choice<T> {
    fn from(value: T) -> Self {
        Self::Given(value)
    }
}

/// The aspects of a model that lie above its method.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Choices {
    /// Whether the kernel is chosen from the data under any method, in place of the one in the settings.
    pub is_kernel_automatic: bool,
    /// The transform of every target. A logarithm without a shift gets one if a target has a zero.
    pub transform: Choice<Transform>,
    /// The indices of the inputs whose logarithms the kernel sees.
    pub log_inputs: Choice<Vec<usize>>,
    /// The indices of the rows to leave out as gross outliers.
    pub outliers: Choice<Vec<usize>>,
}

/// What one fit chooses from the data.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    pub kernel: bool,
    /// The families that a chosen kernel must not have.
    pub excluded_kernels: &'static [Family],
    pub transform: bool,
    pub log_inputs: bool,
    pub outliers: bool,
    pub method: bool,
}

impl Scope {
    /// Fails if a choice was asked for that this fit cannot make.
    pub fn new(gp: &Gp, training: &Training<'_>) -> Result<Self> {
        let (choices, given, data) = (&gp.choices, &training.settings.prior, training.data);
        let requests = [
            ("kernel", choices.is_kernel_automatic, false),
            (
                "transform",
                choices.transform == Choice::Auto,
                choices.transform.given().is_some_and(|it| *it != Transform::Identity),
            ),
            (
                "log_inputs",
                choices.log_inputs == Choice::Auto,
                choices.log_inputs.given().is_some_and(|it| !it.is_empty()),
            ),
            ("outliers", choices.outliers == Choice::Auto, choices.outliers.given().is_some_and(|it| !it.is_empty())),
        ];
        for (name, is_automatic, _) in
            requests.into_iter().filter(|&(_, is_automatic, is_given)| is_automatic || is_given)
        {
            given.likelihood.require_gaussian_for(&format!("this choice of `{name}`"))?;
            if data.communicator().ranks() > 1 {
                return Err(Error::setting(name, "this choice does not support MPI"));
            }
            if is_automatic && !training.learns {
                return Err(Error::setting(name, "auto needs learning, and this fit keeps its hyperparameters"));
            }
        }
        let method = gp.selects_method() && data.communicator().ranks() == 1;
        let by_default = method && training.learns;
        // A given value has the units of the data, and so has a given mean or known noise.
        let leaves = given.kernel.list_leaves();
        let has_constant_mean = matches!(given.mean, sparsegp_core::Mean::Constant);
        let is_target_free = has_constant_mean
            && !given.noise.is_set()
            && data.noise().is_none()
            && !given.kernel.has_values(|name| name == "variance");
        let are_inputs_free = has_constant_mean
            && leaves.iter().all(|(_, leaf)| super::candidate::is_radial(leaf.family))
            && !given.kernel.has_values(|name| name != "variance");
        let is_custom = leaves.iter().any(|(_, leaf)| leaf.family == Family::Custom);
        fn is_chosen<T: PartialEq>(choice: &Choice<T>, by_default: bool) -> bool {
            *choice == Choice::Auto || *choice == Choice::Default && by_default
        }
        Ok(Self {
            kernel: choices.is_kernel_automatic || by_default && given.kernel.is_unspecified(),
            excluded_kernels: gp.method.descriptor().capabilities.excluded_kernels,
            transform: is_chosen(&choices.transform, by_default && is_target_free && !is_custom),
            log_inputs: is_chosen(&choices.log_inputs, by_default && are_inputs_free),
            outliers: is_chosen(&choices.outliers, by_default),
            method,
        })
    }

    /// Returns true if the kernel is chosen, and may have a leaf of `family`.
    pub fn allows(self, family: Family) -> bool {
        self.kernel && !self.excluded_kernels.contains(&family)
    }

    /// Returns true if candidate models are compared.
    pub fn searches(self, training: &Training<'_>) -> bool {
        training.learns && (self.kernel || self.transform || self.log_inputs || self.outliers || self.method)
    }
}
