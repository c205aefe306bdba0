use std::sync::Arc;

use sparsegp_core::blocks::{blocks_of, in_pool, map_reduce_rows};
use sparsegp_core::faer::{Mat, Par};
use sparsegp_core::linalg::{Cholesky, add_row_dots, matmul};
use sparsegp_core::{AsMatrix, Data, Error, Result, Run, gather_rows};
use sparsegp_model::predictor::{BasisPredictor, PosteriorCovariance};
use sparsegp_model::training::Training;
use sparsegp_model::{
    Basis, Bracket, GroupFit, HeldOut, InputGroups, Posterior, Prior, Report, fitted_model, leave_groups_out,
};

use crate::engine::{BlockEvaluator, Scratch, Solution, SufficientStatistics};
use crate::sine::widen_ranges;
use crate::{Approximation, LowRank};

/// A fitted low-rank GP of any method. It predicts and samples through [`Posterior`].
///
/// It keeps m x m statistics and no rows, so its size, also when saved with serde, does not grow with n.
#[derive(Clone, Debug)]
pub struct LowRankGp {
    posterior: Posterior,
    approximation: Approximation,
    predictor: Arc<BasisPredictor>,
    pub(crate) statistics: Arc<SufficientStatistics>,
    pub(crate) is_variational: bool,
}

fitted_model!(LowRankGp, crate::LowRankRecord);

impl LowRankGp {
    /// The model that follows from a first pass. Without `restores_prior` the variance is the features' alone.
    pub fn from_statistics(
        prior: Prior,
        approximation: Approximation,
        basis: Basis,
        statistics: SufficientStatistics,
        restores_prior: bool,
        report: Report,
        run: &Run,
    ) -> Result<Self> {
        Self::assemble(prior, approximation, basis, (statistics, false), restores_prior, report, run)
    }

    /// The model of any q over the whitened inducing values, from its `natural` parameters. `report` has its ELBO.
    pub fn from_variational(
        prior: Prior,
        basis: Basis,
        natural: SufficientStatistics,
        report: Report,
        run: &Run,
    ) -> Result<Self> {
        Self::assemble(prior, Approximation::Vfe, basis, (natural, true), true, report, run)
    }

    pub(crate) fn assemble(
        prior: Prior,
        approximation: Approximation,
        mut basis: Basis,
        (statistics, is_variational): (SufficientStatistics, bool),
        restores_prior: bool,
        mut report: Report,
        run: &Run,
    ) -> Result<Self> {
        let Solution { precision, mut weights, objective } = statistics.solve(run)?;
        // Under another likelihood the statistics are those of Gaussian sites, and the caller knows the objective.
        let objective = if prior.likelihood.is_gaussian() && !is_variational { objective } else { report.objective };
        (report.objective, report.jitter) =
            (objective, basis.factor().map_or(0.0, Cholesky::jitter).max(precision.jitter()));
        if let Some(factor) = basis.factor() {
            factor.solve_upper(weights.as_mut());
        }
        if let Basis::Sine(features) = &mut basis {
            features.taper(statistics.gram.view().diagonal().column_vector().min().unwrap_or(0.0));
        }
        let covariance =
            PosteriorCovariance::Weights { precision, restores_prior: restores_prior && basis.has_residual_variance() };
        let predictor = Arc::new(BasisPredictor::new(prior, basis, weights, covariance)?);
        let posterior = Posterior::new(predictor.clone(), report)?;
        Ok(Self { posterior, approximation, predictor, statistics: Arc::new(statistics), is_variational })
    }

    /// Returns true if the model holds SVGP's q as its last step left it, in place of sums over the rows.
    pub fn is_variational(&self) -> bool {
        self.is_variational
    }

    /// Fails unless the statistics are sums over the rows of a Gaussian model, which `operation` needs.
    pub(crate) fn require_row_sums(&self, operation: &str) -> Result<()> {
        self.prior().likelihood.require_gaussian_for(operation)?;
        (!self.is_variational).ok_or_else(|| {
            Error::Unsupported(format!("{operation} needs the closing pass of svgp; fit it with `closing_pass` true"))
        })
    }

    /// Conditions `model` on the training rows.
    pub fn condition(model: &LowRank, training: &Training<'_>, restores_prior: bool) -> Result<Self> {
        let (data, run) = (training.data, training.run());
        in_pool(data.rows() as f64 * (model.size() as f64).powi(2), || {
            let (basis, statistics, _) = model.first_pass(data, run)?;
            Self::from_statistics(
                model.prior.clone(),
                model.approximation,
                basis,
                statistics,
                restores_prior,
                training.finish(&model.prior),
                run,
            )
        })
    }

    /// The treatment of residual variance.
    pub fn approximation(&self) -> Approximation {
        self.approximation
    }

    pub(crate) fn evaluator(&self) -> BlockEvaluator<'_> {
        BlockEvaluator { prior: self.prior(), approximation: self.approximation, basis: self.basis(), run: self.run() }
    }

    /// The basis.
    pub fn basis(&self) -> &Basis {
        self.predictor.basis()
    }

    /// The factor of B.
    pub(crate) fn precision(&self) -> &Cholesky {
        self.predictor.precision().expect("a low-rank model has Gaussian weights")
    }

    pub(crate) fn restores_prior(&self) -> bool {
        self.predictor.restores_prior()
    }

    /// The features A at `x`, a row each, with A Aᵀ approximating the kernel matrix.
    pub fn features(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Mat<f64>> {
        self.basis().features(&self.prior().kernel, x.as_matrix(), self.run())
    }

    /// Bounds on the exact log marginal likelihood under these hyperparameters, in O(m³).
    ///
    /// FITC, Power-EP, Fourier features and sines have none; condition VFE on the same prior and points instead.
    pub fn bracket(&self) -> Result<Option<Bracket>> {
        let has_bounds = self.approximation.alpha() == 0.0 && self.basis().factor().is_some();
        let has_bounds = has_bounds && self.prior().likelihood.is_gaussian() && !self.is_variational;
        has_bounds
            .then(|| self.statistics.bracket(self.approximation == Approximation::VfeTight, self.run()))
            .transpose()
    }

    /// The model with k more rows and the same hyperparameters and mean, in O(k m² + m³).
    ///
    /// It gains inducing points where the rows are far from its own. The old rows inform those only through the old
    /// points, so the objective and the [bracket](Self::bracket) are then approximate. In the same way, a sine basis
    /// gains a larger box and more functions.
    pub fn update(&self, more: Data<'_>) -> Result<Self> {
        self.check_update(more)?;
        let extended = match self.basis() {
            Basis::Sine(features) => self.extend_box(features, more)?,
            _ => self.extend_basis(more)?,
        };
        match extended {
            Some((basis, statistics)) => self.add_rows(basis, &statistics, more),
            None => self.update_keeping_basis(more),
        }
    }

    /// As [`LowRankGp::update`], but m stays as it is. The result equals conditioning on all rows at the same basis.
    ///
    /// A row outside the box of a sine basis is an error.
    pub fn update_keeping_basis(&self, more: Data<'_>) -> Result<Self> {
        self.check_update(more)?;
        let basis = match self.basis() {
            Basis::Sine(features) => widen_ranges(features, more)?,
            basis => basis.clone(),
        };
        self.add_rows(basis, &self.statistics, more)
    }

    fn check_update(&self, more: Data<'_>) -> Result<()> {
        self.require_row_sums("adding rows without a refit")?;
        self.check_columns(more)
    }

    /// `old_statistics` are those of this model's rows in `basis`.
    fn add_rows(&self, basis: Basis, old_statistics: &SufficientStatistics, more: Data<'_>) -> Result<Self> {
        let mut statistics = BlockEvaluator { basis: &basis, ..self.evaluator() }.compute_statistics(more, false)?;
        statistics.scale_and_add(1.0, old_statistics, 1.0);
        let mut report = self.report().clone();
        report.rows += more.total_rows();
        Self::from_statistics(
            self.prior().clone(),
            self.approximation,
            basis,
            statistics,
            self.restores_prior(),
            report,
            self.run(),
        )
    }

    /// Predicts each training row from those with other inputs, in closed form and 2nm² operations, or O(nm) for sines.
    ///
    /// `data` must be the rows that the model was fitted to. Duplicates that the fit left out are left out here too.
    pub fn leave_one_out(&self, data: Data<'_>) -> Result<HeldOut> {
        self.require_row_sums("closed-form leave-one-out")?;
        data.communicator().require_single_rank("leave-one-out")?;
        self.check_columns(data)?;
        let distinct = self.report().select_rows(data);
        let data = distinct.as_ref().map_or(data, |distinct| distinct.view());
        if data.rows() != self.report().rows {
            return Err(Error::setting(
                "data",
                format!("has {} rows, but the model was fitted to {}", data.rows(), self.report().rows),
            ));
        }
        let groups = InputGroups::new(data.x());
        let (evaluator, members): (_, Vec<&[usize]>) = (self.evaluator(), groups.iter().collect());
        let (noise, residual) = (evaluator.noise(data)?, self.prior().mean.residual(data));
        let (precision, restores_prior) = (self.precision(), self.restores_prior());
        let (mut weights, leverage_form) = (self.statistics.projected.clone(), self.build_leverage_form(&noise));
        precision.solve(weights.as_mut());
        let fit_groups = |partition: std::ops::Range<usize>| {
            let (mut fits, mut scratch) = (Vec::new(), Scratch::new(partition.len(), self.size()));
            for groups in blocks_of(partition).map(|block| &members[block]) {
                self.run().check()?;
                let x = gather_rows(data.x(), &groups.iter().map(|group| group[0]).collect::<Vec<_>>());
                let (mut features, mut leverage) = (scratch.block(groups.len()), vec![0.0; groups.len()]);
                let residual_variance = evaluator.features(x.as_ref(), features.as_mut());
                let fitted = matmul(features.as_ref(), weights.as_ref(), Par::Seq);
                if let Some(form) = &leverage_form {
                    form.evaluate_quadratic_form(x.as_ref(), &mut leverage);
                } else {
                    precision.whiten_rows(features.as_mut(), Par::Seq);
                    add_row_dots(&mut leverage, features.as_ref(), features.as_ref(), 1.0);
                }
                fits.extend(groups.iter().enumerate().map(|(i, group)| {
                    let row_variances: Vec<f64> = group
                        .iter()
                        .map(|&row| noise[row] + self.approximation.alpha() * residual_variance[i])
                        .collect();
                    let total: f64 = row_variances.iter().map(|variance| variance.recip()).sum();
                    let weight = |t| {
                        group
                            .iter()
                            .zip(&row_variances)
                            .map(|(&row, variance)| (residual[(row, t)] - fitted[(i, t)]) / variance)
                            .sum()
                    };
                    let (weights, unexplained) = (
                        (0..data.targets()).map(weight).collect(),
                        if restores_prior { residual_variance[i] } else { 0.0 },
                    );
                    GroupFit {
                        precision: total * (1.0 - total * leverage[i]).max(f64::EPSILON),
                        weights,
                        row_variances,
                        unexplained,
                    }
                }));
            }
            Ok(fits)
        };
        let fits =
            map_reduce_rows(members.len(), evaluator.operations(data), fit_groups, |fits, more| fits.extend(more))?;
        leave_groups_out(self.prior(), data, &groups, fits)
    }
}
