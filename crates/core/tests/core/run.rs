use std::sync::{Arc, Mutex};

use rand::RngExt;
use sparsegp_core::{Error, Observer, Progress, Run};

use crate::support::cancel_after;

/// Every seeded result depends on these values: ChaCha8, with the FNV-1a hash of the name as its stream.
#[test]
fn named_streams_are_pinned() {
    let cases = [
        (0, "", 0xc4c2_7672_cb9a_7526),
        (0, "inducing points", 0x26a9_f12c_ee81_f628),
        (1, "inducing points", 0x5ed1_c9f6_2c9a_1c06),
        (0, "frequencies", 0xdd07_e616_4092_e18b),
        (u64::MAX, "spot check", 0x1849_d44c_0942_a591),
    ];
    for (seed, name, expected) in cases {
        assert_eq!(Run::seeded(seed).random(name).random::<u64>(), expected, "seed {seed}, stream {name:?}");
        assert_eq!(cancel_after(0).with_seed(seed).without_progress().random(name).random::<u64>(), expected);
    }
}

#[derive(Default)]
struct Recorder(Mutex<Vec<(usize, usize)>>);

impl Observer for Recorder {
    fn progress(&self, progress: Progress<'_>) {
        self.0.lock().unwrap().push((progress.done, progress.total));
    }
}

#[test]
fn a_stage_accumulates_steps_up_to_its_total() {
    let recorder = Arc::new(Recorder::default());
    let run = Run { seed: 0, observer: Some(recorder.clone()) };
    for run in [run.without_progress(), run] {
        let stage = run.start_stage("test", 5);
        (0..3).for_each(|_| stage.advance(2).unwrap());
    }
    assert_eq!(*recorder.0.lock().unwrap(), [(2, 5), (4, 5), (5, 5)]);
}

#[test]
fn derived_runs_can_still_be_cancelled() {
    let run = cancel_after(0);
    assert_eq!(run.with_seed(1).check(), Err(Error::Cancelled));
    assert_eq!(run.without_progress().start_stage("test", 1).advance(1), Err(Error::Cancelled));
}
