use std::cell::RefCell;

use argmin::core::{CostFunction, Gradient, Problem, Solver, State};
use argmin::solver::quasinewton::LBFGS;

use super::coordinates::Coordinates;
use super::line_search::{Point, SearchState, WolfeLineSearch, max_abs};
use super::{Evaluation, OptimizationResult, Stop, StoppingCriteria};
use crate::{Error, Param, Result, Run};

/// Steps that L-BFGS remembers; each costs little beside one evaluation.
const HISTORY: usize = 30;
/// Iterations over which progress is judged.
const WINDOW: usize = 5;
/// The gradient per observation at which the search stops at once.
const ZERO_GRADIENT: f64 = 1e-9;
/// The gradient per observation that still counts as converged when no step helps.
const SMALL_GRADIENT: f64 = 1e-3;
/// The least rise in the slope along a step, as a fraction of the slope, that is not rounding.
const MIN_SLOPE_RISE: f64 = 1e-8;

type Function<'a> = &'a mut dyn FnMut(&[Param]) -> Result<Evaluation>;

/// A point with its cost: the negated objective plus log prior, per observation.
#[derive(Clone)]
struct Iterate {
    point: Point,
    cost: f64,
    gradient: Point,
}

struct Search<'a> {
    params: &'a mut [Param],
    function: Function<'a>,
    coordinates: Coordinates,
    criteria: StoppingCriteria,
    stage: &'a str,
    run: &'a Run,
    /// argmin asks for cost and gradient separately, and again for the point that it accepts.
    last: Option<Iterate>,
    best: Option<Iterate>,
    /// The resolution per observation of the last evaluation, if that failed to improve on `best`; otherwise zero.
    min_gain: f64,
    reached_resolution: bool,
    trace: Vec<f64>,
    error: Option<Error>,
}

impl Search<'_> {
    fn evaluate(&mut self, point: &Point) -> Result<Iterate> {
        self.coordinates.write(point, self.params.iter_mut().collect());
        let Evaluation { value, gradient, resolution } = (self.function)(self.params)?;
        let (log_prior, gradient) = self.coordinates.pull_back(point, &gradient);
        if !value.is_finite() || gradient.iter().any(|derivative| !derivative.is_finite()) {
            return Err(Error::Overflow { what: "objective" });
        }
        let count = self.criteria.observation_count as f64;
        let cost = -(value + log_prior) / count;
        if cost > self.best_cost() + 1e-12 * cost.abs() {
            self.min_gain = resolution / count;
        }
        Ok(Iterate { point: point.clone(), cost, gradient: gradient.iter().map(|entry| -entry / count).collect() })
    }

    /// Moves to `point` without an evaluation if the step's first-order gain is below `min_gain`. The value could not
    /// confirm so small a gain, and the line search would shrink its step in vain.
    fn take_final_step(&mut self, point: &Point, min_gain: f64) -> bool {
        let Some(best) = &mut self.best else { return false };
        let gain: f64 = best.point.iter().zip(point).zip(&best.gradient).map(|((from, to), g)| (from - to) * g).sum();
        self.reached_resolution = 0.0 < gain && gain < min_gain;
        if self.reached_resolution {
            (best.point, best.cost) = (point.clone(), best.cost - gain);
        }
        self.reached_resolution
    }

    /// The cost and gradient at `point`; `None` when the search must end.
    fn get_iterate(&mut self, point: &Point) -> Option<Iterate> {
        if let Some(known) = [&self.last, &self.best].into_iter().flatten().find(|known| known.point == *point) {
            return Some(known.clone());
        }
        let min_gain = std::mem::take(&mut self.min_gain);
        if self.trace.len() >= self.criteria.max_evaluations || self.take_final_step(point, min_gain) {
            return None;
        }
        let iterate = match self.evaluate(point) {
            Ok(iterate) => iterate,
            Err(error) if error.is_numerical() && self.best.is_some() => {
                Iterate { point: point.clone(), cost: f64::INFINITY, gradient: vec![0.0; point.len()] }
            }
            Err(error) => {
                self.error = Some(error);
                return None;
            }
        };
        if iterate.cost < self.best_cost() {
            self.best = Some(iterate.clone());
        }
        self.trace.push(self.best_value());
        self.run.report(self.stage, self.trace.len(), self.criteria.max_evaluations, Some(-self.best_cost()));
        Some(self.last.insert(iterate).clone())
    }

    fn best_cost(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.cost)
    }

    fn best_value(&self) -> f64 {
        -self.best_cost() * self.criteria.observation_count as f64
    }
}

struct Adapter<'a, 'b>(&'a RefCell<Search<'b>>);

impl Adapter<'_, '_> {
    fn get_iterate(&self, point: &Point) -> Result<Iterate, argmin::core::Error> {
        self.0.borrow_mut().get_iterate(point).ok_or_else(|| argmin::core::Error::msg("the search has ended"))
    }
}

impl CostFunction for Adapter<'_, '_> {
    type Param = Point;
    type Output = f64;
    fn cost(&self, point: &Point) -> Result<f64, argmin::core::Error> {
        Ok(self.get_iterate(point)?.cost)
    }
}

impl Gradient for Adapter<'_, '_> {
    type Param = Point;
    type Gradient = Point;
    fn gradient(&self, point: &Point) -> Result<Point, argmin::core::Error> {
        Ok(self.get_iterate(point)?.gradient)
    }
}

/// Returns true if the slope rose along the step. The line search may end at its longest step without that, and such a
/// step in the history would make the estimate of the Hessian indefinite.
fn has_positive_curvature(from: &SearchState, to: &SearchState) -> bool {
    let step = || to.get_param().into_iter().flatten().zip(from.get_param().into_iter().flatten()).map(|(a, b)| a - b);
    let compute_slope =
        |state: &SearchState| step().zip(state.get_gradient().into_iter().flatten()).map(|(s, g)| s * g).sum::<f64>();
    compute_slope(to) > (1.0 - MIN_SLOPE_RISE) * compute_slope(from)
}

/// Runs L-BFGS from `start` with an empty history. Returns true if it converged, and false if its line search failed.
fn run_lbfgs(search: &RefCell<Search<'_>>, start: Iterate, costs: &mut Vec<f64>) -> bool {
    let mut solver: LBFGS<WolfeLineSearch, Point, Point, f64> = LBFGS::new(WolfeLineSearch::default(), HISTORY);
    let mut problem = Problem::new(Adapter(search));
    let mut state = SearchState::new().param(start.point).cost(start.cost).gradient(start.gradient);
    let tolerance = search.borrow().criteria.tolerance;
    loop {
        let is_stationary = state.get_gradient().is_some_and(|gradient| max_abs(gradient) < ZERO_GRADIENT);
        if is_stationary || costs.len() > WINDOW && costs[costs.len() - 1 - WINDOW] - state.get_cost() < tolerance {
            return true;
        }
        let (previous_solver, previous) = (solver.clone(), state.clone());
        match solver.next_iter(&mut problem, state) {
            Ok((next, _)) if !next.terminated() => state = next,
            _ => return search.borrow().reached_resolution,
        }
        // argmin stores every step, and drops its oldest by the count of iterations.
        if has_positive_curvature(&previous, &state) {
            state.increment_iter();
        } else {
            solver = previous_solver;
        }
        costs.push(state.get_cost());
    }
}

/// Maximises `function` plus the log priors of `params` by L-BFGS, and leaves `params` at the best point found.
///
/// A numerical error at a trial point only shortens the step. `stage` names the work to the observer.
pub fn optimize(
    params: &mut [Param],
    function: Function<'_>,
    criteria: StoppingCriteria,
    stage: &str,
    run: &Run,
) -> Result<OptimizationResult> {
    let coordinates = Coordinates::new(&params.iter().collect::<Vec<_>>());
    let origin = vec![0.0; coordinates.len()];
    let search = RefCell::new(Search {
        params,
        function,
        coordinates,
        criteria,
        stage,
        run,
        last: None,
        best: None,
        min_gain: 0.0,
        reached_resolution: false,
        trace: Vec::new(),
        error: None,
    });
    search.borrow_mut().get_iterate(&origin);
    let mut costs = vec![search.borrow().best_cost()];
    let stop = loop {
        let Some(start) = search.borrow().best.clone() else { break Stop::Budget };
        let converged = run_lbfgs(&search, start.clone(), &mut costs);
        let search = search.borrow();
        if converged {
            break if origin.is_empty() { Stop::NothingToLearn } else { Stop::Converged };
        } else if search.error.is_some() || search.trace.len() >= criteria.max_evaluations {
            break Stop::Budget;
        } else if start.cost - search.best_cost() <= criteria.tolerance {
            let is_small = search.best.as_ref().is_some_and(|best| max_abs(&best.gradient) < SMALL_GRADIENT);
            break if is_small { Stop::Converged } else { Stop::Stalled };
        }
    };
    let value = search.borrow().best_value();
    let Search { params, coordinates, best, reached_resolution, trace, error, .. } = search.into_inner();
    if let Some(best) = &best {
        coordinates.write(&best.point, params.iter_mut().collect());
    }
    error.map_or(Ok(OptimizationResult { value, stop, reached_resolution, trace }), Err)
}
