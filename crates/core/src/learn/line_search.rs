//! A Wolfe line search that steps back from points where the objective fails; argmin's own give up there.

use argmin::core::{CostFunction, Error, Gradient, IterState, KV, LineSearch, Problem, Solver, TerminationReason};

pub(super) type Point = Vec<f64>;
pub(super) type SearchState = IterState<Point, Point, (), (), (), f64>;

const SUFFICIENT_DECREASE: f64 = 1e-4;
const CURVATURE: f64 = 0.9;
const MAX_TRIALS: usize = 12;
/// No coordinate moves further in one iteration, which is a factor of about 7 in a positive parameter.
const MAX_STEP: f64 = 2.0;

#[derive(Clone, Default)]
pub(super) struct WolfeLineSearch {
    direction: Point,
}

impl LineSearch<Point, f64> for WolfeLineSearch {
    fn search_direction(&mut self, direction: Point) {
        self.direction = direction;
    }

    fn initial_step_length(&mut self, _length: f64) -> Result<(), Error> {
        Ok(())
    }
}

pub(super) fn max_abs(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |maximum, value| value.abs().max(maximum))
}

impl<O> Solver<O, SearchState> for WolfeLineSearch
where
    O: CostFunction<Param = Point, Output = f64> + Gradient<Param = Point, Gradient = Point>,
{
    fn name(&self) -> &str {
        "Wolfe line search"
    }

    /// The whole search. A failed point has an infinite cost.
    fn next_iter(
        &mut self,
        problem: &mut Problem<O>,
        mut state: SearchState,
    ) -> Result<(SearchState, Option<KV>), Error> {
        let directional_derivative =
            |gradient: &Point| gradient.iter().zip(&self.direction).map(|(g, d)| g * d).sum::<f64>();
        let (start, start_cost) = (state.take_param().unwrap_or_default(), state.get_cost());
        let start_derivative = state.get_gradient().map_or(f64::NAN, directional_derivative);
        if start_derivative.is_nan() || start_derivative >= 0.0 {
            return Err(Error::msg("not a descent direction"));
        }
        let max_step = MAX_STEP / max_abs(&self.direction);
        let (mut step, mut shrunk, mut accepted) = (max_step.min(1.0), false, None);
        for _ in 0..MAX_TRIALS {
            let point: Point = start.iter().zip(&self.direction).map(|(u, d)| u + step * d).collect();
            let cost = problem.cost(&point)?;
            let threshold =
                accepted.as_ref().map_or(start_cost + SUFFICIENT_DECREASE * step * start_derivative, |(_, cost)| *cost);
            if cost < threshold {
                let still_steep = directional_derivative(&problem.gradient(&point)?) < CURVATURE * start_derivative;
                accepted = Some((point, cost));
                if !still_steep || shrunk || step >= max_step {
                    break;
                }
                step = max_step.min(4.0 * step);
            } else if accepted.is_some() {
                break;
            } else {
                let parabola_minimum = -0.5 * start_derivative * step / (cost - start_cost - start_derivative * step);
                step *= parabola_minimum.clamp(0.1, 0.5);
                shrunk = true;
            }
        }
        let (point, cost) = accepted.ok_or_else(|| Error::msg("no step lowers the cost"))?;
        Ok((
            argmin::core::State::terminate_with(state.param(point).cost(cost), TerminationReason::SolverConverged),
            None,
        ))
    }
}
