//! The study's findings, as Markdown.

use sparsegp::Method;
use sparsegp::format::count;
use sparsegp_experiments::results::Machine;

use crate::measure::Sample;
use crate::sizes::{Axis, EXACT_ROWS, INPUTS, M, POINTS_PER_NEIGHBOR, QUERIES, ROWS};
use crate::{ACTIONS, Study, theory};

/// The least-squares slope of log time in log size, over the three largest sizes.
fn exponent(samples: &[&Sample]) -> Option<f64> {
    let points = samples.last_chunk::<3>()?.map(|sample| (sample.value().ln(), sample.seconds.ln()));
    let centre = points.iter().map(|(x, _)| x).sum::<f64>() / 3.0;
    let spread: f64 = points.iter().map(|(x, _)| (x - centre).powi(2)).sum();
    Some(points.iter().map(|(x, y)| (x - centre) * y).sum::<f64>() / spread)
}

/// The n from which the method stays faster than the exact GP, interpolated on log scales.
fn overtakes(study: &Study, method: Method, action: &str) -> Option<String> {
    let exact = study.along(Axis::N, Method::Exact, action);
    let lead = |(own, exact): (&Sample, &Sample)| (own.value(), (exact.seconds / own.seconds).ln());
    let leads: Vec<(f64, f64)> = study.along(Axis::N, method, action).into_iter().zip(exact).map(lead).collect();
    let Some(last_behind) = leads.iter().rposition(|&(_, lead)| lead <= 0.0) else {
        return Some(format!("under {}", leads.first()?.0));
    };
    let ((low, behind), (high, ahead)) = (leads[last_behind], *leads.get(last_behind + 1)?);
    Some(count((low * (high / low).powf(behind / (behind - ahead)) / 10.0).round() as usize * 10))
}

fn row(study: &Study, method: Method, action: &str) -> String {
    let along = |axis| study.along(axis, method, action);
    let power = |axis| {
        let theory = theory::exponent(axis, method, action);
        exponent(&along(axis)).map(|measured| format!("{:.2} ({theory})", (measured * 100.0).round() / 100.0 + 0.0))
    };
    let threads = along(Axis::Threads);
    let ends = threads.first().zip(threads.last());
    let cells = [
        power(Axis::N),
        power(Axis::M),
        exponent(&along(Axis::D)).map(|measured| format!("{measured:.2}")),
        ends.map(|(_, all)| count(all.n)),
        ends.and_then(|(_, all)| Some(format!("{:.0} ({:.0}%)", all.gflops?, all.percent_of_peak()?))),
        ends.map(|(one, all)| format!("{:.2}", one.seconds / all.seconds)),
        overtakes(study, method, action),
    ];
    format!("| `{method}` | {} |\n", cells.map(Option::unwrap_or_default).join(" | "))
}

pub fn markdown(study: &Study) -> String {
    let Machine { cpu, threads, .. } = Machine::current();
    let mut text = format!(
        "# Scaling\n\n\
         Written by `cargo bench --bench scaling` on {cpu} with {threads} threads. Every measurement is in \
         `scaling.csv`.\n\n\
         One size varies at a time from n = {} ({} for the exact GP), m = {M}, d = {INPUTS} and {} queries, with a \
         Matérn 5/2 kernel\nand fixed hyperparameters. The inducing points are the first m rows. SVGP's gradient is \
         that of one batch of 1,024 rows.\n`kronecker` has a full grid of two inputs and `toeplitz` a series, both \
         queried between their cells. For them and `cg`,\nthe gradient is a fit followed by `evidence_gradient`.\n\
         `vecchia` has m/{POINTS_PER_NEIGHBOR} neighbors and `vif` 30. Their fits include the search for neighbors, \
         and their gradients do not.\n\n\
         - Exponents are fitted to the three largest sizes. Theory is in brackets, without logarithms; in d it is at \
         most 1.\n\
         - GFLOP/s and the speed-up from 1 to {threads} threads are measured at the n beside them, with m = {}.\n\
         - GFLOP/s counts the operations that are executed in matrix products, triangular solves and \
         factorisations.\n  Work that a shortcut saves is not counted, and nor are kernel evaluations. The peak is \
         faer's plain matrix product.\n\
         - The two sides of each speed-up and each share of the peak are timed in turns, and the best of each is \
         taken.\n\
         - The last column is the n from which the method is faster than the exact GP.\n",
        count(ROWS),
        count(EXACT_ROWS),
        count(QUERIES),
        2 * M,
    );
    for (action, title) in ACTIONS {
        text += &format!(
            "\n## {title}\n\n| method | exponent in n | in m | in d | at n | GFLOP/s (of peak) | speed-up | overtakes at n |\n{}|\n",
            "|---".repeat(8)
        );
        text.extend(study.methods.iter().map(|&method| row(study, method, action)));
    }
    text + "\n![Against n](n.svg)\n![Against m](m.svg)\n![Against d](d.svg)\n![Against threads](threads.svg)\n\
            ![Share of the peak](peak.svg)\n"
}
