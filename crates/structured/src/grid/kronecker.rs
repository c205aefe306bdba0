//! A full grid under a product kernel: K = v ⊗ᵢ Kᵢ. With Kᵢ = Qᵢ Λᵢ Qᵢᵀ, the eigenvectors of C are ⊗ᵢ Qᵢ, and its
//! eigenvalues v ⊗ᵢ Λᵢ + noise.

use sparsegp_core::blocks::{all_threads, map_tasks, ranges, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatRef, Par};
use sparsegp_core::linalg::{
    SINGULAR_COVARIANCE, add_row_dots, add_scaled, column, column_dot, column_mut, eigenvalues, gemm, matmul,
    scale_rows, transposed,
};
use sparsegp_core::{AsMatrix, Parameters, Result, Run};
use sparsegp_model::predictor::PREDICTING;
use sparsegp_model::{Cost, Prior};

use super::full::FullGridCovariance;
use super::layout::{Axis, Layout};
use super::lines::Lines;
use super::tensor::{apply_kronecker, square_entries, unfold};
use crate::columns::map_columns;

pub fn solve_operations(sizes: &[f64]) -> f64 {
    sizes.iter().product::<f64>() * (4.0 * sizes.iter().sum::<f64>() + 200.0)
}

pub fn cost(sizes: &[f64]) -> Cost {
    let (cells, powers) =
        (sizes.iter().product::<f64>(), |power| sizes.iter().map(|size| size.powi(power)).sum::<f64>());
    // The eigensolver runs at a fraction of a matrix product's speed.
    let operations = 16.0 * powers(3) + solve_operations(sizes);
    Cost {
        operations,
        gradient_operations: operations + 6.0 * powers(3) + 2.0 * solve_operations(sizes),
        query_operations: 4.0 * cells + 2.0 * powers(2),
        bytes: 8.0 * (cells * (3 * sizes.len() + 12) as f64 + 7.0 * powers(2)),
    }
}

#[derive(Debug)]
struct Factor {
    input: usize,
    coordinates: Vec<f64>,
    vectors: Mat<f64>,
    values: Vec<f64>,
}

#[derive(Debug)]
pub struct KroneckerCovariance {
    lines: Lines,
    factors: Vec<Factor>,
    /// The eigenvalues of K.
    values: Vec<f64>,
    /// Those of C⁻¹.
    inverses: Vec<f64>,
}

/// `scale` times every product of an eigenvalue from each factor.
fn multiply_eigenvalues<'a>(scale: f64, factors: impl Iterator<Item = &'a Factor>) -> Vec<f64> {
    factors.fold(vec![scale], |inner, factor| {
        factor.values.iter().flat_map(|outer| inner.iter().map(move |inner| inner * outer)).collect()
    })
}

impl KroneckerCovariance {
    pub fn new(prior: &Prior, layout: &Layout, noise: f64, run: &Run) -> Result<Self> {
        let lines = Lines::new(prior, layout)?;
        let decompose = |axis: &Axis| {
            run.check()?;
            let (size, matrix) = (axis.values.len(), lines.factor(&prior.kernel, axis.input, [&axis.values; 2]));
            let mut vectors = Mat::zeros(size, size);
            let mut values = eigenvalues(matrix.as_ref(), Some(vectors.as_mut())).ok_or(SINGULAR_COVARIANCE)?;
            values.iter_mut().for_each(|value| *value = value.max(0.0));
            Ok(Factor { input: axis.input, coordinates: axis.values.clone(), vectors, values })
        };
        let factors = map_tasks(layout.axes.iter().collect(), decompose).into_iter().collect::<Result<Vec<_>>>()?;
        let values = multiply_eigenvalues(lines.variance, factors.iter());
        // Smaller noise would be below the rounding error of the eigenvalues.
        if !values.iter().all(|value| value * f64::EPSILON < noise) {
            return Err(SINGULAR_COVARIANCE);
        }
        Ok(Self { inverses: values.iter().map(|value| (value + noise).recip()).collect(), lines, factors, values })
    }

    fn to_eigenbasis(&self, values: &[f64], par: Par) -> Vec<f64> {
        apply_kronecker(self.factors.iter().map(|factor| factor.vectors.as_ref()), values.to_vec(), par)
    }

    /// Q diag(`scales`) Qᵀ times each column.
    fn apply_spectral(&self, columns: MatRef<'_, f64>, scales: &[f64], run: &Run) -> Result<Mat<f64>> {
        let sizes: Vec<f64> = self.factors.iter().map(|factor| factor.values.len() as f64).collect();
        map_columns(columns, solve_operations(&sizes), run, |column, par| {
            let mut values = self.to_eigenbasis(column, par);
            values.iter_mut().zip(scales).for_each(|(value, scale)| *value *= scale);
            apply_kronecker(self.factors.iter().map(|factor| factor.vectors.transpose()), values, par)
        })
    }

    /// For each row of `x`, the sum over cells of `tensor` times Πᵢ `prepare(kᵢ(xᵢ, ·))`, in 2n operations.
    fn contract(
        &self,
        prior: &Prior,
        x: MatRef<'_, f64>,
        tensors: MatRef<'_, f64>,
        prepare: impl Fn(&Factor, Mat<f64>) -> Mat<f64> + Sync,
        run: &Run,
    ) -> Result<Mat<f64>> {
        let (mut out, first) = (Mat::zeros(x.nrows(), tensors.ncols()), self.factors[0].values.len());
        let (operations, height) =
            (2.0 * (x.nrows() * tensors.nrows()) as f64, ((1 << 20) * first / tensors.nrows()).max(8));
        let stage = run.start_stage(PREDICTING, x.nrows());
        try_fill_rows(
            out.as_mut(),
            operations,
            || (),
            |block, mut out, ()| {
                for rows in ranges(0..block.len(), height) {
                    let x = x.subrows(block.start + rows.start, rows.len()).to_owned();
                    let line = |factor: &Factor| {
                        let sides = [x.col_as_slice(factor.input), &factor.coordinates];
                        prepare(factor, self.lines.factor(&prior.kernel, factor.input, sides))
                    };
                    let lines: Vec<_> = self.factors.iter().map(line).collect();
                    for j in 0..tensors.ncols() {
                        run.check()?;
                        let mut sums = matmul(lines[0].as_ref(), unfold(column(tensors, j), first), Par::Seq);
                        for line in &lines[1..] {
                            let mut contracted = Mat::zeros(rows.len(), sums.ncols() / line.ncols());
                            for (index, group) in ranges(0..sums.ncols(), line.ncols()).enumerate() {
                                add_row_dots(
                                    contracted.col_as_slice_mut(index),
                                    sums.get(.., group),
                                    line.as_ref(),
                                    1.0,
                                );
                            }
                            sums = contracted;
                        }
                        column_mut(&mut out, j)[rows.clone()].copy_from_slice(sums.col_as_slice(0));
                    }
                }
                stage.advance(block.len())
            },
        )?;
        Ok(out)
    }

    /// The eigenvalues of K without those of one axis, in the order of a vector whose earlier axes have moved back.
    fn other_axes_eigenvalues(&self, axis: usize) -> Vec<f64> {
        multiply_eigenvalues(self.lines.variance, self.factors[axis + 1..].iter().chain(&self.factors[..axis]))
    }

    /// Moves the leading axis to the back.
    fn cycle_axis(&self, axis: usize, values: &mut [f64]) {
        let transpose = transposed(unfold(values, self.factors[axis].values.len()));
        values
            .chunks_mut(transpose.nrows())
            .enumerate()
            .for_each(|(j, to)| to.copy_from_slice(transpose.col_as_slice(j)));
    }

    /// The gradient of a sum that is linear in each Kᵢ, given its derivative in each QᵢᵀKᵢQᵢ, and in the noise.
    fn gradient(&self, prior: &Prior, derivatives: Vec<Mat<f64>>, noise: f64) -> Vec<f64> {
        let (count, lines) = (prior.params().len(), &self.lines);
        let total: f64 =
            self.factors[0].values.iter().enumerate().map(|(a, value)| value * derivatives[0][(a, a)]).sum();
        let of_axis = |(factor, derivative): (&Factor, Mat<f64>)| {
            let half = matmul(factor.vectors.as_ref(), derivative.as_ref(), Par::Seq);
            let weights = matmul(half.as_ref(), factor.vectors.transpose(), Par::Seq) / lines.variance;
            let (line, mut part) = (lines.along(factor.input, &factor.coordinates), vec![0.0; count - 1]);
            prior.kernel.cross_vjp(line.as_ref(), line.as_ref(), weights.as_ref(), &mut part, None);
            part
        };
        let mut gradient = vec![0.0; count];
        map_tasks(self.factors.iter().zip(derivatives).collect(), of_axis)
            .iter()
            .for_each(|part| add_scaled(&mut gradient, 1.0, part));
        // K is the product of d lines, divided by v to the power d − 1.
        let weight = (1.0 - self.factors.len() as f64) * total / lines.variance;
        prior.kernel.diagonal_vjp(lines.centre.as_ref(), &[weight], &mut gradient[..count - 1]);
        prior.noise_vjp(lines.centre.as_ref(), &[noise], &mut gradient);
        gradient
    }
}

impl FullGridCovariance for KroneckerCovariance {
    fn log_determinant(&self) -> f64 {
        -self.inverses.iter().map(|inverse| inverse.ln()).sum::<f64>()
    }

    fn solve(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.apply_spectral(columns, &self.inverses, run)
    }

    fn apply_kernel(&self, columns: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        self.apply_spectral(columns, &self.values, run)
    }

    fn precisions(&self) -> Vec<f64> {
        let squares: Vec<_> = self.factors.iter().map(|factor| square_entries(factor.vectors.transpose())).collect();
        apply_kronecker(squares.iter().map(Mat::as_ref), self.inverses.clone(), all_threads())
    }

    fn log_determinant_gradient(&self, prior: &Prior) -> Vec<f64> {
        let mut inverses = self.inverses.clone();
        let derivative = |(axis, factor): (usize, &Factor)| {
            let size = factor.values.len();
            let diagonal = matmul(unfold(&inverses, size), self.other_axes_eigenvalues(axis).as_matrix(), Par::Seq);
            self.cycle_axis(axis, &mut inverses);
            Mat::from_fn(size, size, |a, b| if a == b { diagonal[(a, 0)] } else { 0.0 })
        };
        self.gradient(prior, self.factors.iter().enumerate().map(derivative).collect(), self.inverses.iter().sum())
    }

    fn pair_gradient(&self, prior: &Prior, u: MatRef<'_, f64>, v: MatRef<'_, f64>, run: &Run) -> Result<Vec<f64>> {
        let mut derivatives: Vec<_> =
            self.factors.iter().map(|factor| Mat::zeros(factor.values.len(), factor.values.len())).collect();
        let others: Vec<_> = (0..derivatives.len()).map(|axis| self.other_axes_eigenvalues(axis)).collect();
        for j in 0..u.ncols() {
            run.check()?;
            let mut pair = [u, v].map(|side| self.to_eigenbasis(column(side, j), all_threads()));
            for (axis, derivative) in derivatives.iter_mut().enumerate() {
                let (left, mut right) =
                    (unfold(&pair[0], derivative.nrows()), transposed(unfold(&pair[1], derivative.nrows())));
                scale_rows(right.as_mut(), &others[axis]);
                gemm(derivative.as_mut(), Accum::Add, left, right.as_ref(), 1.0, all_threads());
                pair.iter_mut().for_each(|side| self.cycle_axis(axis, side));
            }
        }
        Ok(self.gradient(prior, derivatives, (0..u.ncols()).map(|j| column_dot(u, v, j)).sum()))
    }

    fn apply_cross_kernel(
        &self,
        prior: &Prior,
        x: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        run: &Run,
    ) -> Result<Option<Mat<f64>>> {
        Ok(Some(self.lines.variance * self.contract(prior, x, weights, |_, line| line, run)?))
    }

    fn compute_explained_variances(&self, prior: &Prior, x: MatRef<'_, f64>, run: &Run) -> Result<Option<Vec<f64>>> {
        let rotate = |factor: &Factor, line: Mat<f64>| {
            square_entries(matmul(line.as_ref(), factor.vectors.as_ref(), Par::Seq).as_ref())
        };
        let (sums, variance) = (self.contract(prior, x, self.inverses.as_matrix(), rotate, run)?, self.lines.variance);
        Ok(Some(sums.col_as_slice(0).iter().map(|sum| sum * variance * variance).collect()))
    }
}
