//! Sums of products of sines, without multiplying them out.
//!
//! Since sin iθ sin jθ = (cos (i − j)θ − cos (i + j)θ) / 2, the m² products of two functions are combinations of about
//! 2ᵈ m products of cosines. A sum of each of those over rows, or a combination of them at each row, is one matrix
//! product of per-input tables.

use std::collections::BTreeMap;

use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{add_row_dots, add_scaled, column, column_mut, copy_scaled_rows, gemm, matmul};
use sparsegp_model::sine::{Interval, MAX_INPUTS, SineBasis, SineIndex, Sinusoid};

use crate::engine::SufficientStatistics;

/// B in [`Axes::visit_split_factors`]: the height of the matrix product's widest register tile.
const SPLIT_STRIDE: usize = 48;

/// For each input, a sinusoid and its number of harmonics. They index every product of one harmonic for each input, with
/// the first input's varying fastest.
#[derive(Clone)]
struct Axes(Vec<(Sinusoid, usize)>);

/// The sines and the cosines of each input at some rows. A single input has two pairs, as [`Axes::visit_split_factors`] says.
type Tables = Vec<[Mat<f64>; 2]>;

/// Every product of a column of `left` and one of `right`; the former varies fastest.
fn multiply_columns(left: MatRef<'_, f64>, right: MatRef<'_, f64>) -> Mat<f64> {
    let mut products = Mat::zeros(left.nrows(), left.ncols() * right.ncols());
    for j in 0..right.ncols() {
        copy_scaled_rows(products.subcols_mut(j * left.ncols(), left.ncols()), left, column(right, j));
    }
    products
}

impl Axes {
    /// The axes for products of two groups of functions, given each group's highest index.
    fn for_groups(first: SineIndex, second: SineIndex, inputs: usize) -> Self {
        let sinusoid = |k: usize| if first[k] > 0 && second[k] > 0 { Sinusoid::Cosine } else { Sinusoid::Sine };
        Self((0..inputs).map(|k| (sinusoid(k), first[k] + second[k] + 1)).collect())
    }

    fn count_products(&self) -> f64 {
        self.0.iter().map(|&(_, count)| count as f64).product()
    }

    /// Calls `job` with the products over the first half of the inputs times `weights`, and those over the second.
    fn visit_factors(
        &self,
        tables: &Tables,
        weights: MatRef<'_, f64>,
        mut job: impl FnMut(MatRef<'_, f64>, MatRef<'_, f64>),
    ) {
        if self.0.len() == 1 {
            return self.visit_split_factors(tables, weights, job);
        }
        let get_table = |k: usize| tables[k][usize::from(self.0[k].0 == Sinusoid::Cosine)].subcols(0, self.0[k].1);
        let multiply_tables = |first: MatRef<'_, f64>, inputs: std::ops::Range<usize>| {
            inputs.fold(None, |product: Option<Mat<f64>>, k| {
                Some(multiply_columns(product.as_ref().map_or(first, Mat::as_ref), get_table(k)))
            })
        };
        let middle = self.0.len() / 2;
        let (left, right) =
            (multiply_tables(weights, 0..middle), multiply_tables(get_table(middle), middle + 1..self.0.len()));
        job(left.as_ref().map_or(weights, Mat::as_ref), right.as_ref().map_or(get_table(middle), Mat::as_ref));
    }

    /// The same for one input, whose harmonics would make one long table. Harmonic aB + b follows from the `tables` of b
    /// and of aB by the angle sum formulas, so the products are the sum of several calls.
    fn visit_split_factors(
        &self,
        tables: &Tables,
        weights: MatRef<'_, f64>,
        mut job: impl FnMut(MatRef<'_, f64>, MatRef<'_, f64>),
    ) {
        let ((sinusoid, count), [sines, cosines], [coarse_sines, coarse_cosines]) = (self.0[0], &tables[0], &tables[1]);
        let terms = match sinusoid {
            Sinusoid::Cosine => [(cosines, 1.0, coarse_cosines), (sines, -1.0, coarse_sines)],
            Sinusoid::Sine => [(sines, 1.0, coarse_cosines), (cosines, 1.0, coarse_sines)],
        };
        for (fine, sign, coarse) in terms {
            job(
                multiply_columns(fine.as_ref(), (sign * weights).as_ref()).as_ref(),
                coarse.subcols(0, count.div_ceil(SPLIT_STRIDE)),
            );
        }
        if sinusoid == Sinusoid::Sine {
            // Harmonic 0 stands for the constant.
            job(weights, Mat::ones(weights.nrows(), 1).as_ref());
        }
    }

    /// Calls `visit` with the index and the coefficient of each term in the product of a `pair` of functions.
    fn visit_terms(&self, pair: [&SineIndex; 2], mut visit: impl FnMut(usize, f64)) {
        let (mut terms, mut term_count) = ([(0, 1.0); 1 << MAX_INPUTS], 1);
        for (k, &(sinusoid, count)) in self.0.iter().enumerate().rev() {
            let (i, j) = (pair[0][k], pair[1][k]);
            for t in 0..term_count {
                let (offset, coefficient) = (terms[t].0 * count, terms[t].1);
                terms[t] = (offset + i + j, if sinusoid == Sinusoid::Sine { coefficient } else { -0.5 * coefficient });
                terms[t + term_count] = (offset + i.abs_diff(j), 0.5 * coefficient);
            }
            term_count *= if sinusoid == Sinusoid::Sine { 1 } else { 2 };
        }
        terms[..term_count].iter().for_each(|&(index, coefficient)| visit(index, coefficient));
    }
}

/// A number for each product of harmonics that a basis needs: its weighted sum over rows, or its coefficient in a
/// quadratic form. A group is the functions that vary along the same inputs.
#[derive(Clone)]
pub(crate) struct Moments<'a> {
    basis: &'a SineBasis,
    /// The group of each function.
    groups: Vec<usize>,
    /// For groups g ≤ h, at h (h + 1) / 2 + g.
    pairs: Vec<(Axes, Vec<f64>)>,
    /// For each group and then each target.
    projected: Vec<(Axes, Vec<f64>)>,
}

impl<'a> Moments<'a> {
    /// Zeros; `None` where multiplying the functions out takes fewer operations, as for a few.
    pub(super) fn zeros(basis: &'a SineBasis, targets: usize) -> Option<Self> {
        let get_support = |index: &SineIndex| index.map(|harmonic| harmonic > 0);
        let mut max_indices = BTreeMap::new();
        for index in &basis.indices {
            let max_index = max_indices.entry(get_support(index)).or_insert(*index);
            *max_index = std::array::from_fn(|k| max_index[k].max(index[k]));
        }
        let groups = basis.indices.iter().map(|index| max_indices.range(..get_support(index)).count()).collect();
        let max_indices: Vec<SineIndex> = max_indices.into_values().collect();
        let describe = |first, second| (Axes::for_groups(first, second, basis.intervals.len()), Vec::new());
        let pairs = (0..max_indices.len()).flat_map(|h| (0..=h).map(move |g| (g, h)));
        let pairs = pairs.map(|(g, h)| describe(max_indices[g], max_indices[h])).collect();
        let projected = max_indices.iter().flat_map(|&it| vec![describe(it, [0; MAX_INPUTS]); targets]).collect();
        let (mut moments, m) = (Self { basis, groups, pairs, projected }, basis.indices.len());
        let operations = 2.0 * moments.list_tensors().map(|(axes, _)| axes.count_products()).sum::<f64>();
        (operations < (m * (m + 2 * targets)) as f64).then(|| {
            moments.list_tensors().for_each(|(axes, values)| {
                values.resize((axes.count_products() as usize).next_multiple_of(SPLIT_STRIDE), 0.0)
            });
            moments
        })
    }

    fn list_tensors(&mut self) -> impl Iterator<Item = &mut (Axes, Vec<f64>)> {
        self.pairs.iter_mut().chain(&mut self.projected)
    }

    /// The index in `pairs` for the functions `i` and `j`.
    fn locate_pair(&self, i: usize, j: usize) -> usize {
        let (g, h) = (self.groups[i].min(self.groups[j]), self.groups[i].max(self.groups[j]));
        h * (h + 1) / 2 + g
    }

    fn tabulate(&self, x: MatRef<'_, f64>) -> Tables {
        if let [interval] = self.basis.intervals[..] {
            let tabulate_pair = |(max_index, stride): (usize, usize)| {
                let mut pair = [Sinusoid::Sine, Sinusoid::Cosine]
                    .map(|sinusoid| interval.tabulate(x.col(0), sinusoid, max_index, stride));
                pair[0].col_mut(0).fill(0.0);
                pair
            };
            return [(SPLIT_STRIDE - 1, 1), (2 * self.basis.find_max_index(0) / SPLIT_STRIDE, SPLIT_STRIDE)]
                .map(tabulate_pair)
                .into();
        }
        let tabulate_input = |(k, interval): (usize, &Interval)| {
            let max_index = self.basis.find_max_index(k);
            [(Sinusoid::Sine, max_index), (Sinusoid::Cosine, 2 * max_index)]
                .map(|(sinusoid, max_index)| interval.tabulate(x.col(k), sinusoid, max_index, 1))
        };
        self.basis.intervals.iter().enumerate().map(tabulate_input).collect()
    }

    /// Adds rows with these precisions, and residuals times those.
    pub(super) fn add_rows(&mut self, x: MatRef<'_, f64>, precisions: &[f64], weighted_residual: MatRef<'_, f64>) {
        let (tables, precisions) = (self.tabulate(x), MatRef::from_column_major_slice(precisions, x.nrows(), 1));
        let residuals = (0..weighted_residual.ncols()).cycle().map(|target| weighted_residual.subcols(target, 1));
        let weights = std::iter::repeat_n(precisions, self.pairs.len()).chain(residuals);
        for ((axes, sums), weights) in self.list_tensors().zip(weights) {
            axes.visit_factors(&tables, weights, |left, right| {
                let sums = MatMut::from_column_major_slice_mut(
                    &mut sums[..left.ncols() * right.ncols()],
                    left.ncols(),
                    right.ncols(),
                );
                gemm(sums, Accum::Add, left.transpose(), right, 1.0, Par::Seq);
            });
        }
    }

    /// Adds the sums over other rows.
    pub(super) fn merge(&mut self, mut other: Self) {
        self.list_tensors().zip(other.list_tensors()).for_each(|(own, other)| add_scaled(&mut own.1, 1.0, &other.1));
    }

    /// Adds the Gram matrix and the projected targets of the rows to `statistics`.
    pub(super) fn add_to(&self, statistics: &mut SufficientStatistics) {
        let (indices, targets) = (&self.basis.indices, statistics.projected.ncols());
        let mut gram = statistics.gram.view_mut();
        for (j, index) in indices.iter().enumerate() {
            for (i, entry) in column_mut(&mut gram, j)[..=j].iter_mut().enumerate() {
                let (axes, sums) = &self.pairs[self.locate_pair(i, j)];
                axes.visit_terms([&indices[i], index], |term, coefficient| *entry += coefficient * sums[term]);
            }
            for (t, (axes, sums)) in self.projected[self.groups[j] * targets..][..targets].iter().enumerate() {
                let entry = &mut statistics.projected[(j, t)];
                axes.visit_terms([index, &[0; MAX_INPUTS]], |term, coefficient| *entry += coefficient * sums[term]);
            }
        }
    }

    /// Adds the coefficients of Σᵢⱼ `get_entry`(i, j) φᵢ(x) φⱼ(x), whose entries are symmetric.
    pub(super) fn add_quadratic_form(&mut self, get_entry: impl Fn(usize, usize) -> f64) {
        let indices = &self.basis.indices;
        for (i, j) in (0..indices.len()).flat_map(|j| (0..=j).map(move |i| (i, j))) {
            let (pair, entry) = (self.locate_pair(i, j), get_entry(i, j) * if i == j { 1.0 } else { 2.0 });
            let (axes, sums) = &mut self.pairs[pair];
            axes.visit_terms([&indices[i], &indices[j]], |term, coefficient| sums[term] += coefficient * entry);
        }
    }

    /// Adds the quadratic form at each row of `x` to `values`.
    pub fn evaluate_quadratic_form(&self, x: MatRef<'_, f64>, values: &mut [f64]) {
        let (tables, ones) = (self.tabulate(x), Mat::ones(x.nrows(), 1));
        for (axes, coefficients) in &self.pairs {
            axes.visit_factors(&tables, ones.as_ref(), |left, right| {
                let coefficients = MatRef::from_column_major_slice(
                    &coefficients[..left.ncols() * right.ncols()],
                    left.ncols(),
                    right.ncols(),
                );
                add_row_dots(values, left, matmul(right, coefficients.transpose(), Par::Seq).as_ref(), 1.0);
            });
        }
    }
}
