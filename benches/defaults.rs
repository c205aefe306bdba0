//! `cargo bench --bench defaults -- [--peers=gpboost,boosting|none] [--timeout=SECONDS] [--seed=N] FILE[:ROWS]...` makes
//! a default fit to each file, beside each peer's, and prints a Markdown row of their scores and times.
//!
//! Every tenth row is a test row or, with `:ROWS`, every row after that many. A time covers fitting and predicting.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use sparsegp::format::number;
use sparsegp::*;
use sparsegp_benches::{Result, arguments, read_csv};

fn find_option(name: &str) -> Option<String> {
    arguments().iter().find_map(|text| Some(text.strip_prefix(&format!("--{name}="))?.to_owned()))
}

/// The peer's cell of the table. It reads the rows as raw doubles, the training rows first.
fn run_peer(peer: &str, train: Data<'_>, test: Data<'_>) -> Result<String> {
    let timeout = find_option("timeout").unwrap_or_else(|| "900".into());
    let mut child = Command::new("python3")
        .args(["-B", "default_fit.py", peer, &train.rows().to_string(), &train.inputs().to_string(), &timeout])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/peers"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let rows = [train, test].into_iter().flat_map(|data| data.x().row_iter().zip(data.y().row_iter()));
    let bytes: Vec<u8> = rows.flat_map(|(x, y)| x.iter().chain(y.iter())).flat_map(|it| it.to_le_bytes()).collect();
    child.stdin.take().ok_or("no pipe to the peer")?.write_all(&bytes)?;
    let output = child.wait_with_output()?;
    output.status.success().ok_or_else(|| format!("{peer} failed"))?;
    // A peer may print notes of its own before the result.
    Ok(String::from_utf8(output.stdout)?.lines().last().unwrap_or_default().into())
}

/// The method, the kernel's families and any logarithms.
fn describe_choice(model: &Model) -> String {
    let leaves = model.prior().kernel.list_leaves();
    let names = leaves.iter().map(|(leaf, _)| leaf.to_string().split('(').next().unwrap_or_default().to_owned());
    let logarithm = (!model.parts().is_empty()).then(|| "logarithms".to_owned());
    format!("{}: {}", model.method(), names.chain(logarithm).collect::<Vec<_>>().join(", "))
}

fn main() -> Result<()> {
    let peers = find_option("peers").unwrap_or_else(|| "gpboost,boosting".into());
    let peers: Vec<&str> = peers.split(',').filter(|peer| *peer != "none").collect();
    let gp = Gp::default().seed(find_option("seed").map_or(Ok(0), |seed| seed.parse())?);
    let files: Vec<String> = arguments().into_iter().filter(|text| !text.starts_with("--")).collect();
    if !files.is_empty() {
        let columns = [&["data", "rows", "chosen", "sparsegp"], &peers[..]].concat();
        println!("| {} |\n{}|", columns.join(" | "), "|---".repeat(columns.len()));
    }
    for file in &files {
        let split = file.rsplit_once(':').and_then(|(path, rows)| Some((path, rows.parse::<usize>().ok()?)));
        let path = Path::new(split.map_or(file.as_str(), |(path, _)| path));
        let (x, y) = read_csv(path)?;
        let is_test = |&row: &usize| split.map_or(row % 10 == 9, |(_, training_rows)| row >= training_rows);
        let (data, (test, train)): (_, (Vec<_>, Vec<_>)) = (Data::new(&x, &y)?, (0..x.nrows()).partition(is_test));
        let (train, test, started) = (data.gather(&train), data.gather(&test), Instant::now());
        let model = gp.fit_data(train.view(), Hyperparameters::Learn)?;
        let Scores { rmse, nlpd, .. } = model.score_data(test.view())?;
        let mut cells = vec![
            path.file_stem().unwrap_or_default().display().to_string(),
            format::count(train.view().rows()),
            describe_choice(&model),
            format!("{} / {nlpd:.3}, {} s", number(rmse), number(started.elapsed().as_secs_f64())),
        ];
        for peer in &peers {
            cells.push(run_peer(peer, train.view(), test.view())?);
        }
        println!("| {} |", cells.join(" | "));
    }
    Ok(())
}
