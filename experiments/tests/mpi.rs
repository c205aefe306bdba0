//! Fits under a real `mpirun`, on this machine.

use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use sparsegp::*;

const SPARSEGP: &str = env!("CARGO_BIN_EXE_sparsegp");
const ROWS: usize = 4001;

/// Runs a program on this many ranks. Arguments are split at spaces.
fn mpirun(directory: &Path, ranks: usize, program: impl AsRef<Path>, arguments: &str) -> Output {
    let mut command = Command::new("mpirun");
    // A hang becomes a failure. Ranks talk through shared memory alone.
    command.args(["--timeout", "120", "--oversubscribe", "--mca", "btl", "self,vader", "-n", &ranks.to_string()]);
    // Containers often run tests as root.
    command.env("OMPI_ALLOW_RUN_AS_ROOT", "1").env("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    command
        .arg(program.as_ref())
        .args(arguments.split(' '))
        .current_dir(directory)
        .output()
        .expect("mpirun is installed")
}

fn row(index: usize) -> [f64; 4] {
    let [a, b, c, noise] = [1.0, 2.0, 3.0, 5.0].map(|k: f64| (k.sqrt() * (index * index) as f64).sin());
    [a, b, c, (3.0 * a).sin() + b * c + 0.1 * noise]
}

fn create_data_directory(change: impl Fn(usize, String) -> String) -> tempfile::TempDir {
    let line = |index| change(index, row(index).map(|value| value.to_string()).join(",")) + "\n";
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("data.csv"), format!("a,b,c,y\n{}", (0..ROWS).map(line).collect::<String>()))
        .unwrap();
    directory
}

struct OneRank;

impl Reduce for OneRank {
    fn rank(&self) -> usize {
        0
    }

    fn ranks(&self) -> usize {
        1
    }

    fn sum(&self, _: &mut [f64]) {}
}

/// The objective and gradient of VFE and FITC with Matérn 5/2, as seen by a rank that makes only its own rows.
fn objectives(communicator: Communicator<'_>) -> Vec<(f64, Vec<f64>)> {
    let inputs = |[a, b, c, _]: [f64; 4]| [a, b, c];
    let (x, y): (Vec<_>, Vec<_>) =
        (communicator.rank()..ROWS).step_by(communicator.ranks()).map(row).map(|it| (inputs(it), it[3])).unzip();
    let z: Vec<_> = (ROWS..ROWS + 100).map(row).map(inputs).collect();
    let data = Data::new(&x, &y).unwrap().among(communicator);
    let evaluate = |(approximation, lengthscale)| {
        let prior = Prior::new(Matern52::default().lengthscale(lengthscale)).resolve(data).unwrap();
        let model = LowRank::on_points(prior, approximation, z.as_matrix()).unwrap();
        model.with_free_points().value_and_gradient(data, &Run::default()).unwrap()
    };
    // VFE defers whitening at the shortest. At the longest, the rounding error of that would show.
    [0.3, 1.0, 4.0].iter().flat_map(|&at| [(Approximation::Vfe, at), (Approximation::Fitc, at)]).map(evaluate).collect()
}

#[test]
fn ranks_give_the_same_objective_and_gradient() {
    // The test starts copies of itself, which do the comparing.
    if std::env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        let world = World::join().unwrap();
        for ((value, gradient), (expected, derivatives)) in
            objectives(world.team()).into_iter().zip(objectives(Communicator::new(&OneRank)))
        {
            let largest = derivatives.iter().fold(0.0, |largest: f64, derivative| largest.max(derivative.abs()));
            let error = gradient
                .iter()
                .zip(derivatives)
                .fold(0.0, |error: f64, (own, derivative)| error.max((own - derivative).abs()));
            println!("compared: {:.1e}, {:.1e}", (value / expected - 1.0).abs(), error / largest);
            assert!((value / expected - 1.0).abs() < 1e-8 && error < 1e-8 * largest);
        }
        return world.finish();
    }
    for ranks in [1, 2, 4] {
        let arguments = "ranks_give_the_same_objective_and_gradient --exact --nocapture";
        let output = mpirun(Path::new("."), ranks, std::env::current_exe().unwrap(), arguments);
        let said = String::from_utf8_lossy(&output.stdout);
        println!("{said}");
        assert!(output.status.success() && said.matches("compared").count() == 6 * ranks, "{output:?}");
    }
}

#[test]
fn the_command_fits_the_same_model_on_any_number_of_ranks() {
    let directory = create_data_directory(|_, line| line);
    let fit = |ranks| {
        let arguments = "fit data.csv --method vfe -m 40 --max-evals 50 --json --out model.sgp";
        let output = mpirun(directory.path(), ranks, SPARSEGP, arguments);
        assert!(output.status.success(), "{output:?}");
        let json: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!((&json["n"], &json["m"]), (&ROWS.into(), &40.into()));
        ModelFile::load(directory.path().join("model.sgp")).unwrap()
    };
    let alone = fit(1);
    for split in [2, 4].map(fit) {
        assert_eq!(split.schema, alone.schema);
        let (found, expected) = (split.model.report().objective, alone.model.report().objective);
        assert!((found / expected - 1.0).abs() < 1e-6, "{found} for {expected}");
    }
}

#[test]
fn one_ranks_failure_ends_the_job_and_leaves_the_old_model() {
    // Only rank 2 holds this row.
    let directory = create_data_directory(|index, line| if index == 3002 { "0,0,1e200,0".into() } else { line });
    std::fs::write(directory.path().join("model.sgp"), "old").unwrap();
    let output = mpirun(directory.path(), 4, SPARSEGP, "fit data.csv --out model.sgp");
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && message.contains("rank 2 of 4: data.csv, line 3004"), "{output:?}");
    assert_eq!(std::fs::read(directory.path().join("model.sgp")).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 2);
}

#[test]
fn what_cannot_be_split_is_refused() {
    // Each rank sees only one of the two classes.
    let directory = create_data_directory(|index, _| format!("{index},0,0,{}", index % 2));
    for (arguments, reason) in [
        ("fit data.csv", "classes"),
        ("fit data.csv --likelihood gaussian --method exact", "does not support MPI"),
        ("fit data.csv --plot fit.svg", "--plot"),
        (
            &format!("fit data.csv --likelihood gaussian : -n 1 {SPARSEGP} fit data.csv --likelihood gaussian -m 9"),
            "the same",
        ),
    ] {
        let output = mpirun(directory.path(), 2, SPARSEGP, arguments);
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(reason), "{output:?}");
    }
}
