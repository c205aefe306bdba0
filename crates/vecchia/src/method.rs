use sparsegp_core::Result;
use sparsegp_core::faer::Mat;
use sparsegp_core::learn::{Evaluation, Objective};
use sparsegp_kernel::AnyKernel;
use sparsegp_lowrank::{Approximation, BasisConfig, LowRankTrainer, Placement, Points, Select, WithPoints};
use sparsegp_model::training::Training;
use sparsegp_model::{Cost, Estimator, Prior, Settings};

use crate::config::{Conditioning, WithNeighbors};
use crate::gp::{ModelConfig, VecchiaGp, plan_evidence};
use crate::learning::{VecchiaTrainer, count_conditionals, learns_mean};
use sparsegp_model::conditionals::count_operations;
use sparsegp_model::conditionals::{VecchiaEvidence, count_gradient_operations};

/// The inducing points of VIF if their number is not given.
const DEFAULT_POINTS: usize = 256;
/// The fewest neighbors with which Vecchia finds the start of VIF.
const MIN_START_NEIGHBORS: usize = 10;

fn estimate_cost(
    conditioning: &Conditioning,
    kernel: &AnyKernel,
    (rows, inputs): (usize, usize),
    features: usize,
) -> Cost {
    let (neighbors, query_neighbors) =
        (conditioning.neighbors.min(rows), conditioning.count_prediction_neighbors().min(rows));
    let (evaluated, operations) = plan_evidence(conditioning, kernel, (rows, inputs), features);
    let learnt = if features > 0 { rows } else { count_conditionals(conditioning, kernel, inputs).min(rows) };
    Cost {
        // Ordering and indexing take about 1e5 operations for each row.
        operations: evaluated as f64 * operations + 1e5 * rows as f64,
        gradient_operations: learnt as f64 * count_gradient_operations(kernel, inputs, neighbors, features),
        query_operations: count_operations(kernel, inputs, query_neighbors, features),
        bytes: VecchiaEvidence::count_bytes(evaluated, neighbors, features)
            + 48.0 * (rows * (inputs + 3)) as f64
            + 256.0 * (query_neighbors as f64).powi(2),
    }
}

/// The hyperparameters that Vecchia learns, or the given ones if the fit does not learn.
fn learn_prior(conditioning: Conditioning, training: &mut Training<'_>) -> Result<Prior> {
    conditioning.check(training.data.rows())?;
    Ok(if training.learns_prior() {
        training.learn(&VecchiaTrainer(conditioning))?.prior
    } else {
        training.prior.clone()
    })
}

fn condition(
    conditioning: Conditioning,
    (prior, inducing_points): (Prior, Option<Mat<f64>>),
    training: &Training<'_>,
) -> Result<VecchiaGp> {
    let (config, report) =
        (ModelConfig { conditioning, inducing_points, seed: training.run().seed }, training.finish(&prior));
    VecchiaGp::condition(config, prior, training.data.to_owned(), learns_mean(training), report, training.run())
}

fn differentiate(
    conditioning: Conditioning,
    (prior, inducing_points): (Prior, Option<Mat<f64>>),
    training: &Training<'_>,
) -> Result<Evaluation> {
    conditioning
        .build_evidence(prior, training.data, inducing_points, training.run())?
        .differentiate(training.data, training.run())
}

/// Vecchia's (1988) approximation: each row is conditioned on its m nearest earlier rows, and each query on its nearest
/// rows, in about m³/3 operations.
///
/// It suits data whose structure is finer than a few thousand inducing points can show: long series, maps, and rough
/// functions. A step of learning evaluates a sample of the rows, so its cost does not grow with n.
#[derive(Clone, Debug, Default)]
pub struct Vecchia {
    settings: Settings,
    conditioning: Conditioning,
}

impl From<Settings> for Vecchia {
    fn from(settings: Settings) -> Self {
        Self { settings, conditioning: Conditioning::default() }
    }
}

impl Vecchia {
    /// The method with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Roughly what it takes on `rows` rows of `inputs` inputs.
    pub fn cost(&self, rows: usize, inputs: usize) -> Cost {
        estimate_cost(&self.conditioning, &self.settings.prior.kernel, (rows, inputs), 0)
    }
}

impl WithNeighbors for Vecchia {
    fn conditioning_mut(&mut self) -> &mut Conditioning {
        &mut self.conditioning
    }
}

impl Estimator for Vecchia {
    type Fitted = VecchiaGp;

    sparsegp_model::settings_accessors!();

    fn train(&self, training: &mut Training<'_>) -> Result<VecchiaGp> {
        condition(self.conditioning, (learn_prior(self.conditioning, training)?, None), training)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        differentiate(self.conditioning, (learn_prior(self.conditioning, training)?, None), training)
    }
}

/// Inducing points, with Vecchia's approximation of what they leave (Gyger, Furrer and Sigrist 2025).
///
/// With k neighbors a row takes about k²m + 2m² operations, and every row's features are held. Learning starts from
/// Vecchia's result. By default there are 256 points from k-means, and learning does not move them.
#[derive(Clone, Debug)]
pub struct Vif {
    settings: Settings,
    conditioning: Conditioning,
    points: Points,
}

impl From<Settings> for Vif {
    fn from(settings: Settings) -> Self {
        Self { settings, conditioning: Conditioning::default(), points: Points::new(Select::KMeans, Placement::Keep) }
    }
}

impl Vif {
    /// The method with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    fn count_points(&self) -> Result<usize> {
        self.points
            .given
            .as_ref()
            .map_or_else(|| Ok(self.points.size.given()?.unwrap_or(DEFAULT_POINTS)), |given| Ok(given.nrows()))
    }

    /// Roughly what it takes on `rows` rows of `inputs` inputs, apart from choosing the points.
    pub fn cost(&self, rows: usize, inputs: usize) -> Cost {
        estimate_cost(
            &self.conditioning,
            &self.settings.prior.kernel,
            (rows, inputs),
            self.count_points().unwrap_or(1).min(rows),
        )
    }

    fn learn(&self, training: &mut Training<'_>) -> Result<(Prior, Option<Mat<f64>>)> {
        if self.points.placement != Placement::Keep {
            return Err(sparsegp_core::Error::setting(
                "z",
                format!("must be keep for vif, got {}", self.points.placement),
            ));
        }
        let (m, neighbors) = (self.count_points()?, self.conditioning.neighbors.max(MIN_START_NEIGHBORS));
        let start = learn_prior(Conditioning { neighbors, ..self.conditioning }, training)?;
        let low_rank = LowRankTrainer { approximation: Approximation::Fitc, basis: BasisConfig::Points(&self.points) };
        let points = low_rank.model(training, start.clone(), m)?.points();
        if !training.learns_prior() || training.evaluations_left() == 0 {
            return Ok((start, points));
        }
        let evidence = self.conditioning.build_evidence(start, training.data, points, training.run())?;
        let evidence = VecchiaTrainer(self.conditioning).resume(training, evidence)?;
        Ok((evidence.prior.clone(), evidence.inducing_points().map(|points| points.to_owned())))
    }
}

impl WithNeighbors for Vif {
    fn conditioning_mut(&mut self) -> &mut Conditioning {
        &mut self.conditioning
    }
}

impl WithPoints for Vif {
    fn points_mut(&mut self) -> &mut Points {
        &mut self.points
    }
}

impl Estimator for Vif {
    type Fitted = VecchiaGp;

    sparsegp_model::settings_accessors!();

    fn train(&self, training: &mut Training<'_>) -> Result<VecchiaGp> {
        condition(self.conditioning, self.learn(training)?, training)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        differentiate(self.conditioning, self.learn(training)?, training)
    }
}
