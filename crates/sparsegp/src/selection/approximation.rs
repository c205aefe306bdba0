//! The method and its size, for hyperparameters that the search has found.

use rand::seq::index;
use sparsegp_core::learn::Stop;
use sparsegp_core::{Data, OwnedData, Result, check_memory, list_other_rows};
use sparsegp_exact::Exact;
use sparsegp_model::training::{ScreeningSet, Training, summarize_gains};
use sparsegp_model::{Estimator, Hyperparameters, ScoredForecast, Settings};
use sparsegp_structured::{StateSpace, StateSpaceEvidence};
use sparsegp_vecchia::{RowOrdering, Vecchia, WithNeighbors};

use super::variances::{widen_for_freedom, widen_for_held_out_errors};
use crate::{Gp, Method, Model};

/// The fraction of the budget for learning on, by the exact evidence or by VFE's bound.
const LEARNING_FRACTION: f64 = 0.15;
/// The most evaluations of the exact evidence.
const EXACT_EVALUATIONS: usize = 100;
/// Where that costs too much, learning is on conditionals with this many neighbors.
const NEIGHBORS: usize = 30;
/// It takes two rounds, each of which searches for neighbors again. The noise may show only in a few close pairs of rows,
/// so the second has a larger sample where the kernel is cheap: its size times the kernel's leaves is limited.
const FIRST_CONDITIONALS: usize = 8192;
const FIRST_EVALUATIONS: usize = 12;
const LAST_CONDITIONALS: usize = 20_000;
const MAX_LEAF_CONDITIONALS: usize = 40_000;
const LAST_EVALUATIONS: usize = 60;
/// The most that conditioning a candidate on all rows and predicting the held-out ones may take of the budget.
const CANDIDATE_FRACTION: f64 = 0.1;
const HELD_OUT_ROWS: usize = 1024;
/// The neighbors of a query. The fewest only show whether more help, since queries in gaps need more than held-out rows.
const PREDICTION_NEIGHBORS: [usize; 3] = [64, 128, 256];
/// The data are of low rank if VFE with this m is within this many nats a row of the neighbors.
const PROBE_POINTS: usize = 256;
const LOW_RANK_MARGIN: f64 = 0.15;
/// VFE's m in learning, which takes the largest that gets this many evaluations, and then in conditioning.
const LEARNING_POINTS: [usize; 3] = [512, 256, 128];
const LOW_RANK_EVALUATIONS: usize = 20;
const CONDITIONING_POINTS: [usize; 3] = [1024, 512, 256];
const VIF_POINTS: usize = 256;
/// On this many rows no approximation is cheaper than the exact GP, whatever the budget.
const MIN_APPROXIMATED_ROWS: usize = 300;

/// The factor by which `state-space` must be cheaper than the dense GP to replace it. Their estimates of cost are rough.
const STATE_SPACE_MARGIN: f64 = 4.0;
/// About what the searches for neighbors take, which `state-space` may spend in their place.
const NEIGHBOR_OPERATIONS_PER_ROW: f64 = 1e6;

/// `state-space` where it takes the prior and is clearly cheaper than the dense GP, and otherwise that.
fn select_exact_method(training: &Training<'_>) -> Gp {
    let [dense, state_space] = [Method::Exact, Method::StateSpace].map(|it| Gp::new(it).prior(training.prior.clone()));
    let count_operations = |gp: &Gp| gp.cost(training.data.rows(), 1).gradient_operations;
    let is_cheaper = training.data.rows() > MIN_APPROXIMATED_ROWS
        && StateSpace::supports(&training.prior)
        && STATE_SPACE_MARGIN * count_operations(&state_space) < count_operations(&dense);
    if is_cheaper { state_space } else { dense }
}

/// Returns true if `budget` pays for learning by an `exact` method.
fn can_learn_exactly(exact: &Gp, row_count: usize, budget: f64) -> bool {
    match exact.method {
        Method::StateSpace => {
            Exact::TYPICAL_EVALUATIONS * exact.cost(row_count, 1).gradient_operations
                <= budget + NEIGHBOR_OPERATIONS_PER_ROW * row_count as f64
        }
        _ => row_count <= Exact::estimate_max_rows(budget).max(MIN_APPROXIMATED_ROWS),
    }
}

/// Vecchia's predictions without the cost of its evidence.
pub fn condition_on_neighbors(settings: Settings, data: Data<'_>, count: usize) -> Result<Model> {
    let vecchia = Vecchia::from(settings).neighbors(0).ordering(RowOrdering::Input).prediction_neighbors(count);
    Ok(Model::new(Method::Vecchia, vecchia.fit_data(data, Hyperparameters::Keep)?.into()))
}

/// A method with its hyperparameters, and its forecast of each held-out value.
struct Trial {
    gp: Gp,
    forecasts: Vec<ScoredForecast>,
}

impl Trial {
    fn measure_gain(&self, other: &Self) -> f64 {
        let pairs = self.forecasts.iter().zip(&other.forecasts);
        summarize_gains(pairs.filter_map(|(own, other)| Some(own.log_density? - other.log_density?))).0
    }
}

/// The rows that candidates predict, those that they are conditioned on, and what each may cost.
struct Holdout {
    train: OwnedData,
    test: OwnedData,
    settings: Settings,
    budget: f64,
}

impl Holdout {
    fn new(training: &Training<'_>, budget: f64) -> Self {
        let (data, mut random) = (training.data, training.run().random("held-out rows"));
        let mut test = index::sample(&mut random, data.rows(), HELD_OUT_ROWS.min(data.rows().div_ceil(8))).into_vec();
        test.sort_unstable();
        let settings = Settings { prior: training.prior.clone(), run: training.run().clone(), ..Settings::default() };
        Self { train: data.gather(&list_other_rows(data.rows(), &test)), test: data.gather(&test), settings, budget }
    }

    fn configure(&self, gp: Gp) -> Gp {
        Gp { settings: self.settings.clone(), ..gp }
    }

    fn is_affordable(&self, gp: &Gp) -> bool {
        let cost = gp.cost(self.train.view().rows() + self.test.view().rows(), self.train.view().inputs());
        check_memory(4.0 * cost.bytes, String::new, "").is_ok() && cost.operations <= CANDIDATE_FRACTION * self.budget
    }

    fn score(&self, gp: Gp, model: &Model) -> Result<Trial> {
        let forecasts = model.with_run(&self.settings.run).compare_forecasts(self.test.view())?;
        Ok(Trial { gp, forecasts: forecasts.concat() })
    }

    fn try_method(&self, gp: Gp) -> Result<Trial> {
        let model = gp.fit_data(self.train.view(), Hyperparameters::Keep)?;
        self.score(gp, &model)
    }

    fn try_neighbors(&self, count: usize) -> Result<Trial> {
        // Predictions depend on neither the ordering nor the evidence, so those are the cheap ones.
        let gp = self
            .configure(Gp::new(Method::Vecchia))
            .option("ordering", "random")?
            .option("conditionals", FIRST_CONDITIONALS)?;
        self.score(
            gp.option("prediction_neighbors", count)?,
            &condition_on_neighbors(self.settings.clone(), self.train.view(), count)?,
        )
    }

    /// VFE, if the data are of low rank. Its bound then learns better than neighbors do, which see little of many inputs.
    fn try_low_rank(&self, neighbors: &Trial, training: &mut Training<'_>) -> Result<Option<Trial>> {
        let build = |m: usize| self.configure(Gp::new(Method::Vfe).size(m));
        let Some(mut gp) = CONDITIONING_POINTS.into_iter().map(build).find(|gp| self.is_affordable(gp)) else {
            return Ok(None);
        };
        if self.try_method(build(PROBE_POINTS))?.measure_gain(neighbors) < -LOW_RANK_MARGIN {
            return Ok(None);
        }
        let rows = self.train.view();
        let is_within_budget = |gp: &Gp| {
            LOW_RANK_EVALUATIONS as f64 * gp.cost(rows.rows(), rows.inputs()).gradient_operations
                <= LEARNING_FRACTION * self.budget
        };
        let learner = LEARNING_POINTS.into_iter().map(build).find(is_within_budget).filter(|_| training.learns_prior());
        if let Some(learner) = learner {
            let max_evaluations = training.report.evaluations + LOW_RANK_EVALUATIONS.min(training.evaluations_left());
            let learner = learner.option("z", "keep")?.restarts(1).max_evals(max_evaluations);
            let learn = |part: &mut Training<'_>| Ok(learner.build_estimator()?.train(part)?.prior().clone());
            gp.settings.prior = training.run_part((rows, training.prior.clone()), &learner.settings, learn)?;
        }
        self.try_method(gp).map(Some)
    }
}

/// The method and hyperparameters that predict held-out rows best, among those that `budget` pays for. A costlier one
/// must gain `size_tolerance` for each row.
fn select_method(training: &mut Training<'_>, budget: f64) -> Result<Trial> {
    let (holdout, tolerance) = (Holdout::new(training, budget), training.settings.learning.size_tolerance);
    let (exact, [min_count, default_count, max_count]) =
        (holdout.configure(select_exact_method(training)), PREDICTION_NEIGHBORS);
    let is_preferred = can_learn_exactly(&exact, training.data.rows(), budget)
        || exact.method == Method::StateSpace && holdout.is_affordable(&exact);
    let mut best = holdout.try_neighbors(default_count)?;
    let low_rank = holdout.try_low_rank(&best, training)?.filter(|it| it.measure_gain(&best) > -tolerance);
    let needs_more_rows = low_rank.is_none() && best.measure_gain(&holdout.try_neighbors(min_count)?) > tolerance;
    best = low_rank.unwrap_or(best);
    if is_preferred || needs_more_rows && holdout.is_affordable(&exact) {
        // Values that were learnt from neighbors can be wrong at long range, which only the exact GP relies on.
        let exact = holdout.try_method(exact.prior(best.gp.settings.prior.clone()))?;
        if exact.measure_gain(&best) > if is_preferred { -tolerance } else { tolerance } {
            return Ok(exact);
        }
    }
    if !needs_more_rows {
        return Ok(best);
    }
    let vif = holdout.configure(Gp::new(Method::Vif).size(VIF_POINTS)).option("prediction_neighbors", default_count)?;
    let more_neighbors = holdout.try_neighbors(max_count)?;
    if more_neighbors.measure_gain(&best) > tolerance {
        best = more_neighbors;
    } else if holdout.is_affordable(&vif) {
        // What more neighbors do not supply may lie far away.
        best = Some(holdout.try_method(vif)?).filter(|it| it.measure_gain(&best) > tolerance).unwrap_or(best);
    }
    Ok(best)
}

/// Moves the prior of `training` to the optimum near it on `rows`, to the precision that predictions need.
fn learn_on(rows: &ScreeningSet, evaluations: usize, training: &mut Training<'_>) -> Result<()> {
    if training.learns_prior() {
        let optimum =
            training.optimize_each(vec![(rows, training.prior.clone())], evaluations, "learning")?.pop().flatten();
        training.report.stop = optimum.as_ref().map_or(Stop::Budget, |optimum| optimum.stop);
        training.prior = optimum.map_or(training.prior.clone(), |optimum| optimum.prior);
    }
    Ok(())
}

/// The same by the state-space evidence of all rows.
fn learn_by_state_space(training: &mut Training<'_>) -> Result<()> {
    if training.learns_prior() {
        let mut evidence = StateSpaceEvidence::new(training.prior.clone(), training.data)?;
        training.optimize(&mut evidence, EXACT_EVALUATIONS, "learning")?;
        training.prior = evidence.prior;
    }
    Ok(())
}

/// Learns on from the prior of `training`, if it learns, and conditions by the best method within `budget`. A given
/// kernel is learnt to full precision wherever the budget pays for that, so that its evidence can be compared.
pub fn fit_best_method(training: &mut Training<'_>, budget: f64, is_kernel_given: bool) -> Result<Model> {
    let (row_count, mut gp) = (training.data.rows(), select_exact_method(training));
    if is_kernel_given && can_learn_exactly(&gp, row_count, budget) {
        return gp.build_estimator()?.train(training);
    }
    let are_variances_free = !is_kernel_given && !training.prior.noise.is_fixed() && training.data.noise().is_none();
    let shuffle_rows = |training: &Training<'_>| ScreeningSet::exact(training.shuffle_rows(usize::MAX));
    if can_learn_exactly(&gp, row_count, LEARNING_FRACTION * budget) {
        match gp.method {
            Method::StateSpace => learn_by_state_space(training)?,
            _ => learn_on(&shuffle_rows(training), EXACT_EVALUATIONS, training)?,
        }
        if are_variances_free {
            widen_for_freedom(&mut training.prior, row_count * training.data.targets());
        }
    } else {
        let (rows, leaf_count) = (shuffle_rows(training), training.prior.kernel.list_leaves().len());
        let last_count = (MAX_LEAF_CONDITIONALS / leaf_count).clamp(FIRST_CONDITIONALS, LAST_CONDITIONALS);
        for (count, evaluations) in [(FIRST_CONDITIONALS, FIRST_EVALUATIONS), (last_count, LAST_EVALUATIONS)] {
            learn_on(&rows.sample_conditionals(count, NEIGHBORS, training.run()), evaluations, training)?;
        }
        let best = select_method(training, budget)?;
        (training.prior, gp) = (best.gp.settings.prior.clone(), best.gp);
        if are_variances_free && training.learns {
            widen_for_held_out_errors(&mut training.prior, &best.forecasts);
        }
    }
    training.learns = false;
    gp.build_estimator()?.train(training)
}
