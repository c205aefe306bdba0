//! `cargo bench --bench peers -- WORKLOAD...` prints a JSON line for each [`Workload`], as `compare.py` does for
//! the peers. Without arguments it runs those in `workloads.txt`.

mod kin40k;

use std::process::Command;

use sparsegp::Data;
use sparsegp_benches::{Result, Workload, arguments, best_time};

/// The peak resident memory of this process, where the system reports it.
fn peak_mb() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix("kB")?;
    Some(kilobytes.trim().parse::<u64>().ok()? / 1024)
}

fn time(text: &str) -> Result<(f64, f64)> {
    let workload: Workload = text.parse()?;
    if workload.operation == "kin40k-learn" {
        return kin40k::time_to_bound();
    }
    let (x, y) = workload.data();
    let mut job = workload.job(Data::new(&x, &y)?)?;
    let check = job()?;
    Ok((best_time(2.0, job)?, check))
}

fn main() -> Result<()> {
    let mut workloads: Vec<String> = arguments().into_iter().filter(|argument| !argument.starts_with("--")).collect();
    if let [text] = &workloads[..] {
        let (seconds, check) = time(text).map_err(|error| format!("{text}: {error}"))?;
        let (text, peak_mb) = (serde_json::json!(text), serde_json::json!(peak_mb()));
        println!(
            r#"{{"workload": {text}, "peer": "sparsegp", "seconds": {seconds:.6}, "peak_mb": {peak_mb}, "check": {check:?}}}"#
        );
        return Ok(());
    }
    if workloads.is_empty() {
        workloads = include_str!("workloads.txt").lines().map(String::from).collect();
    }
    // A process each, so that one workload's peak memory is not another's.
    for workload in workloads {
        if !Command::new(std::env::current_exe()?).arg(&workload).status()?.success() {
            return Err(format!("{workload} failed").into());
        }
    }
    Ok(())
}
