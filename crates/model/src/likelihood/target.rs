use sparsegp_core::faer::MatRef;
use sparsegp_core::{Error, Result};

/// The most classes that a model can have.
pub const MAX_CLASSES: usize = 256;

/// What a likelihood's observations are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Any numbers.
    Real,
    /// Whole numbers from 0, whose mean is eᶠ times any exposure.
    Count,
    /// This many classes, numbered from 0; two may also be −1 and 1. Zero stands for as many as the data have.
    Classes(usize),
}

impl Target {
    /// The number of classes, if these are classes.
    pub fn classes(self) -> Option<usize> {
        if let Self::Classes(count) = self { Some(count) } else { None }
    }

    /// The class that a checked target stands for.
    pub fn class_of(y: f64) -> usize {
        y.max(0.0) as usize
    }

    /// The first row of `y` that is no such observation, and what it should have been.
    pub fn find_invalid(self, y: impl Iterator<Item = f64> + Clone) -> Option<(usize, String)> {
        let whole_below = |end: f64| y.clone().position(|y| y < 0.0 || y >= end || y.fract() != 0.0);
        match self {
            Self::Real => None,
            Self::Count => whole_below(1e15).map(|row| (row, "a count: a whole number from 0 to 1e15".into())),
            Self::Classes(2) if y.clone().all(|y| y.abs() == 1.0) => None,
            Self::Classes(2) => {
                whole_below(2.0).map(|row| (row, "one of two classes, 0 and 1 or -1 and 1 (softmax takes more)".into()))
            }
            Self::Classes(count) => {
                let count = if count == 0 { MAX_CLASSES } else { count };
                whole_below(count as f64).map(|row| (row, format!("a class: a whole number from 0 to {}", count - 1)))
            }
        }
    }

    /// Checks that `y` is one column of such observations.
    pub fn check(self, y: MatRef<'_, f64>) -> Result<()> {
        if y.ncols() != 1 {
            return Err(Error::setting(
                "targets",
                "several columns need the gaussian likelihood, and a method other than laplace, ep or nuts",
            ));
        }
        self.find_invalid((0..y.nrows()).map(|row| y[(row, 0)])).map_or(Ok(()), |(row, expected)| {
            Err(Error::setting("targets", format!("row {row} is {}, which is not {expected}", y[(row, 0)])))
        })
    }
}
