//! The machines that time runs.

use std::collections::BTreeMap;

use sysinfo::{CpuRefreshKind, RefreshKind, System};

use super::{Machine, Row};

impl Machine {
    /// This machine, with the current thread pool.
    pub fn current() -> Self {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        Self {
            cpu: system.iter().flat_map(System::cpus).next().map_or("unknown", |cpu| cpu.brand().trim()).to_owned(),
            threads: rayon::current_num_threads(),
            system: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        }
    }
}

impl std::fmt::Display for Machine {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { cpu, threads, system } = self;
        write!(formatter, "{cpu} ({system}) with {threads} thread{}", if *threads == 1 { "" } else { "s" })
    }
}

/// How many of these runs each machine timed.
pub fn machines<'a>(rows: impl IntoIterator<Item = &'a Row>) -> BTreeMap<&'a str, usize> {
    let mut counts = BTreeMap::new();
    for machine in rows.into_iter().filter(|row| row.is_ok()).filter_map(|row| row.machine.as_deref()) {
        *counts.entry(machine).or_default() += 1;
    }
    counts
}
