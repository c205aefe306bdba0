//! A low-rank GP as model files store it, and a feature map likewise.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Error, Result, Run};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::{DensityTerm, FourierFeaturesRecord};
use sparsegp_model::record::{PriorRecord, ReportRecord};
use sparsegp_model::sine::SineFeatures;
use sparsegp_model::{Basis, Prior};

use crate::engine::SufficientStatistics;
use crate::sine::SineRecord;
use crate::{Approximation, FeatureMap, LowRankGp};

#[derive(Serialize, Deserialize)]
enum BasisRecord {
    #[serde(rename = "points")]
    Points(MatrixRecord),
    #[serde(rename = "waves")]
    Fourier(FourierFeaturesRecord),
    #[serde(rename = "sines")]
    Sine(SineRecord),
}

impl BasisRecord {
    fn new(basis: &Basis) -> Self {
        match basis {
            Basis::Points { points, .. } => Self::Points(MatrixRecord::new(points.as_ref())),
            Basis::Fourier(features) => Self::Fourier(features.record()),
            Basis::Sine(features) => Self::Sine(SineRecord::new(features.basis())),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FeatureMapRecord {
    kernel: AnyKernel,
    basis: BasisRecord,
}

impl FeatureMapRecord {
    fn open(self) -> Result<FeatureMap> {
        let (mut kernel, run) = (self.kernel, Run::default());
        let basis = match self.basis {
            BasisRecord::Points(points) => {
                let points = points.open("landmarks")?;
                kernel = Prior::new(kernel).resolve_at(points.as_ref())?.kernel;
                Basis::at_points(&kernel, points, &run)?
            }
            BasisRecord::Fourier(features) => Basis::Fourier(features.open()?),
            BasisRecord::Sine(_) => return Err(Error::Damaged("a feature map has no sine basis".into())),
        };
        Ok(FeatureMap { kernel, basis: basis.into(), run })
    }
}

impl Serialize for FeatureMap {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        FeatureMapRecord { kernel: self.kernel.clone(), basis: BasisRecord::new(&self.basis) }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FeatureMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        FeatureMapRecord::deserialize(deserializer)?.open().map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ApproximationRecord {
    Dtc,
    Fitc,
    Vfe,
    VfeTight,
    PowerEp(f64),
}

/// A [`LowRankGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LowRankRecord {
    prior: PriorRecord,
    report: ReportRecord,
    approximation: ApproximationRecord,
    restores_prior: bool,
    basis: BasisRecord,
    log_variance: f64,
    squares: f64,
    penalty: f64,
    missed: f64,
    projected: MatrixRecord,
    /// The upper triangle, column by column.
    gram: Vec<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_variational: bool,
}

impl LowRankRecord {
    /// Copies the model's basis, sufficient statistics and hyperparameters.
    pub fn new(gp: &LowRankGp) -> Result<Self> {
        let statistics = &gp.statistics;
        Ok(Self {
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            approximation: match gp.approximation() {
                Approximation::Dtc => ApproximationRecord::Dtc,
                Approximation::Fitc => ApproximationRecord::Fitc,
                Approximation::Vfe => ApproximationRecord::Vfe,
                Approximation::VfeTight => ApproximationRecord::VfeTight,
                Approximation::PowerEp(power) => ApproximationRecord::PowerEp(power),
            },
            restores_prior: gp.restores_prior(),
            basis: BasisRecord::new(gp.basis()),
            log_variance: statistics.log_variance,
            squares: statistics.residual_sum_of_squares,
            penalty: statistics.penalty,
            missed: statistics.residual_variance,
            projected: MatrixRecord::new(statistics.projected.as_ref()),
            gram: statistics.gram.list_upper(),
            is_variational: gp.is_variational,
        })
    }

    /// Checks the record and factorises the model again, in O(m³).
    pub fn open(self, run: &Run) -> Result<LowRankGp> {
        let approximation = match self.approximation {
            ApproximationRecord::Dtc => Approximation::Dtc,
            ApproximationRecord::Fitc => Approximation::Fitc,
            ApproximationRecord::Vfe => Approximation::Vfe,
            ApproximationRecord::VfeTight => Approximation::VfeTight,
            ApproximationRecord::PowerEp(power) => Approximation::PowerEp(power),
        };
        approximation.check()?;
        let projected = self.projected.open("projected targets")?;
        let (m, targets) = projected.shape();
        ensure_intact(self.gram.len() == m * (m + 1) / 2, "feature sums")?;
        let (prior, basis) = match self.basis {
            BasisRecord::Points(points) => {
                let points = points.open("inducing points")?;
                ensure_intact(points.nrows() == m, "inducing points")?;
                let prior = self.prior.open(points.ncols(), targets)?;
                let basis = Basis::at_points(&prior.kernel, points, run)?;
                (prior, basis)
            }
            BasisRecord::Fourier(features) => {
                let features = features.open()?;
                ensure_intact(features.size() == m, "Fourier features")?;
                (self.prior.open(features.inputs(), targets)?, Basis::Fourier(features))
            }
            BasisRecord::Sine(basis) => {
                let basis = basis.open(m)?;
                let prior = self.prior.open(basis.intervals.len(), targets)?;
                let terms = DensityTerm::list(&*prior.kernel, basis.intervals.len())?;
                (prior, Basis::Sine(SineFeatures::new(basis, terms)))
            }
        };
        let mut statistics = SufficientStatistics {
            projected,
            log_variance: self.log_variance,
            residual_sum_of_squares: self.squares,
            penalty: self.penalty,
            residual_variance: self.missed,
            ..SufficientStatistics::zeros(m, 0)
        };
        statistics.gram.upper_mut().zip(self.gram).for_each(|(entry, saved)| *entry = saved);
        LowRankGp::assemble(
            prior,
            approximation,
            basis,
            (statistics, self.is_variational),
            self.restores_prior,
            self.report.into(),
            run,
        )
    }
}
