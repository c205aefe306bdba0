//! The prior and the report as model files store them. See [`sparsegp_core::record`] for the rules.

use serde::{Deserialize, Serialize};
use sparsegp_core::record::{MatrixRecord, MeanRecord, ParamRecord, StopRecord};
use sparsegp_core::{Data, OwnedData, Result, enum_record};
use sparsegp_kernel::AnyKernel;

use crate::likelihood::AnyLikelihood;
use crate::{Bracket, Growth, GrowthEnd, Prior, Report};

/// A [`Prior`] as stored. The kernel and the likelihood are stored as their expressions.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PriorRecord {
    kernel: AnyKernel,
    mean: MeanRecord,
    noise: ParamRecord,
    #[serde(default, skip_serializing_if = "AnyLikelihood::is_default")]
    likelihood: AnyLikelihood,
    spread: Vec<f64>,
}

impl PriorRecord {
    /// Fails for a prior with a user's mean function.
    pub fn new(prior: &Prior) -> Result<Self> {
        Ok(Self {
            kernel: prior.kernel.clone(),
            mean: MeanRecord::new(&prior.mean)?,
            noise: prior.noise.into(),
            likelihood: prior.likelihood.clone(),
            spread: prior.input_std().to_vec(),
        })
    }

    /// The number of latent functions for each target column.
    pub fn latent_count(&self) -> usize {
        self.likelihood.latents().max(1)
    }

    /// The resolved prior, if it is complete and suits this many inputs and latent functions.
    pub fn open(self, inputs: usize, targets: usize) -> Result<Prior> {
        let mut prior = Prior::new(self.kernel);
        (prior.mean, prior.noise, prior.likelihood) = (self.mean.into(), self.noise.into(), self.likelihood);
        prior.restore(self.spread, inputs, targets)
    }
}

enum_record! {
    /// A [`GrowthEnd`] as stored.
    GrowthEndRecord for GrowthEnd { Tolerance = "tolerance", AllRows = "all-rows", Budget = "budget", }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct BracketRecord {
    lower: f64,
    upper: f64,
}

/// A [`Growth`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GrowthRecord {
    end: GrowthEndRecord,
    steps: Vec<(usize, f64)>,
    bracket: BracketRecord,
}

impl From<&Growth> for GrowthRecord {
    fn from(Growth { end, steps, bracket }: &Growth) -> Self {
        let bracket = BracketRecord { lower: bracket.lower, upper: bracket.upper };
        Self { end: (*end).into(), steps: steps.clone(), bracket }
    }
}

impl From<GrowthRecord> for Growth {
    fn from(GrowthRecord { end, steps, bracket }: GrowthRecord) -> Self {
        Self { end: end.into(), steps, bracket: Bracket { lower: bracket.lower, upper: bracket.upper } }
    }
}

/// A [`Report`] as stored. It has no timings, so that equal fits give equal files.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReportRecord {
    objective: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    objective_error: Option<f64>,
    rows: usize,
    duplicates: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    outliers: Vec<usize>,
    stop: StopRecord,
    evaluations: usize,
    trace: Vec<f64>,
    jitter: f64,
    noise_at_floor: bool,
    growth: Option<GrowthRecord>,
}

impl From<&Report> for ReportRecord {
    fn from(report: &Report) -> Self {
        Self {
            objective: report.objective,
            objective_error: report.objective_error,
            rows: report.rows,
            duplicates: report.duplicates,
            outliers: report.outliers.clone(),
            stop: report.stop.into(),
            evaluations: report.evaluations,
            trace: report.trace.clone(),
            jitter: report.jitter,
            noise_at_floor: report.noise_at_floor,
            growth: report.growth.as_ref().map(GrowthRecord::from),
        }
    }
}

impl From<ReportRecord> for Report {
    fn from(record: ReportRecord) -> Self {
        Self {
            objective: record.objective,
            objective_error: record.objective_error,
            rows: record.rows,
            duplicates: record.duplicates,
            outliers: record.outliers,
            stop: record.stop.into(),
            evaluations: record.evaluations,
            trace: record.trace,
            jitter: record.jitter,
            noise_at_floor: record.noise_at_floor,
            growth: record.growth.map(Growth::from),
            select_seconds: 0.0,
            objective_seconds: 0.0,
        }
    }
}

/// The checked training rows of a record that stores them.
pub fn open_rows(x: &MatrixRecord, y: &MatrixRecord, known_noise: Option<&[f64]>) -> Result<OwnedData> {
    let (x, y) = (x.open("inputs")?, y.open("targets")?);
    let data = Data::new(&x, &y)?;
    Ok(known_noise.map_or(Ok(data), |noise| data.with_noise(noise))?.to_owned())
}
