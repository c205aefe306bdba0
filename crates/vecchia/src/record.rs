//! A Vecchia or VIF model as model files store it.

use serde::{Deserialize, Serialize};
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Result, Run};
use sparsegp_lowrank::engine::SufficientStatistics;
use sparsegp_model::record::{PriorRecord, ReportRecord, open_rows};

use crate::config::{Conditioning, RowOrdering};
use crate::gp::{ModelConfig, VecchiaGp};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct InducingRecord {
    points: MatrixRecord,
    projected: MatrixRecord,
    /// The upper triangle, column by column.
    gram: Vec<f64>,
}

/// A [`VecchiaGp`] as stored.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VecchiaRecord {
    prior: PriorRecord,
    report: ReportRecord,
    x: MatrixRecord,
    y: MatrixRecord,
    known_noise: Option<Vec<f64>>,
    neighbors: usize,
    /// Never left to the default, which a later release may change.
    prediction_neighbors: usize,
    /// Its name.
    ordering: RowOrdering,
    conditionals: Option<usize>,
    seed: u64,
    inducing: Option<InducingRecord>,
}

impl VecchiaRecord {
    /// Copies the model's rows, settings and hyperparameters.
    pub fn new(gp: &VecchiaGp) -> Result<Self> {
        let (data, ModelConfig { conditioning, inducing_points, seed }) = (gp.data(), &*gp.config);
        Ok(Self {
            prior: PriorRecord::new(gp.prior())?,
            report: gp.report().into(),
            x: MatrixRecord::new(data.x()),
            y: MatrixRecord::new(data.y()),
            known_noise: data.noise().map(<[f64]>::to_vec),
            neighbors: conditioning.neighbors,
            prediction_neighbors: conditioning.count_prediction_neighbors(),
            ordering: conditioning.ordering,
            conditionals: conditioning.conditionals,
            seed: *seed,
            inducing: inducing_points.as_ref().map(|points| InducingRecord {
                points: MatrixRecord::new(points.as_ref()),
                projected: MatrixRecord::new(gp.statistics.projected.as_ref()),
                gram: gp.statistics.gram.list_upper(),
            }),
        })
    }

    /// Checks the record and indexes the rows again, in O(n log n), and O(nm²) with inducing points.
    pub fn open(self, run: &Run) -> Result<VecchiaGp> {
        let rows = open_rows(&self.x, &self.y, self.known_noise.as_deref())?;
        let (data, Self { neighbors, ordering, conditionals, seed, .. }) = (rows.view(), &self);
        let conditioning = Conditioning {
            neighbors: *neighbors,
            prediction_neighbors: Some(self.prediction_neighbors),
            ordering: *ordering,
            conditionals: *conditionals,
        };
        conditioning.check(data.rows())?;
        let mut config = ModelConfig { conditioning, inducing_points: None, seed: *seed };
        let mut statistics = SufficientStatistics::zeros(0, data.targets());
        if let Some(InducingRecord { points, projected, gram }) = self.inducing {
            let (points, projected) = (points.open("inducing points")?, projected.open("projected targets")?);
            let m = points.nrows();
            let is_whole = projected.shape() == (m, data.targets()) && gram.len() == m * (m + 1) / 2;
            ensure_intact(is_whole && points.ncols() == data.inputs(), "inducing points")?;
            statistics = SufficientStatistics::zeros(m, data.targets());
            statistics.gram.upper_mut().zip(gram).for_each(|(entry, saved)| *entry = saved);
            (statistics.projected, config.inducing_points) = (projected, Some(points));
        }
        let prior = self.prior.open(data.inputs(), data.targets())?;
        ensure_intact(prior.likelihood.is_gaussian(), "likelihood")?;
        VecchiaGp::from_statistics(config, prior, rows, statistics, self.report.into(), run)
    }
}
