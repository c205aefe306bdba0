use std::sync::Arc;

use sparsegp_core::linalg::Cholesky;
use sparsegp_core::{Data, OwnedData, Result, Run};
use sparsegp_model::predictor::{BasisPredictor, PosteriorCovariance};
use sparsegp_model::{
    Basis, DenseEvidence, DenseSolution, EvidenceTerms, GroupFit, HeldOut, InputGroups, Posterior, Prior, Report,
    fitted_model, leave_groups_out,
};

/// A fitted exact GP. It predicts and samples through [`Posterior`].
///
/// With serde it is saved as its rows and hyperparameters, and factorised again on loading.
#[derive(Clone, Debug)]
pub struct ExactGp {
    posterior: Posterior,
    predictor: Arc<BasisPredictor>,
    data: Arc<OwnedData>,
    /// The number of rows before each update, so that loading can repeat the same arithmetic.
    pub(crate) earlier_sizes: Vec<usize>,
    terms: EvidenceTerms,
}

fitted_model!(ExactGp, crate::ExactRecord);

/// The factor for all of `data`, from `factor` for its leading rows; `None` if it needs more jitter.
pub(crate) fn extend(factor: &Cholesky, prior: &Prior, data: Data<'_>, run: &Run) -> Result<Option<Cholesky>> {
    DenseEvidence::check_fits(data.rows())?;
    let (old, new) = (data.block(0..factor.size()), data.block(factor.size()..data.rows()));
    let mut own = prior.kernel.matrix(&new.x(), &new.x())?;
    prior.row_noise(new).iter().enumerate().for_each(|(i, noise)| own[(i, i)] += noise);
    factor.extended(prior.kernel.matrix(&new.x(), &old.x())?, own.as_ref(), run)
}

impl ExactGp {
    pub(crate) fn new(
        solution: DenseSolution,
        prior: Prior,
        data: OwnedData,
        earlier_sizes: Vec<usize>,
        mut report: Report,
    ) -> Result<Self> {
        let DenseSolution { factor, weights, terms } = solution;
        (report.objective, report.jitter, report.rows) = (terms.total(), factor.jitter(), factor.size());
        let covariance = PosteriorCovariance::Rows { noise: prior.row_noise(data.view()) };
        let basis = Basis::Points { points: data.view().x().to_owned(), factor };
        let predictor = Arc::new(BasisPredictor::new(prior, basis, weights, covariance)?);
        let posterior = Posterior::new(predictor.clone(), report)?;
        Ok(Self { posterior, predictor, data: Arc::new(data), earlier_sizes, terms })
    }

    fn factor(&self) -> &Cholesky {
        self.predictor.basis().factor().expect("the exact GP's basis is its rows")
    }

    /// The log marginal likelihood, term by term.
    pub fn evidence(&self) -> EvidenceTerms {
        self.terms
    }

    /// The rows that the model is conditioned on.
    pub fn data(&self) -> Data<'_> {
        self.data.view()
    }

    /// The model with k more rows and the same hyperparameters and mean, in k n² operations.
    pub fn update(&self, more: Data<'_>) -> Result<Self> {
        self.check_columns(more)?;
        let (prior, data) = (self.prior().clone(), self.data().followed_by(more));
        let (solution, earlier_sizes) = match extend(self.factor(), &prior, data.view(), self.run())? {
            Some(factor) => (
                DenseSolution::from_factor(factor, &prior, data.view())?,
                [&self.earlier_sizes[..], &[self.size()]].concat(),
            ),
            None => (DenseSolution::new(&prior, data.view(), self.run())?, Vec::new()),
        };
        Self::new(solution, prior, data, earlier_sizes, self.report().clone())
    }

    /// Predicts each row of [`ExactGp::data`] from those with other inputs, in closed form: n³/3 operations and
    /// a second buffer.
    pub fn leave_one_out(&self) -> Result<HeldOut> {
        self.run().check()?;
        let (data, inverse) = (self.data(), self.factor().inverse_upper());
        let (groups, noise) = (InputGroups::new(data.x()), self.prior().row_noise(data));
        let mut group_of = vec![0; data.rows()];
        for (index, group) in groups.iter().enumerate() {
            group.iter().for_each(|&row| group_of[row] = index);
        }
        // C⁻¹ = U⁻¹U⁻ᵀ, so a group's block sums to the squared length of its rows of U⁻¹ added together.
        let (mut precisions, mut sums) = (vec![0.0; groups.iter().len()], vec![0.0; groups.iter().len()]);
        for (j, column) in inverse.view().col_iter().enumerate() {
            group_of[..=j].iter().zip(column.iter()).for_each(|(&group, value)| sums[group] += value);
            precisions.iter_mut().zip(&mut sums).for_each(|(precision, sum)| *precision += std::mem::take(sum).powi(2));
        }
        let fit = |(group, precision): (&[usize], f64)| GroupFit {
            precision,
            weights: self
                .predictor
                .weights()
                .col_iter()
                .map(|weights| group.iter().map(|&row| weights[row]).sum())
                .collect(),
            row_variances: group.iter().map(|&row| noise[row] + self.factor().added()).collect(),
            unexplained: 0.0,
        };
        leave_groups_out(self.prior(), data, &groups, groups.iter().zip(precisions).map(fit))
    }
}
