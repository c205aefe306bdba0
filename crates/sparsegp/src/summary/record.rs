//! The summaries as JSON. Scripts read these keys, so each has a type of its own and is only ever added to.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};
use sparsegp_core::record::StopRecord;
use sparsegp_latent::DiagnosticsRecord;
use sparsegp_model::record::GrowthRecord;
use sparsegp_model::{ClassScores, Scores};

use super::{FitSummary, ScoreSummary, Warning};
use crate::TargetScores;
use crate::method::ObjectiveKind;
use crate::tabular::Column;

#[derive(Serialize)]
struct WarningRecord {
    kind: &'static str,
    message: String,
}

#[derive(Serialize)]
struct TargetRecord<'a> {
    method: &'static str,
    m: Option<usize>,
    kernel: String,
    noise: Option<f64>,
    relevance: &'a [f64],
    transform: String,
    log_inputs: Vec<&'a str>,
    options: Option<Vec<String>>,
}

#[derive(Serialize)]
struct FitRecord<'a> {
    #[serde(flatten)]
    first: TargetRecord<'a>,
    models: BTreeMap<&'a str, TargetRecord<'a>>,
    outliers: &'a [usize],
    n: usize,
    d: usize,
    likelihood: String,
    classes: Option<&'a [String]>,
    exposure: Option<&'a str>,
    sampling: Option<DiagnosticsRecord>,
    objective: Option<f64>,
    objective_error: Option<f64>,
    evaluations: usize,
    converged: bool,
    stop: StopRecord,
    seconds: f64,
    jitter: f64,
    noise_at_floor: bool,
    duplicates: usize,
    inputs: Vec<&'a str>,
    targets: Vec<&'a str>,
    growth: Option<GrowthRecord>,
    warnings: Vec<WarningRecord>,
}

fn list_names(columns: &[Column]) -> Vec<&str> {
    columns.iter().map(|column| &*column.name).collect()
}

impl Serialize for FitSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (report, schema) = (&self.report, &self.schema);
        let to_record = |warning: &Warning| WarningRecord { kind: warning.kind(), message: warning.to_string() };
        let describe_target = |index: usize| {
            let target = &self.targets[index];
            TargetRecord {
                method: target.method.name(),
                m: target.size,
                kernel: target.kernel.to_string(),
                noise: target.noise,
                relevance: &target.relevance,
                transform: target.transform.to_string(),
                log_inputs: target.log_inputs.iter().map(|&input| &*schema.inputs[input].name).collect(),
                options: self.list_arguments(index, None),
            }
        };
        let record = FitRecord {
            first: describe_target(0),
            models: list_names(&schema.targets).into_iter().zip((0..).map(describe_target)).collect(),
            outliers: &self.outlier_lines,
            n: self.row_count,
            d: schema.inputs.len(),
            likelihood: self.likelihood.to_string(),
            classes: schema.targets[0].labels.as_ref().map(|labels| labels.names()),
            exposure: schema.exposure.as_ref().map(|column| &*column.name),
            sampling: self.sampling.map(Into::into),
            objective: (self.targets[0].method.descriptor().objective != ObjectiveKind::None)
                .then_some(report.objective),
            objective_error: report.objective_error,
            evaluations: report.evaluations,
            converged: report.converged(),
            stop: report.stop.into(),
            seconds: self.seconds,
            jitter: report.jitter,
            noise_at_floor: report.noise_at_floor,
            duplicates: report.duplicates,
            inputs: list_names(&schema.inputs),
            targets: list_names(&schema.targets),
            growth: report.growth.as_ref().map(Into::into),
            warnings: self.warnings.iter().map(to_record).collect(),
        };
        record.serialize(serializer)
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum ScoresRecord {
    Numeric { rmse: f64, nlpd: f64, coverage: f64, crps: f64 },
    Classes { error: f64, nlpd: f64, calibration_error: f64 },
}

impl From<TargetScores> for ScoresRecord {
    fn from(scores: TargetScores) -> Self {
        match scores {
            TargetScores::Numeric(Scores { rmse, nlpd, coverage, crps }) => {
                Self::Numeric { rmse, nlpd, coverage, crps }
            }
            TargetScores::Classes(ClassScores { error, nlpd, calibration_error }) => {
                Self::Classes { error, nlpd, calibration_error }
            }
        }
    }
}

#[derive(Serialize)]
struct ScoreRecord<'a> {
    #[serde(flatten)]
    overall: ScoresRecord,
    n: usize,
    outside_domain: usize,
    targets: BTreeMap<&'a str, ScoresRecord>,
}

impl Serialize for ScoreSummary {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let targets = self.targets.iter().map(|(name, scores)| (name.as_str(), (*scores).into())).collect();
        ScoreRecord {
            overall: self.overall.into(),
            n: self.row_count,
            outside_domain: self.outside_domain_count,
            targets,
        }
        .serialize(serializer)
    }
}
