//! `cargo bench --bench scaling -- [--long] [--out DIR] [METHOD...]` measures time and memory against n, m, d and
//! threads, and writes a CSV, figures and a summary to `results/scaling`.

mod figures;
mod measure;
mod sizes;
mod summary;
mod theory;

use std::path::PathBuf;

use measure::{Bench, Sample};
use sizes::Axis;
use sparsegp::Method;
use sparsegp_benches::{Result, arguments};
use sparsegp_experiments::{files, memory};

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::COUNTING;

const METHODS: [Method; 15] = {
    use Method::*;
    [Exact, Subset, Fitc, Dtc, Vfe, VfeTight, PowerEp, Svgp, Nystrom, Rff, Vecchia, Vif, Cg, Kronecker, Toeplitz]
};
/// Each action, and its title.
const ACTIONS: [(&str, &str); 3] = [("fit", "Fit"), ("grad", "Objective and gradient"), ("predict", "Predict")];

/// Everything that one run measured.
struct Study {
    samples: Vec<Sample>,
    methods: Vec<Method>,
}

impl Study {
    fn along(&self, axis: Axis, method: Method, action: &str) -> Vec<&Sample> {
        self.samples.iter().filter(|s| s.axis == axis && s.method == method && s.action == action).collect()
    }
}

fn main() -> Result<()> {
    let (mut long, mut methods) = (false, Vec::new());
    let mut directory = PathBuf::from(concat!(env!("CARGO_MANIFEST_DIR"), "/../results/scaling"));
    let mut arguments = arguments().into_iter();
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--long" => long = true,
            "--out" => directory = arguments.next().ok_or("--out needs a directory")?.into(),
            name => methods.push(name.parse()?),
        }
    }
    if methods.is_empty() {
        methods = METHODS.into();
    }
    files::create_directory(&directory)?;
    let (mut study, bench) = (Study { samples: Vec::new(), methods }, Bench::new()?);
    for &method in &study.methods {
        eprintln!("timing {method}");
        for (axis, (action, _)) in Axis::ALL.into_iter().flat_map(|axis| ACTIONS.map(|action| (axis, action))) {
            for workload in axis.workloads(method, action, long)? {
                study.samples.extend(bench.measure(axis, method, action, &workload)?);
            }
        }
    }
    let mut csv = csv::Writer::from_writer(Vec::new());
    study.samples.iter().try_for_each(|sample| csv.serialize(sample))?;
    files::write(&directory.join("scaling.csv"), csv.into_inner()?)?;
    for (name, figure) in figures::all(&study) {
        let drawing = figure.draw();
        files::write(&directory.join(name).with_extension("svg"), drawing.svg()?)?;
        files::write(&directory.join(name).with_extension("png"), drawing.png()?)?;
    }
    let summary = summary::markdown(&study);
    files::write(&directory.join("README.md"), &summary)?;
    println!("{summary}");
    Ok(())
}
