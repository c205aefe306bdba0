use sparsegp_core::learn::{Adam, Evaluation, OptimizationResult, Stop, StoppingCriteria, optimize};
use sparsegp_core::{Error, Param, Parameters, Result, Role, Run};

const CRITERIA: StoppingCriteria = StoppingCriteria { max_evaluations: 500, tolerance: 1e-14, observation_count: 1 };
/// The search stops at gains near 1e-14, and a maximum is located to about the square root of that.
const LOCATION_TOLERANCE: f64 = 1e-6;

/// A positive parameter with bounds 1e-3 and 1e4.
fn resolve_shape(mut param: Param) -> Param {
    param.resolve("shape", Role::Shape, 1.0, 1.0).unwrap();
    param
}

/// −½ Σ (uᵢ − optimumᵢ)², where u is a location, or the logarithm of any other parameter.
fn evaluate_quadratic(params: &[Param], optimum: &[f64]) -> Evaluation {
    let coordinate = |param: &Param| if param.role() == Role::Location { param.value() } else { param.value().ln() };
    let gradient: Vec<f64> = params.iter().zip(optimum).map(|(param, optimum)| optimum - coordinate(param)).collect();
    Evaluation { value: -0.5 * gradient.iter().map(|entry| entry * entry).sum::<f64>(), gradient, resolution: 0.0 }
}

fn evaluate_rosenbrock(params: &[Param]) -> Evaluation {
    let (a, b) = (params[0].value(), params[1].value());
    let gradient = vec![2.0 * (1.0 - a) + 400.0 * a * (b - a * a), -200.0 * (b - a * a)];
    Evaluation { value: -(1.0 - a).powi(2) - 100.0 * (b - a * a).powi(2), gradient, resolution: 0.0 }
}

fn maximize(
    params: &mut [Param],
    mut function: impl FnMut(&[Param]) -> Result<Evaluation>,
) -> Result<OptimizationResult> {
    optimize(params, &mut function, CRITERIA, "test", &Run::default())
}

#[track_caller]
fn assert_located(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < LOCATION_TOLERANCE, "{actual}, expected {expected}");
}

#[test]
fn lbfgs_finds_the_optimum_of_rosenbrock() {
    let mut params = [-1.2, 1.0].map(|start| Param::location(start, 1.0));
    let result = maximize(&mut params, |params| Ok(evaluate_rosenbrock(params))).unwrap();
    params.iter().for_each(|param| assert_located(param.value(), 1.0));
    assert_eq!((result.stop, result.reached_resolution), (Stop::Converged, false));
    assert!(result.trace.is_sorted());
    assert_eq!(result.value, evaluate_rosenbrock(&params).value);
}

#[test]
fn parameters_approach_their_bounds_from_inside() {
    let mut params = [resolve_shape(Param::default()); 2];
    let (lower, upper) = params[0].bounds();
    maximize(&mut params, |params| {
        // The exponential of a logarithm can round past the bound.
        assert!(params.iter().all(|param| (lower * (1.0 - 1e-12)..upper * (1.0 + 1e-12)).contains(&param.value())));
        Ok(evaluate_quadratic(params, &[-20.0, 20.0]))
    })
    .unwrap();
    assert_located(params[0].value() / lower, 1.0);
    assert_located(params[1].value() / upper, 1.0);
}

#[test]
fn a_prior_moves_the_optimum_to_the_posterior_mode() {
    // Precisions 1 at 2 and 4 at 0 give a mode of 0.4, with value −½ 1.6² − 2 · 0.4².
    let mut params = [resolve_shape(Param::log_normal(1.0, 0.5))];
    let result = maximize(&mut params, |params| Ok(evaluate_quadratic(params, &[2.0]))).unwrap();
    assert_located(params[0].value().ln(), 0.4);
    assert_located(result.value, -1.6);
}

#[test]
fn tied_parameters_take_the_value_that_is_best_for_all() {
    let mut params = [1.0, 5.0, 0.2, 1.0].map(|start| resolve_shape(start.into()));
    params[1..3].iter_mut().for_each(Param::tie_to_previous);
    maximize(&mut params, |params| Ok(evaluate_quadratic(params, &[0.0, 1.0, 5.0, -1.0]))).unwrap();
    params.iter().zip([2.0, 2.0, 2.0, -1.0]).for_each(|(param, expected)| assert_located(param.value().ln(), expected));
}

#[test]
fn steps_along_which_the_slope_steepens_do_not_enter_the_history() {
    // A wide peak, whose flank is convex for many of the longest steps, across a narrow valley.
    let mut params = [-40.0, 0.0].map(|start| Param::location(start, 1.0));
    let result = maximize(&mut params, |params| {
        let (a, b) = (params[0].value(), params[1].value());
        let (peak, offset) = (100.0 / (1.0 + 0.01 * a * a), b - 0.1 * a);
        let gradient = vec![-2e-4 * a * peak * peak + offset, -10.0 * offset];
        Ok(Evaluation { value: peak - 5.0 * offset * offset, gradient, resolution: 0.0 })
    })
    .unwrap();
    params.iter().for_each(|param| assert_located(param.value(), 0.0));
    // With those steps, it takes about 80 evaluations to come this close.
    assert!(result.trace.partition_point(|&value| value < 99.999) < 50, "{result:?}");
}

#[test]
fn fixed_parameters_keep_their_values() {
    let mut params = [Param::fixed(3.0), Param::default()].map(resolve_shape);
    maximize(&mut params, |params| Ok(evaluate_quadratic(params, &[0.0, 2.0]))).unwrap();
    assert_eq!(params[0].value(), 3.0);
    assert_located(params[1].value().ln(), 2.0);
    let result = maximize(&mut params[..1], |params| Ok(evaluate_quadratic(params, &[0.0]))).unwrap();
    assert_eq!((result.stop, result.trace.len(), params[0].value()), (Stop::NothingToLearn, 1, 3.0));
}

#[test]
fn a_numerical_failure_at_a_trial_point_shortens_the_step() {
    let nan = Evaluation { value: f64::NAN, gradient: vec![0.0], resolution: 0.0 };
    for failure in [Err(Error::Overflow { what: "objective" }), Ok(nan)] {
        // The first step is 10 · 10 · 0.1, far into the region that fails.
        let (mut params, mut failure_count) = ([Param::location(0.0, 10.0)], 0);
        let function = |params: &[Param]| {
            failure_count += usize::from(params[0].value() > 0.5);
            if params[0].value() > 0.5 { failure.clone() } else { Ok(evaluate_quadratic(params, &[0.1])) }
        };
        assert_eq!(maximize(&mut params, function).unwrap().stop, Stop::Converged);
        assert!(failure_count > 0);
        assert_located(params[0].value(), 0.1);
    }
}

#[test]
fn a_failure_at_the_start_or_a_cancellation_is_returned() {
    let (mut params, overflow) = ([Param::location(0.0, 1.0)], Error::Overflow { what: "objective" });
    assert_eq!(maximize(&mut params, |_| Err(overflow.clone())).unwrap_err(), overflow);
    let cancel_on_move = |params: &[Param]| {
        if params[0].value() == 0.0 { Ok(evaluate_quadratic(params, &[1.0])) } else { Err(Error::Cancelled) }
    };
    assert_eq!(maximize(&mut params, cancel_on_move).unwrap_err(), Error::Cancelled);
    assert_eq!(params[0].value(), 0.0);
}

#[test]
fn max_evaluations_is_exact_and_leaves_the_best_point() {
    for max_evaluations in [0, 1, 2, 7] {
        let (mut params, mut values) = ([-1.2, 1.0].map(|start| Param::location(start, 1.0)), Vec::new());
        let mut function = |params: &[Param]| {
            values.push(evaluate_rosenbrock(params).value);
            Ok(evaluate_rosenbrock(params))
        };
        let criteria = StoppingCriteria { max_evaluations, ..CRITERIA };
        let result = optimize(&mut params, &mut function, criteria, "test", &Run::default()).unwrap();
        assert_eq!((result.stop, values.len()), (Stop::Budget, max_evaluations));
        assert_eq!(result.value, values.into_iter().fold(f64::NEG_INFINITY, f64::max));
        assert!(max_evaluations == 0 || evaluate_rosenbrock(&params).value == result.value);
    }
}

#[test]
fn the_search_stops_at_the_resolution_of_an_inconsistent_gradient() {
    // The value peaks at 1 and the gradient vanishes at 1.1, as with separate stochastic estimates.
    let search = |resolution| {
        let mut params = [Param::location(1.0, 1.0)];
        let function = |params: &[Param]| {
            Ok(Evaluation {
                value: evaluate_quadratic(params, &[1.0]).value,
                resolution,
                ..evaluate_quadratic(params, &[1.1])
            })
        };
        (maximize(&mut params, function).unwrap(), params[0].value())
    };
    let ((exact, _), (stochastic, location)) = (search(0.0), search(0.1));
    assert_eq!((exact.stop, exact.reached_resolution), (Stop::Stalled, false));
    assert_eq!((stochastic.stop, stochastic.reached_resolution, stochastic.trace.len()), (Stop::Converged, true, 2));
    assert!(1.0 < location && location < 1.1, "{location}");
}

struct Model([Param; 3]);

impl Parameters for Model {
    fn params(&self) -> Vec<&Param> {
        self.0.iter().collect()
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        self.0.iter_mut().collect()
    }
}

#[test]
fn adam_starts_at_its_rate_and_reaches_the_optimum() {
    let mut model =
        Model([Param::location(0.0, 2.0), resolve_shape(Param::fixed(3.0)), resolve_shape(Param::default())]);
    let (mut adam, optimum) = (Adam::new(&model), [5.0, 0.0, -1.0]);
    for step in 0..1500 {
        let gradient = evaluate_quadratic(&model.0, &optimum).gradient;
        adam.step(&mut model, &gradient, 0.1 * 0.99_f64.powi(step));
        if step == 0 {
            // Bias correction makes the first step the rate, in units of the parameter's own step.
            assert_located(model.0[0].value(), 0.2);
        }
    }
    assert_located(model.0[0].value(), 5.0);
    assert_eq!(model.0[1].value(), 3.0);
    assert_located(model.0[2].value().ln(), -1.0);
}
