use sparsegp_core::learn::Evaluation;
use sparsegp_core::{Data, OwnedData, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::training::{ScreeningSet, StartComparison, Trainer, Training, with_training};
use sparsegp_model::{DenseEvidence, DenseSolution, Estimator, Hyperparameters, Prior, Report, Settings, Size};

use crate::ExactGp;

/// A random subset has missed a scale if other values predict rows from their neighbors better by this many nats each.
const MISSED_SCALE_MARGIN: f64 = 0.1;
/// The neighbors of each row, and the evaluations, where the subset is one of conditionals.
const SUBSET_NEIGHBORS: usize = 30;
const SUBSET_EVALUATIONS: usize = 200;

/// The exact GP: n³/3 operations to condition, n³ for each step of learning, and one n x n buffer.
#[derive(Clone, Debug, Default)]
pub struct Exact {
    settings: Settings,
}

impl From<Settings> for Exact {
    fn from(settings: Settings) -> Self {
        Self { settings }
    }
}

impl Exact {
    /// About the evaluations of the evidence that learning takes.
    pub const TYPICAL_EVALUATIONS: f64 = 40.0;

    /// An exact GP with this kernel.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// The most rows that can be learnt from within a budget of operations.
    pub fn estimate_max_rows(budget: f64) -> usize {
        ((budget / Self::TYPICAL_EVALUATIONS).cbrt() as usize).max(1)
    }

    /// Learns hyperparameters from at most `rows` rows, for data too large to learn from whole.
    ///
    /// They are random rows, unless those miss a short scale. Each row is then conditioned on its nearest among all.
    pub fn learn_on_subset(&self, data: Data<'_>, rows: usize) -> Result<(Prior, Report)> {
        Size::Fixed(rows).given()?;
        with_training(&self.settings, data, Hyperparameters::Learn, |training| {
            if rows >= training.data.rows() {
                return learn_and_report(training, None);
            }
            let starts = training.screen_starts(usize::MAX)?;
            let (subset, start) = (training.shuffle_rows(rows), starts.get(1).unwrap_or(&starts[0]).clone());
            let (prior, mut report) = learn_and_report(&mut training.on_rows(subset.view()), Some(start))?;
            let mut comparison = StartComparison::new(&starts[..1], usize::MAX, training);
            let better = comparison.list_better_starts(&prior, MISSED_SCALE_MARGIN, training)?;
            let Some(start) = better.into_iter().next() else { return Ok((prior, report)) };
            let screen = ScreeningSet::exact(training.shuffle_rows(usize::MAX)).sample_conditionals(
                rows,
                SUBSET_NEIGHBORS,
                training.run(),
            );
            let reached =
                training.optimize_each(vec![(&screen, start)], SUBSET_EVALUATIONS, "learning")?.pop().flatten();
            let Some(optimum) = reached else { return Ok((prior, report)) };
            (report.objective, report.stop) = (optimum.value, optimum.stop);
            Ok((optimum.prior, report))
        })
    }
}

/// Learns from the given start, or else from the best of the screened starts.
struct ExactTrainer(Option<Prior>);

impl Trainer for ExactTrainer {
    type Objective = DenseEvidence;
    const COMPARISON_EVALUATIONS: usize = 12;

    fn build_objective(&self, _training: &mut Training<'_>, prior: &Prior) -> Result<DenseEvidence> {
        Ok(DenseEvidence::new(prior.clone()))
    }

    fn propose_starts(&self, training: &mut Training<'_>) -> Result<Vec<Prior>> {
        self.0.clone().map_or_else(|| training.screen_starts(usize::MAX), |start| Ok(vec![start]))
    }
}

fn learn_and_report(training: &mut Training<'_>, start: Option<Prior>) -> Result<(Prior, Report)> {
    let gp = train(training, start)?;
    Ok((gp.prior().clone(), gp.report().clone()))
}

fn train(training: &mut Training<'_>, start: Option<Prior>) -> Result<ExactGp> {
    DenseEvidence::check_fits(training.data.rows())?;
    // The objective is dropped here, so that its n x n buffer is freed before the solve.
    let prior = training.learn(&ExactTrainer(start))?.prior;
    let (data, report) = (training.data, training.finish(&prior));
    ExactGp::new(DenseSolution::new(&prior, data, training.run())?, prior, data.to_owned(), Vec::new(), report)
}

impl Estimator for Exact {
    type Fitted = ExactGp;

    sparsegp_model::settings_accessors!();

    fn train(&self, training: &mut Training<'_>) -> Result<ExactGp> {
        train(training, None)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        training.differentiate(&ExactTrainer(None))
    }
}

/// The exact GP on m random rows: the baseline that every approximation must beat.
#[derive(Clone, Debug, Default)]
pub struct Subset {
    settings: Settings,
    size: Size,
}

impl From<Settings> for Subset {
    fn from(settings: Settings) -> Self {
        Self { settings, size: Size::Auto }
    }
}

impl Subset {
    /// A GP with this kernel, on as many rows as the budget affords.
    pub fn new(kernel: impl Into<AnyKernel>) -> Self {
        Settings::new(kernel).into()
    }

    /// Sets the number of rows, m.
    pub fn rows(self, m: impl Into<Size>) -> Self {
        Self { size: m.into(), ..self }
    }

    fn draw_rows(&self, training: &Training<'_>) -> Result<OwnedData> {
        let rows = self.size.given()?.unwrap_or_else(|| Exact::estimate_max_rows(self.settings.learning.budget));
        let mut indices = training.sample_rows(rows);
        indices.sort_unstable();
        Ok(training.data.gather(&indices))
    }
}

impl Estimator for Subset {
    type Fitted = ExactGp;

    sparsegp_model::settings_accessors!();

    fn train(&self, training: &mut Training<'_>) -> Result<ExactGp> {
        train(&mut training.on_rows(self.draw_rows(training)?.view()), None)
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        training.on_rows(self.draw_rows(training)?.view()).differentiate(&ExactTrainer(None))
    }
}
