//! The settings that both methods share.

use std::sync::Arc;

use rand::seq::SliceRandom;
use sparsegp_core::faer::Mat;
use sparsegp_core::{Data, Error, OwnedData, Result, Run, choices};
use sparsegp_kernel::neighbors::NeighborSearch;
use sparsegp_model::Prior;
use sparsegp_model::conditionals::{Conditionals, InducingPoints, VecchiaEvidence};

use crate::features::differentiate_features;

/// The most neighbors of one point. Conditioning it then takes about a second.
pub const MAX_NEIGHBORS: usize = 4096;
/// By default a query has this many times the neighbors of a training row, and at most [`MAX_EXTRA_NEIGHBORS`] more.
const PREDICTION_FACTOR: usize = 4;
const MAX_EXTRA_NEIGHBORS: usize = 256;

choices! {
    /// The order in which each row is conditioned on earlier ones.
    RowOrdering as "ordering" {
        /// Each row is the one farthest from all before it, so that early rows tell of long scales.
        Maxmin = "maxmin",
        /// At random.
        Random = "random",
        /// The order of the data.
        Input = "input",
    }
}

impl RowOrdering {
    /// A copy of the rows in this order, under a resolved prior.
    fn apply(self, prior: &Prior, data: Data<'_>, run: &Run) -> Result<OwnedData> {
        let mut order: Vec<usize> = (0..data.rows()).collect();
        match self {
            Self::Maxmin => order = NeighborSearch::order_maxmin(&prior.kernel, prior.input_std(), data.x(), run)?,
            Self::Random => order.shuffle(&mut run.random("ordering")),
            Self::Input => {}
        }
        Ok(data.gather(&order))
    }
}

/// Which rows each row and each query is conditioned on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Conditioning {
    /// The earlier rows that a training row is conditioned on. Default 30.
    pub neighbors: usize,
    /// The rows that a query is conditioned on. Default: four times `neighbors`, and at most 256 more.
    pub prediction_neighbors: Option<usize>,
    /// The order of the training rows. Default maxmin.
    pub ordering: RowOrdering,
    /// About how many conditionals a step of learning evaluates. Default 16,384, and down to 2,048 with many neighbors.
    pub conditionals: Option<usize>,
}

impl Default for Conditioning {
    fn default() -> Self {
        Self { neighbors: 30, prediction_neighbors: None, ordering: RowOrdering::Maxmin, conditionals: None }
    }
}

impl Conditioning {
    /// [`Conditioning::prediction_neighbors`], or its default.
    pub fn count_prediction_neighbors(&self) -> usize {
        let by_default =
            || (PREDICTION_FACTOR * self.neighbors).min(self.neighbors + MAX_EXTRA_NEIGHBORS).min(MAX_NEIGHBORS);
        self.prediction_neighbors.unwrap_or_else(by_default)
    }

    /// The evidence of all rows, for a prior from [`Prior::resolve`]; VIF's if there are `inducing_points`.
    pub fn build_evidence(
        &self,
        prior: Prior,
        data: Data<'_>,
        inducing_points: Option<Mat<f64>>,
        run: &Run,
    ) -> Result<VecchiaEvidence> {
        self.sample_evidence(prior, (data, usize::MAX), inducing_points, run)
    }

    /// The same on a sample of about `count` conditionals.
    pub(crate) fn sample_evidence(
        &self,
        prior: Prior,
        (data, count): (Data<'_>, usize),
        inducing_points: Option<Mat<f64>>,
        run: &Run,
    ) -> Result<VecchiaEvidence> {
        prior.check_resolved(data)?;
        prior.likelihood.require_gaussian("the Vecchia evidence")?;
        data.communicator().require_single_rank("the Vecchia evidence")?;
        self.check(data.rows())?;
        let rows = (
            Arc::new(self.ordering.apply(&prior, data, run)?),
            Arc::new(Conditionals::sample(data.rows(), count, run)),
        );
        let inducing = inducing_points.map(|points| InducingPoints { points, vjp: differentiate_features });
        VecchiaEvidence::new(prior, rows, self.neighbors, inducing, run)
    }

    /// Checks the counts for data of `row_count` rows, above which they have no effect.
    pub(crate) fn check(&self, row_count: usize) -> Result<()> {
        let counts = [("neighbors", Some(self.neighbors)), ("prediction_neighbors", self.prediction_neighbors)];
        if let Some((name, Some(count))) =
            counts.into_iter().find(|(_, it)| it.is_some_and(|it| it.min(row_count) > MAX_NEIGHBORS))
        {
            return Err(Error::setting(name, format!("must be at most {MAX_NEIGHBORS}, got {count}")));
        }
        if row_count > sparsegp_core::neighbors::MAX_POINTS {
            return Err(Error::setting("rows", format!("must be fewer than 2³², got {row_count}")));
        }
        (self.conditionals != Some(0)).ok_or_else(|| Error::setting("conditionals", "must be at least 1, got 0"))
    }
}

/// The settings of any method that conditions on neighbors.
pub trait WithNeighbors: Sized {
    /// The settings, to be changed.
    fn conditioning_mut(&mut self) -> &mut Conditioning;

    /// Sets [`Conditioning::neighbors`].
    fn neighbors(mut self, count: usize) -> Self {
        self.conditioning_mut().neighbors = count;
        self
    }

    /// Sets [`Conditioning::prediction_neighbors`].
    fn prediction_neighbors(mut self, count: usize) -> Self {
        self.conditioning_mut().prediction_neighbors = Some(count);
        self
    }

    /// Sets [`Conditioning::ordering`].
    fn ordering(mut self, ordering: RowOrdering) -> Self {
        self.conditioning_mut().ordering = ordering;
        self
    }

    /// Sets [`Conditioning::conditionals`].
    fn conditionals(mut self, count: usize) -> Self {
        self.conditioning_mut().conditionals = Some(count);
        self
    }
}
