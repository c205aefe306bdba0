//! Quantiles of a column, which one stray value cannot move.

use faer::ColRef;

/// The sorted values of a column.
#[derive(Clone, Debug)]
pub struct Quantiles(Vec<f64>);

impl Quantiles {
    /// Sorts `values`, of which there must be at least one.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_unstable_by(f64::total_cmp);
        Self(values)
    }

    /// [`Quantiles::new`] for a column of a matrix.
    pub fn of_column(column: ColRef<'_, f64>) -> Self {
        Self::new(column.iter().copied())
    }

    /// The value that has about `fraction` of the others below it.
    pub fn get(&self, fraction: f64) -> f64 {
        self.0[(fraction * (self.0.len() - 1) as f64).round() as usize]
    }

    /// All values, in ascending order.
    pub fn values(&self) -> &[f64] {
        &self.0
    }
}
