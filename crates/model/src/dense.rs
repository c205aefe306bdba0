//! The exact log marginal likelihood. It lives here because every method screens its starts with it.

use std::f64::consts::TAU;
use std::ops::Range;

use sparsegp_core::blocks::{all_threads, in_pool, map_tasks, ranges, split_columns, task_count};
use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::learn::Objective;
use sparsegp_core::linalg::{Cholesky, SquareMatrix, column_mut};
use sparsegp_core::{Data, Error, Param, Parameters, Result, Run, check_memory, vectorized};
use sparsegp_kernel::AnyKernel;

use crate::conditionals::ConditionalError;
use crate::training::{ModelObjective, Snapshot};
use crate::{Cost, Prior};

/// The three terms of log p(y) = −½ rᵀC⁻¹r − ½ log |C| − (n/2) log 2π, where C = K + noise and r = y − mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EvidenceTerms {
    /// −½ rᵀC⁻¹r.
    pub data_fit: f64,
    /// −½ log |C|.
    pub complexity: f64,
    /// −(n/2) log 2π.
    pub constant: f64,
}

impl EvidenceTerms {
    /// The log marginal likelihood.
    pub fn total(&self) -> f64 {
        self.data_fit + self.complexity + self.constant
    }
}

/// C's factor, the weights C⁻¹r and the evidence.
#[derive(Clone, Debug)]
pub struct DenseSolution {
    /// The factor of C.
    pub factor: Cholesky,
    /// C⁻¹r, a column per target.
    pub weights: Mat<f64>,
    /// The evidence.
    pub terms: EvidenceTerms,
}

/// Runs `task` on the strips of columns that cover the upper triangle, dealt so that threads get equal areas.
fn over_upper_strips<T: Send>(
    matrix: MatMut<'_, f64>,
    entry_operations: f64,
    task: impl Fn(Vec<(Range<usize>, MatMut<'_, f64>)>) -> T + Sync + Send,
) -> Vec<T> {
    let n = matrix.nrows();
    let tasks = task_count(0.5 * (n as f64).powi(2) * entry_operations, all_threads());
    let mut hands: Vec<Vec<_>> = (0..tasks).map(|_| Vec::new()).collect();
    let strips = split_columns(matrix, ranges(0..n, (n / 16).next_multiple_of(16).clamp(16, 128)));
    for (index, (columns, strip)) in strips.into_iter().rev().enumerate() {
        let turn = index % (2 * tasks);
        hands[turn.min(2 * tasks - 1 - turn)].push((columns.clone(), strip.subrows_mut(0, columns.end)));
    }
    map_tasks(hands, task)
}

/// Fills the upper triangle of k(x, x) on all cores.
pub fn fill_upper(kernel: &AnyKernel, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
    over_upper_strips(out, kernel.entry_operations(x.ncols()), |strips| {
        strips
            .into_iter()
            .for_each(|(columns, strip)| kernel.cross(x.get(..columns.end, ..), x.get(columns, ..), strip));
    });
}

impl DenseSolution {
    /// Solves for a resolved prior in n³/3 operations and one n x n buffer, of which half is touched.
    pub fn new(prior: &Prior, data: Data<'_>, run: &Run) -> Result<Self> {
        Self::in_buffer(SquareMatrix::default(), prior, data, run)
    }

    fn in_buffer(buffer: SquareMatrix, prior: &Prior, data: Data<'_>, run: &Run) -> Result<Self> {
        prior.check_resolved(data)?;
        prior.likelihood.require_gaussian("the exact GP")?;
        data.communicator().require_single_rank("the exact GP")?;
        DenseEvidence::check_fits(data.rows())?;
        let (n, noise) = (data.rows(), prior.row_noise(data));
        let buffer = if buffer.size() == n { buffer } else { SquareMatrix::zeros(n) };
        let fill = |mut matrix: MatMut<'_, f64>| {
            fill_upper(&prior.kernel, data.x(), matrix.as_mut());
            noise.iter().enumerate().for_each(|(i, noise)| matrix[(i, i)] += noise);
        };
        let factor = Cholesky::factorize(buffer, "training covariance", 0.0, None, run, &fill)?;
        Self::from_factor(factor, prior, data)
    }

    /// Solves with a factor of C that is already known.
    pub fn from_factor(factor: Cholesky, prior: &Prior, data: Data<'_>) -> Result<Self> {
        let (mut weights, targets) = (prior.mean.residual(data), data.targets() as f64);
        factor.solve_lower(weights.as_mut());
        let terms = EvidenceTerms {
            data_fit: -0.5 * weights.squared_norm_l2(),
            complexity: -0.5 * targets * factor.log_determinant(),
            constant: -0.5 * targets * data.rows() as f64 * TAU.ln(),
        };
        factor.solve_upper(weights.as_mut());
        if terms.total().is_finite() {
            Ok(Self { factor, weights, terms })
        } else {
            Err(Error::Overflow { what: "evidence" })
        }
    }
}

/// The exact evidence as an [`Objective`]: n³/3 operations for the value and n³ with the gradient.
#[derive(Debug)]
pub struct DenseEvidence {
    /// The resolved prior.
    pub prior: Prior,
    buffer: SquareMatrix,
}

impl DenseEvidence {
    /// The objective of a prior from [`Prior::resolve`].
    pub fn new(prior: Prior) -> Self {
        Self { prior, buffer: SquareMatrix::default() }
    }

    /// What the exact GP takes. `bytes` is the whole buffer, though only its upper half is ever touched.
    pub fn cost(kernel: &AnyKernel, rows: usize, inputs: usize) -> Cost {
        let (n, entry) = (rows as f64, kernel.entry_operations(inputs));
        Cost {
            operations: n * n * (n / 3.0 + 0.5 * entry),
            gradient_operations: n * n * (n + 2.0 * entry),
            query_operations: n * (n + entry),
            bytes: 8.0 * n * n,
        }
    }

    /// The error of each row given all earlier rows.
    pub(crate) fn list_errors(prior: &Prior, data: Data<'_>, run: &Run) -> Result<Vec<ConditionalError>> {
        let (factor, mut standardized) = (DenseSolution::new(prior, data, run)?.factor, prior.mean.residual(data));
        factor.solve_lower(standardized.as_mut());
        let describe = |position: usize| {
            let (sd, values) = (factor.upper()[(position, position)], standardized.row(position));
            let log_density = -0.5 * (values.ncols() as f64 * (TAU * sd * sd).ln() + values.squared_norm_l2());
            ConditionalError { position, weight: 1.0, error: sd * values[0], variance: sd * sd, log_density }
        };
        Ok((0..data.rows()).map(describe).collect())
    }

    /// Refuses a number of rows whose matrix this machine cannot hold.
    pub fn check_fits(rows: usize) -> Result<()> {
        let advice = "use the vfe method, whose memory does not grow with n";
        check_memory(8.0 * (rows as f64).powi(2), || format!("the exact GP on {rows} rows"), advice)
    }

    /// Contracts ∂F/∂C = ½ (`left` `right`ᵀ − C⁻¹), which must be symmetric and is formed in place of C⁻¹. For the
    /// exact GP both are α. The upper triangle counts for the lower too.
    pub fn gradient(
        &self,
        data: Data<'_>,
        [left, right]: [&Mat<f64>; 2],
        inverse: MatMut<'_, f64>,
        gradient: &mut [f64],
    ) {
        let (x, count, targets) = (data.x(), gradient.len(), data.targets() as f64);
        let parts = over_upper_strips(inverse, 2.0 * self.prior.kernel.entry_operations(x.ncols()), |strips| {
            let mut gradient = vec![0.0; count];
            for (columns, mut strip) in strips {
                let mut diagonal = Vec::with_capacity(columns.len());
                for (at, j) in columns.clone().enumerate() {
                    let (upper, below) = column_mut(&mut strip, at).split_at_mut(j + 1);
                    vectorized! {
                        for (t, alpha) in (0..left.ncols()).map(|t| left.col_as_slice(t)).enumerate() {
                            let (kept, own) = (if t == 0 { -targets } else { 1.0 }, right[(j, t)]);
                            for (value, other) in upper.iter_mut().zip(alpha) {
                                *value = kept * *value + own * other;
                            }
                        }
                    }
                    upper[j] *= 0.5;
                    diagonal.push(upper[j]);
                    below.fill(0.0);
                }
                let own = x.get(columns.clone(), ..);
                self.prior.kernel.cross_vjp(
                    x.get(..columns.end, ..),
                    own,
                    strip.as_ref(),
                    &mut gradient[..count - 1],
                    None,
                );
                self.prior.noise_vjp(own, &diagonal, &mut gradient);
            }
            gradient
        });
        gradient.iter_mut().enumerate().for_each(|(index, sum)| *sum = parts.iter().map(|part| part[index]).sum());
    }
}

impl Parameters for DenseEvidence {
    fn params(&self) -> Vec<&Param> {
        self.prior.params()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.prior.params_mut()
    }
}

impl ModelObjective for DenseEvidence {
    fn take_snapshot(&self) -> Snapshot {
        (&self.prior).into()
    }
}

impl Objective for DenseEvidence {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        in_pool(self.operations(data), || {
            let DenseSolution { factor, weights, terms } =
                DenseSolution::in_buffer(std::mem::take(&mut self.buffer), &self.prior, data, run)?;
            self.buffer = match gradient {
                Some(gradient) => {
                    let mut inverse = factor.into_inverse();
                    self.gradient(data, [&weights; 2], inverse.view_mut(), gradient);
                    inverse
                }
                None => factor.into_buffer(),
            };
            Ok(terms.total())
        })
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        Self::cost(&self.prior.kernel, data.rows(), data.inputs()).gradient_operations
    }
}
