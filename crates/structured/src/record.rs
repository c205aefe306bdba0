//! A structured GP as model files store it.

use serde::{Deserialize, Serialize};
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Result, Run};
use sparsegp_model::Size;
use sparsegp_model::record::{PriorRecord, ReportRecord, open_rows};

use crate::config::{Kind, SolverConfig};
use crate::covariance::SolveAccuracy;
use crate::{Iteration, StructuredGp};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum RankRecord {
    Auto,
    Fixed(usize),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum KindRecord {
    Cg(RankRecord),
    Kronecker,
    Toeplitz,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct IterationRecord {
    tolerance: Option<f64>,
    max_steps: Option<usize>,
    probes: Option<usize>,
    exact_gaps: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigRecord {
    kind: KindRecord,
    iteration: IterationRecord,
    seed: u64,
}

impl From<SolverConfig> for ConfigRecord {
    fn from(SolverConfig { kind, iteration, seed }: SolverConfig) -> Self {
        let kind = match kind {
            Kind::Cg(Size::Auto) => KindRecord::Cg(RankRecord::Auto),
            Kind::Cg(Size::Fixed(rank)) => KindRecord::Cg(RankRecord::Fixed(rank)),
            Kind::Kronecker => KindRecord::Kronecker,
            Kind::Toeplitz => KindRecord::Toeplitz,
        };
        let Iteration { tolerance, max_steps, probes, exact_gaps } = iteration;
        Self { kind, iteration: IterationRecord { tolerance, max_steps, probes, exact_gaps }, seed }
    }
}

impl From<ConfigRecord> for SolverConfig {
    fn from(ConfigRecord { kind, iteration, seed }: ConfigRecord) -> Self {
        let kind = match kind {
            KindRecord::Cg(RankRecord::Auto) => Kind::Cg(Size::Auto),
            KindRecord::Cg(RankRecord::Fixed(rank)) => Kind::Cg(Size::Fixed(rank)),
            KindRecord::Kronecker => Kind::Kronecker,
            KindRecord::Toeplitz => Kind::Toeplitz,
        };
        let IterationRecord { tolerance, max_steps, probes, exact_gaps } = iteration;
        Self { kind, iteration: Iteration { tolerance, max_steps, probes, exact_gaps }, seed }
    }
}

/// A [`StructuredGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StructuredRecord {
    #[serde(rename = "recipe")]
    config: ConfigRecord,
    prior: PriorRecord,
    report: ReportRecord,
    x: MatrixRecord,
    y: MatrixRecord,
    known_noise: Option<Vec<f64>>,
    /// A row for each row of `x`; on a grid, for each cell in the order of its layout.
    weights: MatrixRecord,
}

impl StructuredRecord {
    /// Copies the model's rows, weights and hyperparameters.
    pub fn new(gp: &StructuredGp) -> Result<Self> {
        Ok(Self {
            config: gp.config.into(),
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            x: MatrixRecord::new(gp.data().x()),
            y: MatrixRecord::new(gp.data().y()),
            known_noise: gp.data().noise().map(<[f64]>::to_vec),
            weights: MatrixRecord::new(gp.predictor.weights()),
        })
    }

    /// Checks the record, and factorises a grid again. It repeats no solve.
    pub fn open(self, run: &Run) -> Result<StructuredGp> {
        run.check()?;
        let (rows, weights) =
            (open_rows(&self.x, &self.y, self.known_noise.as_deref())?, self.weights.open("weights")?);
        let (config, data) = (SolverConfig::from(self.config), rows.view());
        let prior = self.prior.open(data.inputs(), data.targets())?;
        let covariance = config.build_operator(
            &config.find_structure(&prior, data)?,
            &prior,
            data,
            SolveAccuracy::Prediction,
            run,
        )?;
        ensure_intact(weights.shape() == (covariance.points().nrows(), data.targets()), "weights")?;
        StructuredGp::new(config, covariance, rows, weights, self.report.into())
    }
}
