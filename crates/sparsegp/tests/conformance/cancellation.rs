//! Every long call stops when its caller asks.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use sparsegp::file::Fault;
use sparsegp::*;

use crate::{FIRST_ROWS, encode_model, list_cases};

type Call<'a> = &'a dyn Fn(Model) -> Result<()>;

/// Cancels once it has been asked this many times.
struct Countdown(AtomicUsize);

impl Observer for Countdown {
    fn cancelled(&self) -> bool {
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |count| count.checked_sub(1)).is_err()
    }
}

fn cancel_after(poll_count: usize) -> Run {
    Run { seed: 0, observer: Some(Arc::new(Countdown(poll_count.into()))) }
}

#[test]
fn a_fit_can_be_cancelled_and_leaves_no_observer_in_its_model() {
    for case in list_cases() {
        let mut gp = case.build_gp();
        gp.settings.run = cancel_after(3);
        assert_eq!(gp.fit(&case.x, &case.y).err(), Some(Error::Cancelled), "{case}");
        gp.settings.run = cancel_after(usize::MAX);
        assert!(gp.condition(&case.x, &case.y).unwrap().run().observer.is_none(), "{case}");
    }
}

#[test]
fn every_use_of_a_model_can_be_cancelled_after_it_has_started() {
    for case in list_cases() {
        let (data, capabilities) = (case.data(), case.descriptor.capabilities);
        let first_rows = data.block(0..FIRST_ROWS);
        let model = case.build_gp().fit_data(first_rows, Hyperparameters::Keep).unwrap();
        let (x, is_gaussian) = (&case.queries, case.likelihood.is_gaussian());
        let calls: [(&str, bool, Call<'_>); 9] = [
            ("predict", true, &|model| model.predict(x).map(drop)),
            ("predict_mean", true, &|model| model.predict_mean(x).map(drop)),
            ("score_targets", true, &|model| model.score_targets(data).map(drop)),
            ("covariance", capabilities.joint, &|model| model.covariance(x).map(drop)),
            ("gradients", capabilities.joint, &|model| model.gradients(x).map(drop)),
            ("sample", capabilities.joint, &|model| model.sample(x, 2, 0).map(drop)),
            ("paths", capabilities.joint, &|model| model.paths(2, 0)?.at(x).map(drop)),
            ("update", if is_gaussian { capabilities.update } else { capabilities.streaming_update }, &|model| {
                model.update(data.block(FIRST_ROWS..40)).map(drop)
            }),
            ("leave_one_out", model.has_leave_one_out(), &|model| model.leave_one_out(first_rows).map(drop)),
        ];
        for (name, _, call) in calls.into_iter().filter(|(_, applies, _)| *applies) {
            // The first poll is on entry, so the second shows that the computation itself polls.
            assert_eq!(call(model.with_run(&cancel_after(1))), Err(Error::Cancelled), "{name} of {case}");
            assert_eq!(call(model.clone()), Ok(()), "{name} of {case}, after a cancellation");
        }
        let loaded = ModelFile::read(&encode_model(&model)[..], &cancel_after(1));
        assert!(matches!(loaded, Err(Fault::Cancelled)), "loading {case}");
    }
}
