//! What low-rank methods share under other likelihoods, where each row acts as a Gaussian site exp(νf − ½τf²).

use sparsegp_core::blocks::{blocks_of, map_reduce_rows};
use sparsegp_core::faer::{Accum, MatRef, Par};
use sparsegp_core::linalg::{add_upper_product, gemm, scale_rows};
use sparsegp_core::{Data, Error, Result, check_queries, faer};
use sparsegp_model::training::Training;
use sparsegp_model::{Prior, Report};

use crate::engine::{BlockEvaluator, Scratch, SufficientStatistics};
use crate::{Approximation, LowRank, LowRankGp, LowRankTrainer};

impl BlockEvaluator<'_> {
    /// Aᵀ diag(τ) A and Aᵀν in 2nm² operations, for `precisions` τ ≥ 0 and a column of `shifts` ν per latent function.
    pub fn site_statistics(
        &self,
        data: Data<'_>,
        precisions: &[f64],
        shifts: MatRef<'_, f64>,
    ) -> Result<SufficientStatistics> {
        let m = self.basis.size();
        let sum_partition = |rows: std::ops::Range<usize>| {
            let (mut statistics, mut scratch) =
                (SufficientStatistics::zeros(m, shifts.ncols()), Scratch::new(rows.len(), m));
            for rows in blocks_of(rows) {
                self.run.check()?;
                let (mut features, shifts) = (scratch.block(rows.len()), shifts.get(rows.clone(), ..));
                self.features(data.x().get(rows.clone(), ..), features.as_mut());
                gemm(statistics.projected.as_mut(), Accum::Add, features.as_ref().transpose(), shifts, 1.0, Par::Seq);
                scale_rows(features.as_mut(), &precisions[rows].iter().map(|tau| tau.sqrt()).collect::<Vec<_>>());
                add_upper_product(
                    statistics.gram.view_mut(),
                    features.as_ref().transpose(),
                    features.as_ref(),
                    1.0,
                    Par::Seq,
                );
            }
            Ok(statistics)
        };
        map_reduce_rows(data.rows(), self.operations(data), sum_partition, |statistics, other| {
            statistics.scale_and_add(1.0, &other, 1.0)
        })
    }

    /// The likelihood's pseudo-targets, and its curvature at each.
    pub(crate) fn compute_pseudo_sites(&self, data: Data<'_>) -> Result<(faer::Mat<f64>, Vec<f64>)> {
        let (pseudo_targets, noise) = (self.prior.pseudo_targets(data), self.prior.likelihood_noise(data)?);
        let curvature = |(i, f): (usize, faer::RowRef<'_, f64>)| {
            let (f, mut unused): (Vec<f64>, _) =
                (f.iter().map(|f| f + data.get_log_exposure(i)).collect(), vec![0.0; f.ncols()]);
            let at = self.prior.likelihood.expectation(data.y()[(i, 0)], &f, 0.0, noise[i], &mut unused);
            (-2.0 * at.d_variance / f.len() as f64).max(0.0)
        };
        let precisions = pseudo_targets.row_iter().enumerate().map(curvature).collect();
        Ok((pseudo_targets, precisions))
    }

    /// The statistics of sites at the likelihood's pseudo-targets, with its curvature there: an initial posterior.
    pub fn pseudo_target_statistics(&self, data: Data<'_>) -> Result<SufficientStatistics> {
        let (pseudo_targets, precisions) = self.compute_pseudo_sites(data)?;
        let mut shifts = &pseudo_targets - self.prior.mean.at(data.x(), pseudo_targets.ncols());
        scale_rows(shifts.as_mut(), &precisions);
        self.site_statistics(data, &precisions, shifts.as_ref())
    }
}

impl LowRankGp {
    /// The model with `more` rows under a likelihood that is not Gaussian. It gains inducing points as in
    /// [`LowRankGp::update`].
    ///
    /// `add_sites` gets the model on those points, the statistics of the old rows' sites, and a report that counts the
    /// new rows. It returns the statistics of all rows, and completes the report.
    pub fn update_sites(
        &self,
        more: Data<'_>,
        add_sites: impl FnOnce(&LowRank, &SufficientStatistics, &mut Report) -> Result<SufficientStatistics>,
    ) -> Result<Self> {
        more.communicator().require_single_rank("adding rows under this likelihood")?;
        check_queries("inputs", more.x(), self.inputs())?;
        self.prior().check_observations(more)?;
        let (basis, old_statistics) =
            self.extend_basis(more)?.unwrap_or_else(|| (self.basis().clone(), (*self.statistics).clone()));
        let points = basis.points().ok_or_else(|| {
            let likelihood = &self.prior().likelihood;
            Error::Unsupported(format!("rff cannot add rows under the {likelihood} likelihood; use svgp or nystrom"))
        })?;
        let mut report = self.report().clone();
        report.rows += more.rows();
        let model = LowRank::on_points(self.prior().clone(), Approximation::Vfe, points)?;
        let statistics = add_sites(&model, &old_statistics, &mut report)?;
        let (approximation, restores_prior) = (self.approximation(), self.restores_prior());
        Self::from_statistics(model.prior, approximation, basis, statistics, restores_prior, report, self.run())
    }
}

impl LowRankTrainer<'_> {
    /// [`LowRankTrainer::start`] for any likelihood, by regression on its pseudo-targets.
    pub fn start_on_pseudo_targets(&self, training: &mut Training<'_>) -> Result<LowRank> {
        let given = training.prior.clone();
        let mut model = training.on_pseudo_targets(&given, |regression| self.start(regression))?;
        model.prior = given.adopting(&model.prior);
        Ok(model)
    }

    /// [`LowRankTrainer::model`] for any likelihood.
    pub fn model_on_pseudo_targets(&self, training: &mut Training<'_>, prior: &Prior, m: usize) -> Result<LowRank> {
        let mut model =
            training.on_pseudo_targets(prior, |regression| self.model(regression, regression.prior.clone(), m))?;
        model.prior = prior.clone();
        Ok(model)
    }
}
