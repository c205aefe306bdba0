//! A method does what its descriptor claims, and refuses the rest with the cause.

use sparsegp::method::InputLayout;
use sparsegp::*;

use crate::thread_ranks::on_ranks;
use crate::{Case, FIRST_ROWS, SIZE, list_cases, list_gaussian_cases, list_likelihoods};

/// `result` must be a success if `is_claimed`, and otherwise a refusal that has one of `causes`.
#[track_caller]
fn assert_claim<T>(case: &Case, is_claimed: bool, result: Result<T>, causes: &[&str]) {
    match result {
        Ok(_) => assert!(is_claimed, "{case} should be refused for {causes:?}"),
        Err(error) => {
            let is_refusal = matches!(error, Error::Unsupported(_) | Error::Setting { .. });
            let has_cause = causes.iter().any(|cause| error.to_string().contains(cause));
            assert!(!is_claimed && is_refusal && has_cause, "{case}, for {causes:?}: {error}");
        }
    }
}

#[test]
fn a_likelihood_works_or_the_error_names_methods_that_take_it() {
    for (method, likelihood) in Method::list_concrete().flat_map(|it| list_likelihoods().map(move |each| (it, each))) {
        let case = Case::new(method, likelihood.clone());
        let result = case.build_gp().condition(&case.x, &case.y);
        if let Err(error) = &result {
            let message = error.to_string().replace(" or", ",");
            let advice = message.split_once("; use ").unwrap_or_else(|| panic!("{case}: {message}")).1;
            assert!(
                advice.split(", ").all(|name| name.parse::<Method>().unwrap().check_likelihood(&likelihood).is_ok())
            );
        }
        assert_claim(&case, case.descriptor.capabilities.likelihoods.include(&likelihood), result, &[method.name()]);
    }
}

#[test]
fn a_model_has_what_its_descriptor_claims() {
    for case in list_cases() {
        let (data, capabilities, is_gaussian) =
            (case.data(), case.descriptor.capabilities, case.likelihood.is_gaussian());
        let first_rows = data.block(0..FIRST_ROWS);
        let model = case.build_gp().fit_data(first_rows, Hyperparameters::Keep).unwrap();
        let causes = [case.method.name(), "needs the gaussian likelihood"];
        assert_claim(&case, capabilities.joint, model.covariance(&case.queries), &causes);
        assert_claim(&case, capabilities.joint, model.gradients(&case.queries), &causes);
        assert_claim(&case, capabilities.joint, model.components(&case.queries), &causes);
        assert_claim(&case, capabilities.joint, model.sample(&case.queries, 1, 0), &causes);
        assert_claim(&case, capabilities.joint, model.paths(1, 0), &causes);
        let has_update = if is_gaussian { capabilities.update } else { capabilities.streaming_update };
        assert_claim(&case, has_update, model.update(data.block(FIRST_ROWS..40)), &causes);
        assert_claim(&case, capabilities.leave_one_out && is_gaussian, model.leave_one_out(first_rows), &causes);
        assert_eq!(Some(model.engine()), case.descriptor.engine, "{case}");
        assert_eq!(model.inducing_points().is_some(), capabilities.inducing_points, "{case}");
        assert_eq!(model.training_inputs().is_some(), capabilities.stores_training_data, "{case}");
        let has_objective = case.descriptor.objective != method::ObjectiveKind::None;
        assert_claim(&case, has_objective, case.build_gp().evaluate_objective(data), &["no objective"]);
    }
}

#[test]
fn a_setting_applies_or_is_refused_by_name() {
    for case in list_gaussian_cases() {
        let (descriptor, name) = (case.descriptor, [case.method.name()]);
        let condition = |gp: Gp| gp.condition(&case.x, &case.y);
        assert_claim(&case, descriptor.size.is_some(), condition(case.build_gp().size(SIZE)), &name);
        let with_points = case.build_gp().inducing_at(&case.x.subrows(0, SIZE));
        assert_claim(&case, descriptor.capabilities.inducing_points, condition(with_points), &name);
        for option in Method::list_options().into_iter().filter(|option| descriptor.get_option(option.name).is_none()) {
            assert_claim(&case, false, case.build_gp().option(option.name, 5), &["applies to"]);
        }
        assert_claim(&case, false, case.build_gp().option("no_such_option", 5), &["no_such_option"]);
    }
}

#[test]
fn a_kernel_works_or_is_refused_as_the_descriptor_says() {
    for case in list_gaussian_cases() {
        for name in ["rbf", "matern12", "matern32", "matern52", "rq", "periodic", "linear", "constant"] {
            let kernel = parse_kernel(name).unwrap();
            let is_claimed = !case.descriptor.capabilities.excluded_kernels.contains(&kernel.list_leaves()[0].1.family);
            let result = case.build_default_gp().kernel(kernel.on([0])).noise(0.1).condition(&case.x, &case.y);
            assert_claim(&case, is_claimed, result, &[name]);
        }
    }
}

#[test]
fn a_layout_of_rows_works_or_is_refused() {
    for case in list_gaussian_cases() {
        let layout = case.descriptor.capabilities.layout;
        let grid = Mat::from_fn(40, 2, |i, k| [i % 8, i / 8][k] as f64);
        let scattered = Mat::from_fn(40, 2, |i, k| ((i * i + k) as f64).sin());
        // Every method has a default kernel that suits it.
        let condition = |x: &Mat<f64>| case.build_default_gp().condition(x, &case.y);
        assert_claim(&case, matches!(layout, InputLayout::Any | InputLayout::Grid), condition(&grid), &["one input"]);
        assert_claim(&case, layout == InputLayout::Any, condition(&scattered), &["one input", "grid"]);
    }
}

#[test]
fn a_fit_among_ranks_works_or_is_refused() {
    for case in list_cases() {
        let is_claimed = case.descriptor.capabilities.mpi && case.likelihood.is_gaussian();
        for result in
            on_ranks(2, case.data(), |row| row % 2, |data| case.build_gp().fit_data(data, Hyperparameters::Keep))
        {
            if let Ok(model) = &result {
                case.assert_close(&[model.report().objective], &[case.condition().report().objective], 1e-10);
            }
            assert_claim(&case, is_claimed, result, &[&format!("{} with the", case.method)]);
        }
    }
}
