//! Refusing jobs that cannot fit, before they start.

use std::sync::LazyLock;

use sysinfo::{Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::{Error, Result};

/// Jobs under this size go ahead without asking the system.
const ALWAYS_FITS: f64 = 6.4e7;

/// The bytes of memory that this process may use: the least of the machine's, its control group's, its resource limits
/// and its Slurm allocation. Infinite where the system does not say.
pub fn machine_memory() -> f64 {
    static BYTES: LazyLock<f64> = LazyLock::new(|| {
        let mut limits = System::new().map_or(Vec::new(), list_system_limits);
        limits.extend(read_slurm_limit());
        limits.into_iter().fold(f64::INFINITY, f64::min)
    });
    *BYTES
}

fn list_system_limits(mut system: System) -> Vec<f64> {
    system.refresh_memory();
    let total_memory = system.total_memory();
    let process = sysinfo::get_current_pid().ok().and_then(|pid| {
        let refresh_kind = ProcessRefreshKind::nothing().with_memory();
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, refresh_kind);
        system.process(pid)
    });
    let cgroup_limit = process.and_then(Process::cgroup_limits).map(|limits| limits.total_memory);
    // Zero means that the system does not say.
    let totals = [total_memory].into_iter().chain(cgroup_limit).filter(|&bytes| bytes > 0);
    totals.chain(process.and_then(read_resource_limit)).map(|bytes| bytes as f64).collect()
}

/// What `ulimit -v` and `ulimit -d` leave, after the pages that `process` has already.
#[cfg(target_os = "linux")]
fn read_resource_limit(process: &Process) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};

    let usage = [(Resource::As, process.virtual_memory()), (Resource::Data, process.memory())];
    usage.into_iter().filter_map(|(resource, used)| Some(getrlimit(resource).current?.saturating_sub(used))).min()
}

#[cfg(not(target_os = "linux"))]
fn read_resource_limit(_process: &Process) -> Option<u64> {
    None
}

/// The memory that Slurm allocated to this job, which it may enforce by polling rather than by a control group. Its unit
/// is the MiB, and 0 means the whole node.
fn read_slurm_limit() -> Option<f64> {
    let number = |name| std::env::var(name).ok()?.parse::<f64>().ok().filter(|&number| number > 0.0);
    let by_cpu = || Some(number("SLURM_MEM_PER_CPU")? * number("SLURM_CPUS_ON_NODE")?);
    Some(number("SLURM_MEM_PER_NODE").or_else(by_cpu)? * f64::from(1 << 20))
}

/// Fails with [`Error::TooLarge`] if `bytes` is more than [`machine_memory`].
pub fn check_memory(bytes: f64, job: impl FnOnce() -> String, advice: &'static str) -> Result<()> {
    if bytes <= ALWAYS_FITS || bytes <= machine_memory() {
        return Ok(());
    }
    Err(Error::TooLarge { job: job(), bytes, available: machine_memory(), advice })
}
