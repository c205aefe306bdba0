use std::sync::Arc;

use rand::seq::index;
use sparsegp_core::faer::Mat;
use sparsegp_core::{Data, Error, OwnedData, Result, Run};
use sparsegp_model::predictor::SolverPredictor;
use sparsegp_model::{GroupFit, HeldOut, InputGroups, Posterior, Prior, Report, fitted_model, leave_groups_out};

use crate::columns::column_blocks;
use crate::config::{RowStructure, SolverConfig};
use crate::covariance::{CovarianceOperator, Estimate, SolveAccuracy};

/// The operation budget of [`StructuredGp::spot_check`].
const SPOT_CHECK_OPERATIONS: f64 = 3e11;
/// The number of rows that it leaves out even if they exceed that budget.
const MIN_SPOT_CHECK_ROWS: usize = 32;

/// A fitted GP of [`Cg`](crate::Cg), [`Kronecker`](crate::Kronecker) or [`Toeplitz`](crate::Toeplitz). It predicts
/// and samples through [`Posterior`].
///
/// With serde it is saved as its rows, hyperparameters and weights, so loading repeats no solve.
#[derive(Clone, Debug)]
pub struct StructuredGp {
    posterior: Posterior,
    covariance: Arc<dyn CovarianceOperator>,
    pub(crate) predictor: Arc<SolverPredictor>,
    data: Arc<OwnedData>,
    pub(crate) config: SolverConfig,
}

fitted_model!(StructuredGp, crate::StructuredRecord);

impl StructuredGp {
    pub(crate) fn new(
        config: SolverConfig,
        covariance: Arc<dyn CovarianceOperator>,
        data: OwnedData,
        weights: Mat<f64>,
        report: Report,
    ) -> Result<Self> {
        let predictor = Arc::new(SolverPredictor::new(covariance.clone(), weights)?);
        let posterior = Posterior::new(predictor.clone(), report)?;
        Ok(Self { posterior, covariance, predictor, data: Arc::new(data), config })
    }

    pub(crate) fn condition(
        config: SolverConfig,
        structure: &RowStructure,
        prior: Prior,
        data: OwnedData,
        mut report: Report,
        run: &Run,
    ) -> Result<Self> {
        let (rows, covariance) =
            (data.view(), config.build_operator(structure, &prior, data.view(), SolveAccuracy::Prediction, run)?);
        let solution = covariance.solve_targets(prior.mean.residual(rows).as_ref(), SolveAccuracy::Prediction, run)?;
        let Estimate { value, standard_error } = solution.evidence(rows.rows());
        (report.objective, report.rows) = (value, rows.rows());
        report.objective_error = match solution.probes.log_determinants.len() {
            0 if solution.needs_probes => Some(f64::MAX),
            0 => None,
            _ => Some(standard_error),
        };
        Self::new(config, covariance, data, solution.weights, report)
    }

    /// The rows that the model is conditioned on.
    pub fn data(&self) -> Data<'_> {
        self.data.view()
    }

    /// The log marginal likelihood.
    pub fn evidence(&self) -> Estimate {
        Estimate { value: self.report().objective, standard_error: self.report().objective_error.unwrap_or(0.0) }
    }

    /// Its gradient in the logarithm of each of the prior's parameters. It solves again, and passes over the
    /// covariance once for each probe.
    pub fn evidence_gradient(&self) -> Result<Vec<Estimate>> {
        let residual = self.prior().mean.residual(self.data());
        let solution = self.covariance.solve_targets(residual.as_ref(), SolveAccuracy::Prediction, self.run())?;
        if solution.needs_probes && solution.probes.log_determinants.is_empty() {
            return Err(Error::setting("probes", "must be at least 2 for a gradient, got 0"));
        }
        solution.gradient_estimates(&*self.covariance, self.run())
    }

    /// About the floating-point operations of one query's variance.
    pub fn variance_operations(&self) -> f64 {
        self.covariance.variance_operations()
    }

    /// The model with more rows and the same hyperparameters and mean, at the cost of conditioning on them all.
    /// Together they must still have the method's structure.
    pub fn update(&self, more: Data<'_>) -> Result<Self> {
        self.check_columns(more)?;
        let (prior, data) = (self.prior().clone(), self.data().followed_by(more));
        let structure = self.config.find_structure(&prior, data.view())?;
        Self::condition(self.config, &structure, prior, data, self.report().clone(), self.run())
    }

    /// Predicts each row of [`StructuredGp::data`] from those with other inputs. That is quick on a grid with few
    /// gaps, and otherwise takes a solve for each row.
    pub fn leave_one_out(&self) -> Result<HeldOut> {
        self.leave_out(self.data(), &(0..self.data().rows()).collect::<Vec<_>>())
    }

    /// As [`StructuredGp::leave_one_out`], for all rows if that is quick, and otherwise for as many random ones as
    /// take a few seconds, at least 32. It returns those rows too.
    pub fn spot_check(&self) -> Result<(OwnedData, HeldOut)> {
        let sample_size = ((SPOT_CHECK_OPERATIONS / self.variance_operations()) as usize).max(MIN_SPOT_CHECK_ROWS);
        if sample_size >= self.data().rows() || self.covariance.precisions(self.run())?.is_some() {
            return Ok((self.data().to_owned(), self.leave_one_out()?));
        }
        let (groups, mut random) =
            (InputGroups::new(self.data().x()), self.run().with_seed(self.config.seed).random("spot check"));
        let groups: Vec<&[usize]> = groups.iter().collect();
        let chosen = index::sample(&mut random, groups.len(), sample_size.min(groups.len()));
        let rows: Vec<usize> = chosen.iter().flat_map(|group| groups[group]).copied().collect();
        let data = self.data().gather(&rows);
        self.leave_out(data.view(), &rows).map(|held_out| (data, held_out))
    }

    /// `data` holds whole groups of equal inputs, which are these `rows` of the model's.
    fn leave_out(&self, data: Data<'_>, rows: &[usize]) -> Result<HeldOut> {
        self.run().check()?;
        let (groups, noise) = (InputGroups::new(data.x()), self.prior().row_noise(data));
        let (members, basis_index) =
            (groups.iter().collect::<Vec<_>>(), |&member: &usize| self.covariance.get_basis_index(rows[member]));
        let mut precisions = Vec::new();
        if let Some(known) = self.covariance.precisions(self.run())? {
            precisions.extend(members.iter().map(|group| known[basis_index(&group[0])]));
        }
        for block in column_blocks(members.len() - precisions.len(), self.size()).map(|block| &members[block]) {
            let mut columns = Mat::zeros(self.size(), block.len());
            block
                .iter()
                .enumerate()
                .for_each(|(j, group)| group.iter().for_each(|member| columns[(basis_index(member), j)] = 1.0));
            precisions.extend(self.covariance.quadratic_forms(columns.as_ref(), &self.run().without_progress())?);
        }
        let fit = |(group, precision): (&&[usize], f64)| GroupFit {
            precision,
            weights: self
                .predictor
                .weights()
                .col_iter()
                .map(|weights| group.iter().map(|member| weights[basis_index(member)]).sum())
                .collect(),
            row_variances: group.iter().map(|&member| noise[member]).collect(),
            unexplained: 0.0,
        };
        leave_groups_out(self.prior(), data, &groups, members.iter().zip(precisions).map(fit))
    }
}
