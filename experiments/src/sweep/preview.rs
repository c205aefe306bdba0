//! What a plan tells the user before it starts.

use super::plan::{Plan, Run, State};
use crate::results::Store;
use crate::table::Table;
use sparsegp::{Method, format};

impl Plan {
    /// The size of the job, any exact GP that will be missing, and saved runs that cannot be used.
    pub fn notices(&self) -> Vec<String> {
        let mut notices = Vec::new();
        for run in self.runs.iter().filter(|run| run.planned.m.is_none()) {
            let task = &self.tasks[run.planned.problem_index];
            let (problem, inputs) = (&task.problem, task.problem.inputs.len());
            let (name, n) = (&problem.id.dataset, format::count(problem.id.n));
            if task.is_featured {
                notices.push(format!(
                    "{name}: {n} training and {} test rows of {inputs} input{}, to predict \"{}\".",
                    format::count(problem.test_rows),
                    if inputs == 1 { "" } else { "s" },
                    problem.target
                ));
            }
            if let (State::Refused(reason), false) = (&run.state, problem.is_gaussian()) {
                notices.push(format!("{name}: there will be no baseline on {n} rows ({reason})."));
            } else if let State::Refused(reason) = &run.state {
                let excluded = Method::StateSpace.descriptor().capabilities.excluded_kernels;
                let leaves = task.written.kernel.list_leaves();
                let advice = match inputs == 1 && leaves.iter().all(|(_, leaf)| !excluded.contains(&leaf.family)) {
                    true => "\"state-space\" computes it in linear time",
                    false => "\"cg\" computes it slowly, in little memory",
                };
                notices.push(format!(
                    "{name}: there will be no exact GP on {n} rows ({reason}), and so no errors against it. \
                     Its evidence will be bracketed and its cost extrapolated. \
                     In [sweep], baseline = {advice}."
                ));
            }
        }
        notices.dedup();
        notices.extend(self.other_machines());
        notices.push(self.totals());
        notices
    }

    fn other_machines(&self) -> Option<String> {
        let (saved_runs, outcome): (Vec<_>, _) = if self.shard.is_some() {
            let saved = self.runs.iter().filter_map(|run| Some(run.saved()?.machine.clone()));
            (saved.filter(|machine| *machine != self.machine).collect(), "are kept as they are")
        } else {
            let store = Store::new(&self.out);
            let reusable =
                self.pending().filter(|run| self.methods[run.planned.method_index].approximation().is_reusable());
            let saved = reusable.filter_map(|run| Some(run.planned.saved(&store, &self.machine, true)?.machine));
            (saved.filter(|_| !self.fresh).collect(), "will be made again")
        };
        let (count, other, this) = (saved_runs.len(), saved_runs.first()?, &self.machine);
        Some(format!("{count} runs were timed elsewhere ({other}) and {outcome}. This is {this}."))
    }

    fn totals(&self) -> String {
        let own = self.runs.iter().filter(|run| !matches!(run.state, State::OtherShard)).count();
        let runs = match self.shard {
            Some(shard) => format!("Shard {shard} has {own} of the {} runs", self.runs.len()),
            None => format!("{own} runs"),
        };
        let saved = self.runs.iter().filter_map(Run::saved).count();
        let counts = format!("{runs}: {saved} saved, {} to make", self.pending().count());
        match self.pending().filter_map(|run| run.estimate).map(|estimate| estimate.bytes).reduce(f64::max) {
            Some(bytes) => {
                let seconds = self.pending().map(|run| self.weight(run)).sum::<f64>();
                format!("{counts}, in roughly {} and {}.", format::seconds(seconds.ceil()), format::bytes(bytes))
            }
            None => format!("{counts}."),
        }
    }

    /// A table of every run, with its estimated time and memory.
    pub fn listing(&self) -> String {
        let row = |Run { planned, estimate, state }: &Run| {
            let problem_id = &self.tasks[planned.problem_index].problem.id;
            vec![
                if self.config.data.len() > 1 { problem_id.dataset.clone() } else { String::new() },
                if self.config.model.kernel.as_ref().is_some_and(|kernels| kernels.len() > 1) {
                    problem_id.kernel.clone()
                } else {
                    String::new()
                },
                self.methods[planned.method_index].variant.label.clone(),
                problem_id.n.to_string(),
                planned.m.map(|m| m.to_string()).unwrap_or_default(),
                planned.repeat.to_string(),
                estimate.map(|estimate| format::seconds(self.rate.seconds(estimate))).unwrap_or_default(),
                estimate.map(|estimate| format::bytes(estimate.bytes)).unwrap_or_default(),
                match state {
                    State::Saved(_) => "saved".into(),
                    State::Refused(reason) => reason.clone(),
                    State::Pending => "to run".into(),
                    State::OtherShard => format!("for shard {}", planned.shard),
                },
            ]
        };
        let header = ["data set", "kernel", "method", "n", "m", "repeat", "time", "memory", "state"];
        let caption = "Time and memory are estimates, from counts of operations and this machine's speed.";
        Table::new(caption.into(), &header, &[0, 1, 2, 8], self.runs.iter().map(row).collect()).plain()
    }
}
