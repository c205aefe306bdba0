//! A kernel multiplied out into a sum of products of simple kernels.

use std::ops::Range;

use sparsegp_core::{Error, Result};

use super::Spectrum;
use crate::{Family, Kernel, Leaf, Structure};

const MAX_TERMS: usize = 256;

/// A simple kernel, with where it lies in the whole.
#[derive(Clone)]
pub struct Factor<'a> {
    /// The leaf.
    pub kernel: &'a dyn Kernel,
    /// The inputs that it sees.
    pub columns: Vec<usize>,
    /// Its parameters among those of the whole.
    pub params: Range<usize>,
}

impl<'a> Factor<'a> {
    pub(super) fn spectrum(&self) -> Result<&'a dyn Spectrum> {
        match self.kernel.structure() {
            Structure::Leaf(Leaf { spectrum: Some(spectrum), .. }) => Ok(spectrum),
            _ => Err(Error::Unsupported(format!(
                "random Fourier features cannot sample `{:.3}`, which has no known spectrum; they cover rbf, the \
                 Matérn kernels, rq, periodic and constant, with sums and products. The nystrom and vfe methods take any kernel",
                self.kernel
            ))),
        }
    }
}

/// One input of a linear term: the function `sd · ε · (x[column] − offset)` for a standard normal ε.
#[derive(Clone, Copy, Debug)]
pub struct Slope {
    /// The input.
    pub column: usize,
    /// Where the line crosses zero.
    pub offset: f64,
    /// The standard deviation of its slope.
    pub sd: f64,
}

/// The slopes of a term that is one linear kernel.
pub(super) fn slopes(term: &[Factor<'_>]) -> Option<Vec<Slope>> {
    let [factor] = term else { return None };
    let Structure::Leaf(leaf @ Leaf { family: Family::Linear, .. }) = factor.kernel.structure() else { return None };
    let slope = |(k, &column)| {
        Some(Slope { column, offset: leaf.get_value("offset", k)?, sd: leaf.get_value("variance", k)?.sqrt() })
    };
    factor.columns.iter().enumerate().map(slope).collect()
}

/// The terms of the latent kernel; those with a white factor are noise, and are left out.
pub fn expand(kernel: &dyn Kernel, inputs: usize) -> Result<Vec<Vec<Factor<'_>>>> {
    expand_part(kernel, &(0..inputs).collect::<Vec<_>>(), 0)
}

/// For each term of [`expand`], the index of the term of the kernel's own sum that it comes from.
pub fn list_summand_indices(kernel: &dyn Kernel, inputs: usize) -> Result<Vec<usize>> {
    let mut indices = Vec::new();
    for (index, summand) in kernel.list_terms().iter().enumerate() {
        indices.resize(indices.len() + expand(&**summand, inputs)?.len(), index);
    }
    Ok(indices)
}

fn expand_part<'a>(kernel: &'a dyn Kernel, columns: &[usize], first: usize) -> Result<Vec<Vec<Factor<'a>>>> {
    let both = |a: &'a dyn Kernel, b: &'a dyn Kernel| -> Result<_> {
        Ok((expand_part(a, columns, first)?, expand_part(b, columns, first + a.params().len())?))
    };
    let terms = match kernel.structure() {
        Structure::Leaf(Leaf { family: Family::White, .. }) => Vec::new(),
        Structure::Sum(a, b) => both(a, b).map(|(left, right)| [left, right].concat())?,
        Structure::Product(a, b) => {
            let (left, right) = both(a, b)?;
            left.iter().flat_map(|left| right.iter().map(|right| [&left[..], right].concat())).collect()
        }
        Structure::Columns(inner, picked) => {
            expand_part(inner, &picked.iter().map(|&k| columns[k]).collect::<Vec<_>>(), first)?
        }
        Structure::Leaf(_) => {
            vec![vec![Factor { kernel, columns: columns.to_vec(), params: first..first + kernel.params().len() }]]
        }
    };
    if terms.len() > MAX_TERMS {
        return Err(Error::Unsupported(format!(
            "multiplied out, the kernel has more than {MAX_TERMS} terms, which is too many for this method"
        )));
    }
    Ok(terms)
}
