//! An observer gets every method's model as it stands, and does not change the fit.

use std::sync::{Arc, Mutex};

use sparsegp::method::ObjectiveKind;
use sparsegp::*;

use crate::{Case, list_cases};

#[derive(Default)]
struct Recorder(Mutex<Vec<(f64, Posterior)>>);

impl Observer for Recorder {
    fn takes_checkpoints(&self) -> bool {
        true
    }

    fn checkpoint(&self, checkpoint: Checkpoint<'_>) {
        self.0.lock().unwrap().push((checkpoint.epochs, Posterior::from_checkpoint(checkpoint).unwrap()));
    }
}

fn record_fit(case: &Case, gp: Gp) -> (Model, Vec<(f64, Posterior)>) {
    let recorder = Arc::new(Recorder::default());
    let model = gp.observer(recorder.clone()).fit(&case.x, &case.y).unwrap_or_else(|error| panic!("{case}: {error}"));
    (model, std::mem::take(&mut recorder.0.lock().unwrap()))
}

#[test]
fn the_last_checkpoint_is_the_fitted_model() {
    for case in list_cases().filter(|case| case.descriptor.objective != ObjectiveKind::None) {
        let mut gp = case.build_gp().restarts(1).max_evals(8);
        if case.method == Method::Svgp {
            gp = gp.option("closing_pass", false).unwrap();
        } else if case.descriptor.get_option("z").is_some() {
            // Points that are chosen again may be dropped for the earlier ones.
            gp = gp.option("z", "optimize").unwrap();
        }
        let (model, checkpoints) = record_fit(&case, gp.clone());
        let expected = gp.fit(&case.x, &case.y).unwrap().predict(&case.queries).unwrap();
        assert_eq!(model.predict(&case.queries).unwrap(), expected, "{case}");
        assert!(checkpoints.len() >= 3 && checkpoints.is_sorted_by(|a, b| a.0 < b.0), "{case}");

        let [first, last] =
            [0, checkpoints.len() - 1].map(|index| checkpoints[index].1.predict(&case.queries).unwrap());
        assert_ne!(first.mean, last.mean, "{case}");
        // These fit their mean or lay out their box anew, which a checkpoint does not repeat.
        if ![Method::Vecchia, Method::Vif, Method::Hsgp].contains(&case.method) {
            case.assert_close(&last.mean, &expected.mean, 1e-6);
            case.assert_close(&last.noisy_variance, &expected.noisy_variance, 1e-6);
        } else {
            assert_eq!(
                checkpoints.last().unwrap().1.prior().kernel.to_string(),
                model.prior().kernel.to_string(),
                "{case}"
            );
        }
    }
}

#[test]
fn a_transformed_fit_gives_no_model_in_latent_units() {
    let mut case = Case::new(Method::Svgp, AnyLikelihood::default());
    case.y.iter_mut().for_each(|y| *y = y.exp());
    assert!(record_fit(&case, case.build_gp().max_evals(8).transform(Transform::Log(0.0))).1.is_empty());
}
