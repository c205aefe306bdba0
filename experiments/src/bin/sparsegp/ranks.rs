//! Running as one of several ranks, under `mpirun` or `srun`.

use std::process::ExitCode;

use anyhow::Result;
use sparsegp::Communicator;

use crate::console::Console;

/// The number of ranks, or a lower bound on it, if an MPI launcher started this process.
fn count_launched_ranks() -> Option<usize> {
    let read_number = |name| std::env::var(name).ok()?.parse::<usize>().ok();
    // PMIx gives only the rank. Slurm's count is also set for independent tasks, so alone it means nothing.
    let by_pmix =
        || Some(read_number("PMIX_RANK")?.saturating_add(1).max(read_number("SLURM_STEP_NUM_TASKS").unwrap_or(0)));
    read_number("OMPI_COMM_WORLD_SIZE").or_else(|| read_number("PMI_SIZE")).or_else(by_pmix)
}

/// Runs `command` on every rank. Only the root rank prints, unless another has an error of its own.
#[cfg(feature = "mpi")]
pub fn together(console: &Console, command: impl FnOnce(Communicator<'_>, &Console) -> Result<()>) -> ExitCode {
    if count_launched_ranks().is_none() {
        return console.finish(command(Communicator::default(), console));
    }
    let world = match sparsegp::World::join() {
        Ok(world) => world,
        Err(error) => return console.finish(Err(error.into())),
    };
    let communicator = world.team();
    let Err(error) = command(communicator, &if communicator.is_root() { console.clone() } else { Console::new(true) })
    else {
        world.finish();
        return console.finish(Ok(()));
    };
    if !communicator.is_root() {
        // Most errors occur on every rank. The root rank then ends the job first, and the user reads the message once.
        std::thread::sleep(std::time::Duration::from_secs(1));
    }
    console.finish(Err(if communicator.is_root() { error } else { error.context(format!("{communicator:?}")) }))
}

/// Runs `command` in this process alone.
#[cfg(not(feature = "mpi"))]
pub fn together(console: &Console, command: impl FnOnce(Communicator<'_>, &Console) -> Result<()>) -> ExitCode {
    if count_launched_ranks().is_some_and(|ranks| ranks > 1) {
        let advice = "install it with --features mpi, or run it without mpirun or srun --mpi";
        return console.finish(Err(anyhow::anyhow!("this build cannot split a fit among ranks; {advice}")));
    }
    console.finish(command(Communicator::default(), console))
}
