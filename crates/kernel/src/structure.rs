//! A kernel's description of itself: a tree of sums, products and column subsets over leaves.

use sparsegp_core::Param;

use crate::expression::Expressible;
use crate::spectral::Spectrum;
use crate::{AnyKernel, Kernel};

/// The root of a kernel's tree, from [`Kernel::structure`].
pub enum Structure<'a> {
    /// A kernel that is not built from others.
    Leaf(Leaf<'a>),
    /// A sum; the left kernel's parameters come first.
    Sum(&'a dyn Kernel, &'a dyn Kernel),
    /// A product; the left kernel's parameters come first.
    Product(&'a dyn Kernel, &'a dyn Kernel),
    /// A kernel that sees only these columns.
    Columns(&'a dyn Kernel, &'a [usize]),
}

/// The formula of a leaf, for code that uses more than its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the kernel type of the same name")]
pub enum Family {
    Rbf,
    Matern12,
    Matern32,
    Matern52,
    RationalQuadratic,
    Periodic,
    Linear,
    Constant,
    White,
    /// A user's kernel, whose formula only its own methods know.
    Custom,
}

/// A leaf of a kernel's tree. The default is a custom kernel of which nothing is known.
pub struct Leaf<'a> {
    /// The formula.
    pub family: Family,
    /// The arguments by their names in expressions. Each has one value, or one for each input.
    pub arguments: Vec<(&'static str, &'a [Param])>,
    /// Whether k(x, z) depends on x − z alone.
    pub is_stationary: bool,
    /// The sampler of its spectral density. A stationary kernel need not have one.
    pub spectrum: Option<&'a dyn Spectrum>,
}

impl Default for Leaf<'_> {
    fn default() -> Self {
        Self { family: Family::Custom, arguments: Vec::new(), is_stationary: false, spectrum: None }
    }
}

impl<'a> Leaf<'a> {
    pub(crate) fn describe(family: Family, kernel: &'a impl Expressible, spectrum: Option<&'a dyn Spectrum>) -> Self {
        let arguments = kernel.fields().into_iter().map(|(name, field)| (name, field.values())).collect();
        Self { family, arguments, is_stationary: family != Family::Linear, spectrum }
    }

    /// The value of the argument `name` for one input of the resolved kernel; `None` if there is no such value.
    pub fn get_value(&self, name: &str, input: usize) -> Option<f64> {
        match self.arguments.iter().find(|(known, _)| *known == name)?.1 {
            [shared] => Some(shared.value()),
            values => values.get(input).map(Param::value),
        }
    }
}

impl dyn Kernel {
    /// Returns true if any leaf has a value for an argument whose name `is_included`.
    pub fn has_values(&self, is_included: impl Fn(&str) -> bool) -> bool {
        let mut arguments = self.list_leaves().into_iter().flat_map(|(_, leaf)| leaf.arguments);
        arguments.any(|(name, values)| is_included(name) && values.iter().any(Param::is_set))
    }

    /// The terms of the kernel's sum, from left to right. A product is one term, even if it has a sum in it.
    pub fn list_terms(&self) -> Vec<AnyKernel> {
        match self.structure() {
            Structure::Sum(left, right) => [left.list_terms(), right.list_terms()].concat(),
            Structure::Columns(inner, columns) => {
                inner.list_terms().into_iter().map(|term| term.on(columns.iter().copied())).collect()
            }
            Structure::Leaf(_) | Structure::Product(..) => vec![AnyKernel::from_box(dyn_clone::clone_box(self))],
        }
    }

    /// The leaves from left to right, each with the kernel that it describes.
    pub fn list_leaves(&self) -> Vec<(&dyn Kernel, Leaf<'_>)> {
        match self.structure() {
            Structure::Leaf(leaf) => vec![(self, leaf)],
            Structure::Sum(left, right) | Structure::Product(left, right) => {
                left.list_leaves().into_iter().chain(right.list_leaves()).collect()
            }
            Structure::Columns(inner, _) => inner.list_leaves(),
        }
    }
}
