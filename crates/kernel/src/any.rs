use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};
use sparsegp_core::blocks::fill_rows;
use sparsegp_core::faer::Mat;
use sparsegp_core::{AsMatrix, Error, Result, Scales, check_inputs, check_memory, check_queries};

use crate::columns::Columns;
use crate::combine::{Product, Sum};
use crate::{Family, Kernel, Matern52, Structure, parse_kernel};

/// Any kernel, boxed. `+` and `*` combine kernels into one of these; it prints, parses and serialises as an
/// expression. The default is Matérn 5/2 with one lengthscale per input.
#[derive(Clone, Debug)]
pub struct AnyKernel {
    kernel: Box<dyn Kernel>,
    is_unspecified: bool,
}

impl AnyKernel {
    pub(crate) fn from_box(kernel: Box<dyn Kernel>) -> Self {
        Self { kernel, is_unspecified: false }
    }

    /// Returns true for an unchanged [`AnyKernel::default`], which a method may replace by its own default.
    pub fn is_unspecified(&self) -> bool {
        self.is_unspecified
    }

    /// The same kernel, seeing only these columns (counted from 0).
    pub fn on(self, columns: impl IntoIterator<Item = usize>) -> Self {
        Columns { inner: self, columns: columns.into_iter().collect() }.into()
    }

    /// The matrix k(xᵢ, zⱼ), on all cores. Unset parameters start from the standard deviations of `z`.
    pub fn matrix(&self, x: &(impl AsMatrix + ?Sized), z: &(impl AsMatrix + ?Sized)) -> Result<Mat<f64>> {
        let (x, z) = (x.as_matrix(), z.as_matrix());
        check_inputs("second inputs", z)?;
        check_queries("first inputs", x, z.ncols())?;
        let entries = x.nrows() as f64 * z.nrows() as f64;
        check_memory(8.0 * entries, || "the kernel matrix".into(), "ask for fewer rows at a time")?;
        let mut kernel = self.clone();
        kernel.resolve(&Scales::of_inputs(z))?;
        let mut matrix = Mat::zeros(x.nrows(), z.nrows());
        let operations = entries * self.entry_operations(z.ncols());
        fill_rows(matrix.as_mut(), operations, || (), |rows, out, ()| kernel.cross(x.get(rows, ..), z, out));
        Ok(matrix)
    }

    /// The time of one entry, counted in the operations that a matrix product does meanwhile.
    pub fn entry_operations(&self, inputs: usize) -> f64 {
        fn count(kernel: &dyn Kernel, inputs: usize) -> f64 {
            match kernel.structure() {
                Structure::Sum(a, b) | Structure::Product(a, b) => count(a, inputs) + count(b, inputs),
                Structure::Columns(inner, columns) => count(inner, columns.len()),
                Structure::Leaf(_) => 50.0 + 3.0 * inputs as f64,
            }
        }
        count(&**self, inputs)
    }

    /// For each input, the distance over which the resolved kernel changes much, at most a thousand standard
    /// deviations.
    pub fn input_distances(&self, input_std: &[f64]) -> Vec<f64> {
        let mut distances = vec![f64::INFINITY; input_std.len()];
        self.update_min_lengthscales(&mut distances);
        let limit = if distances.iter().any(|distance| distance.is_finite()) { 1e3 } else { 1.0 };
        let limited = |(distance, &input_std): (f64, &f64)| {
            if input_std > 0.0 { distance.min(limit * input_std) } else { distance.min(1e30) }
        };
        distances.into_iter().zip(input_std).map(limited).collect()
    }
}

impl Default for AnyKernel {
    fn default() -> Self {
        Self { is_unspecified: true, ..Matern52::default().into() }
    }
}

impl<K: Kernel> From<K> for AnyKernel {
    fn from(kernel: K) -> Self {
        Self::from_box(Box::new(kernel))
    }
}

impl Deref for AnyKernel {
    type Target = dyn Kernel;
    fn deref(&self) -> &dyn Kernel {
        &*self.kernel
    }
}

impl DerefMut for AnyKernel {
    fn deref_mut(&mut self) -> &mut dyn Kernel {
        self.is_unspecified = false;
        &mut *self.kernel
    }
}

impl<R: Into<AnyKernel>> std::ops::Add<R> for AnyKernel {
    type Output = Self;
    fn add(self, right: R) -> Self {
        Sum([self, right.into()]).into()
    }
}

impl<R: Into<AnyKernel>> std::ops::Mul<R> for AnyKernel {
    type Output = Self;
    fn mul(self, right: R) -> Self {
        Product([self, right.into()]).into()
    }
}

impl std::fmt::Display for AnyKernel {
    /// Prints every digit, or with `{:.3}` three significant ones of each value that is not fixed.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(&self.kernel, f)
    }
}

impl std::str::FromStr for AnyKernel {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        parse_kernel(text)
    }
}

impl Serialize for AnyKernel {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A user's kernel could not be read back, or would be read as the built-in kernel of the same name.
        if let Some((custom, _)) = self.list_leaves().iter().find(|(_, leaf)| leaf.family == Family::Custom) {
            return Err(serde::ser::Error::custom(format!("cannot save `{custom}`: it is not a built-in kernel")));
        }
        let text = self.to_string();
        parse_kernel(&text).map_err(|error| serde::ser::Error::custom(format!("cannot save `{text}`: {error}")))?;
        serializer.serialize_str(&text)
    }
}

impl<'de> Deserialize<'de> for AnyKernel {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        parse_kernel(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
