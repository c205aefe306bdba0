//! What the results say: the answer, the cautions and the table of runs.

use super::view::{Column, Group, View};
use crate::results::{Row, machines};
use crate::table::Table;
use sparsegp::format::{self, number, percent};

/// Coverage of the 95% interval below this is pointed out.
const POOR_COVERAGE: f64 = 0.85;

fn least<'a>(groups: impl Iterator<Item = &'a Group<'a>>, column: Column) -> Option<&'a Group<'a>> {
    let scored = groups.filter(|group| group.all_worked()).filter_map(|group| Some((group.median(column)?, group)));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, group)| group)
}

fn cheapest<'a>(view: &'a View, is_good: impl Fn(&Group) -> bool) -> Option<&'a Group<'a>> {
    least(view.groups().filter(|group| is_good(group)), Row::seconds)
}

/// `None` unless one kind of machine timed both.
fn speed_up(view: &View, group: &Group) -> Option<f64> {
    (machines(view.exact.rows.iter().chain(&group.rows).copied()).len() <= 1).then_some(())?;
    Some(view.exact.median(Row::seconds)? / group.median(Row::seconds)?)
}

fn cell(group: &Group, column: Column, write: fn(f64) -> String) -> String {
    group.median(column).map(write).unwrap_or_default()
}

fn times(ratio: f64) -> String {
    format!("{}×", number(ratio))
}

fn run_name(group: &Group) -> String {
    group.m.map_or(group.label.into(), |m| format!("{} at m = {m}", group.label))
}

/// The finding in a sentence or two.
pub fn headline(view: &View) -> String {
    let baseline = view.baseline();
    let timing = |group: &Group| {
        let (own, exact) =
            (cell(group, Row::seconds, format::seconds), cell(&view.exact, Row::seconds, format::seconds));
        match speed_up(view, group) {
            Some(ratio @ 1.0..) => format!("It takes {own}, {} faster than {baseline}'s {exact}.", times(ratio)),
            Some(_) => format!("It takes {own}, so {baseline}, at {exact}, is the better choice here."),
            None => format!("It takes {own}; {baseline} was timed on another kind of machine."),
        }
    };
    let mut tolerances = view.results.manifest.tolerances.clone();
    tolerances.sort_by(f64::total_cmp);
    let met =
        tolerances.iter().find_map(|&tolerance| Some((tolerance, cheapest(view, |group| group.meets(tolerance))?)));
    if let Some((tolerance, group)) = met {
        format!(
            "{} is the cheapest run within {tolerance} of {baseline} in mean_error and kl. {}",
            run_name(group),
            timing(group)
        )
    } else if let Some(group) = least(view.groups(), |row| row.mean_error) {
        let (error, kl) = (cell(group, |row| row.mean_error, number), cell(group, |row| row.kl, number));
        let closest = format!("The closest mean is that of {} (mean_error {error}, kl {kl}).", run_name(group));
        format!("No run meets a tolerance on both mean_error and kl. {closest} {}", timing(group))
    } else if let Some(group) = least(view.groups(), |row| row.nlpd) {
        let (nlpd, seconds) = (cell(group, |row| row.nlpd, number), cell(group, Row::seconds, format::seconds));
        format!(
            "Without {baseline} to compare with, the best test NLPD is {nlpd}, by {} in {seconds}.",
            run_name(group)
        )
    } else {
        "No approximation has finished.".into()
    }
}

/// For each tolerance, the cheapest run that meets it.
pub fn answers(view: &View) -> Option<Table> {
    let mut rows = Vec::new();
    for &tolerance in &view.results.manifest.tolerances {
        let both = cheapest(view, |group| group.meets(tolerance));
        let mean = cheapest(view, |group| group.median(|row| row.mean_error).is_some_and(|error| error <= tolerance));
        let mean = mean.filter(|_| both.is_none());
        for (scope, group) in
            [("mean_error and kl", both)].into_iter().chain(mean.map(|group| ("mean_error only", Some(group))))
        {
            let mut row = vec![tolerance.to_string(), scope.into(), group.map_or("none", |group| group.label).into()];
            row.extend(group.into_iter().flat_map(|group| {
                [
                    group.m.unwrap_or_default().to_string(),
                    cell(group, |row| row.mean_error, number),
                    cell(group, |row| row.kl, number),
                    cell(group, Row::seconds, format::seconds),
                    speed_up(view, group).map(times).unwrap_or_default(),
                ]
            }));
            row.resize(8, String::new());
            rows.push(row);
        }
    }
    let header = ["tolerance", "on", "cheapest method", "m", "mean_error", "kl", "time", "speed-up"];
    let caption = format!(
        "{}: the cheapest run within each tolerance. Time is to fit and predict.{}",
        view.name_and_size(),
        view.unlike_machines()
    );
    view.has_exact().then(|| Table::new(caption, &header, &[1, 2], rows))
}

/// Every method at every m, and the reference models.
pub fn runs(view: &View) -> Table {
    let row = |group: &Group| {
        let failed = group.rows.iter().filter(|row| !row.is_ok()).count();
        vec![
            group.label.into(),
            group.m.map(|m| m.to_string()).unwrap_or_default(),
            cell(group, |row| row.mean_error, number),
            cell(group, |row| row.kl, number),
            cell(group, |row| row.probability_error, number),
            cell(group, |row| row.rmse, number),
            cell(group, |row| row.error, percent),
            cell(group, |row| row.nlpd, number),
            cell(group, |row| row.crps, number),
            cell(group, |row| row.coverage, percent),
            cell(group, |row| row.calibration_error, number),
            if view.learns() { cell(group, |row| row.noise, number) } else { String::new() },
            cell(group, |row| row.fit_seconds, format::seconds),
            cell(group, |row| row.predict_seconds, format::seconds),
            cell(group, |row| row.peak_mb, number),
            if failed > 0 { format!("{failed} of {}", group.rows.len()) } else { String::new() },
        ]
    };
    let header = [
        "method",
        "m",
        "mean_error",
        "kl",
        "probability_error",
        "rmse",
        "error",
        "nlpd",
        "crps",
        "coverage",
        "calibration_error",
        "noise",
        "fit",
        "predict",
        "peak MB",
        "no result",
    ];
    let medians = if view.repeats() > 1 { format!(" Medians of {} repeats.", view.repeats()) } else { String::new() };
    let caption = format!("{}. {}{medians}{}", view.name_and_size(), view.protocol(), view.unlike_machines());
    let rows = [&view.exact].into_iter().chain(view.groups()).chain(&view.references).map(row).collect();
    Table { key_column_count: 2, ..Table::new(caption, &header, &[0], rows) }
}

/// What a reader must know before trusting the numbers.
pub fn cautions(view: &View) -> Vec<String> {
    let mut cautions = Vec::new();
    if !view.unlike_machines().is_empty() {
        let counts = machines(view.groups().chain([&view.exact]).flat_map(|group| group.rows.iter().copied()));
        let counts: Vec<String> = counts.iter().map(|(machine, runs)| format!("{runs} on {machine}")).collect();
        cautions
            .push(format!("Runs were timed on unlike machines, so only their errors compare: {}.", counts.join("; ")));
    }
    if let Some(cost) = view.extrapolation() {
        cautions.push(format!(
            "Extrapolated from {} rows, not measured: the exact GP would take about {} to fit and need {}.",
            format::count(cost.from_rows),
            format::seconds(cost.fit_seconds),
            format::bytes(cost.peak_mb * 1e6)
        ));
    }
    // Each split has its own evidence, and bounds are computed in the first repeat.
    let rows = view.groups().flat_map(|group| &group.rows).filter(|row| row.repeat == 1);
    let lower = rows.clone().filter_map(|row| row.lower_bound).reduce(f64::max);
    if let Some((lower, upper)) =
        lower.zip(rows.filter_map(|row| row.upper_bound).reduce(f64::min)).filter(|_| !view.has_exact())
    {
        cautions.push(format!(
            "The exact log marginal likelihood lies between {:.1} and {:.1}.",
            lower - 0.05,
            upper + 0.05
        ));
    }
    if view.problem.hyperparameters.as_ref().is_some_and(|values| values.converged == Some(false)) {
        cautions.push("Learning the shared hyperparameters stopped before it converged.".into());
    }
    let is_unmeasured = |group: &&Group| group.rows.iter().any(|row| row.is_ok() && row.peak_mb.is_none());
    let mut unmeasured: Vec<&str> = view.groups().filter(is_unmeasured).map(|group| group.label).collect();
    unmeasured.dedup();
    if !unmeasured.is_empty() {
        cautions.push(format!("Memory was not measured for {}.", format::join_words(&unmeasured, "and")));
    }
    let methods = view.curves.iter().map(|curve| &curve.groups[..]).chain([std::slice::from_ref(&view.exact)]);
    for groups in methods {
        let runs_where = |is_meant: &dyn Fn(&Group) -> bool| {
            let meant: Vec<&Group> = groups.iter().filter(|group| is_meant(group)).collect();
            let sizes: Vec<String> = meant.iter().filter_map(|group| Some(group.m?.to_string())).collect();
            let label = meant.first()?.label;
            Some(if sizes.is_empty() { label.into() } else { format!("{label} at m = {}", sizes.join(", ")) })
        };
        let is_poor = |group: &Group| group.median(|row| row.coverage).is_some_and(|share| share < POOR_COVERAGE);
        if let Some(runs) = runs_where(&is_poor) {
            let worst = groups.iter().filter_map(|group| group.median(|row| row.coverage)).fold(1.0, f64::min);
            cautions.push(format!(
                "Poor coverage, {runs}: 95% intervals hold as few as {} of the test targets.",
                percent(worst)
            ));
        }
        cautions.extend(runs_where(&|group| group.has_unconverged_run()).map(|runs| format!("Not converged: {runs}.")));
        let mut reasons: Vec<&str> = groups.iter().flat_map(|group| &group.rows).map(|row| &*row.status).collect();
        reasons.sort_unstable();
        reasons.dedup();
        for reason in reasons.into_iter().filter(|&reason| reason != Row::OK) {
            let runs = runs_where(&|group| group.rows.iter().any(|row| row.status == reason));
            cautions.extend(runs.map(|runs| format!("No result, {runs}: {reason}.")));
        }
    }
    cautions
}
