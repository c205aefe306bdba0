//! Choosing inducing points. Each way works on a random pool of distinct rows, so repeated rows cannot break
//! it and its memory does not grow with n.

mod kmeans;
mod pivoted;
mod pool;

use sparsegp_core::blocks::in_pool;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::{Data, Random, Result, Run, choices, gather_rows};
use sparsegp_model::{Prior, Report, Size};

use self::pivoted::Pivoting;
use self::pool::draw_distinct;
use crate::{Approximation, LowRank, LowRankGp};

choices! {
    /// A way to choose inducing points or landmarks.
    Select as "select" {
        /// Distinct rows at random.
        Uniform = "uniform",
        /// The centres of k-means on inputs divided by their lengthscales.
        KMeans = "kmeans",
        /// The row with the most unexplained prior variance, again and again (Burt et al. 2020). Ordered.
        Greedy = "greedy",
        /// Randomly pivoted Cholesky: rows drawn in proportion to that variance (Chen et al. 2022). Ordered.
        RpCholesky = "rpcholesky",
        /// Rows drawn in proportion to their estimated ridge leverage scores (Alaoui and Mahoney 2015).
        Leverage = "leverage",
    }
}

impl Select {
    /// The most rows that are candidates. Pivoting keeps a pool x m factor: 64 MB, or 8m² numbers if more.
    fn pool_size(self, m: usize) -> usize {
        match self {
            Self::Uniform => m,
            Self::KMeans => m.saturating_mul(32).max(2048),
            _ => m.saturating_mul(8).max(((1 << 23) / m).min(m.saturating_mul(128)).max(4096)),
        }
    }

    /// About the operations that [`Select::choose`] takes.
    pub fn operations(self, data: Data<'_>, m: usize) -> f64 {
        let m = m.clamp(1, data.total_rows());
        let entries = self.pool_size(m).min(data.total_rows()) as f64 * m as f64;
        match self {
            Self::Uniform => 0.0,
            Self::KMeans => entries * kmeans::PASSES as f64 * (20.0 + 3.0 * data.inputs() as f64),
            Self::Greedy | Self::RpCholesky => entries * 2.0 * m as f64,
            Self::Leverage => entries * 6.0 * m as f64,
        }
    }

    /// About the most memory that [`Select::choose`] holds.
    pub fn bytes(self, (n, d): (usize, usize), m: usize) -> f64 {
        let m = m.clamp(1, n.max(1));
        let columns = if matches!(self, Self::Uniform | Self::KMeans) { 3 * d } else { m + d };
        8.0 * self.pool_size(m).min(n) as f64 * columns as f64
    }

    /// At most m points for a resolved prior: fewer if the data have fewer distinct rows or, with pivoting, if
    /// fewer explain the kernel to rounding. The same seed gives the same points.
    pub fn choose(self, prior: &Prior, data: Data<'_>, m: usize, run: &Run) -> Result<Mat<f64>> {
        Size::Fixed(m).given()?;
        prior.check_resolved(data)?;
        let m = m.min(data.total_rows());
        LowRank::check_fits(m)?;
        let mut random = run.random("inducing points");
        let pool = data.all_gather_rows(&pool::sample_distinct_indices(data, self.pool_size(m), &mut random));
        let chosen = data.communicator().run_on_root(|| {
            let sizes = (m, data.total_rows());
            let points = in_pool(self.operations(data, m), || {
                self.choose_from_pool(prior, pool.view(), sizes, &mut random, run)
            })?;
            Ok(points.row_iter().flat_map(|point| point.iter().copied()).collect())
        })?;
        Ok(MatRef::from_row_major_slice(&chosen, chosen.len() / data.inputs(), data.inputs()).to_owned())
    }

    /// At most m points from a pool that stands for n rows.
    fn choose_from_pool(
        self,
        prior: &Prior,
        pool: Data<'_>,
        (m, n): (usize, usize),
        random: &mut Random,
        run: &Run,
    ) -> Result<Mat<f64>> {
        let x = pool.x();
        let rows = match self {
            Self::Greedy => pivoted::pivots(&prior.kernel, x, m, Pivoting::Greedy, random, run)?,
            Self::RpCholesky => pivoted::pivots(&prior.kernel, x, m, Pivoting::Random, random, run)?,
            _ if x.nrows() <= m => return Ok(x.to_owned()),
            Self::KMeans => return kmeans::centres(x, &prior.input_distances(), m, random, run),
            _ => by_leverage(prior, pool, (m, n), random, run)?,
        };
        Ok(gather_rows(x, &rows))
    }
}

/// A row's ridge leverage score is its posterior variance over the noise. A pilot model on the pool estimates
/// that, with the noise lowered so that the pool stands for all n rows.
fn by_leverage(
    prior: &Prior,
    pool: Data<'_>,
    (m, n): (usize, usize),
    random: &mut Random,
    run: &Run,
) -> Result<Vec<usize>> {
    let pivots = pivoted::pivots(&prior.kernel, pool.x(), m, Pivoting::Random, random, run)?;
    let mut pilot = LowRank::on_points(prior.clone(), Approximation::Fitc, gather_rows(pool.x(), &pivots).as_ref())?;
    pilot.prior.noise.set(prior.noise.value() * pool.rows() as f64 / n as f64);
    let basis = pilot.basis(run)?;
    let statistics = pilot.evaluator(&basis, run).compute_statistics(pool, false)?;
    let model =
        LowRankGp::from_statistics(pilot.prior, pilot.approximation, basis, statistics, true, Report::default(), run)?;
    let variances = model.with_run(&run.without_progress()).predict(&pool.x())?.variance;
    let drawn = draw_distinct(&variances, m, random);
    Ok(if drawn.is_empty() { pivots } else { drawn })
}
