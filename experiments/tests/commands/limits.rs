//! What the environment of a process allows it.

use crate::*;

/// The standard error of a command that must exit with 1.
fn read_refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_fit_beyond_the_memory_limit_is_refused() {
    let directory = Directory::new();
    directory.write("long.csv", table("x,y", (0..16_000).map(f64::from).map(|x| [x, x.sin()])));
    let line = format!("fit long.csv --method exact {FIXED} --threads 1");
    let message = read_refusal(directory.command(&line).env("SLURM_MEM_PER_NODE", "1000"));
    assert_mentions(&message, &["needs 2.0 GB", "is 1.0 GB"]);
    for option in ["-v", "-d"].iter().filter(|_| cfg!(target_os = "linux")) {
        let script = format!("ulimit {option} 1500000 && exec \"$0\" \"$@\"");
        let mut shell = Command::new("sh");
        shell.current_dir(&directory.0).args(["-c", &script, env!("CARGO_BIN_EXE_sparsegp")]);
        assert_mentions(&read_refusal(shell.args(line.split_whitespace())), &["needs 2.0 GB"]);
    }
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_several_ranks() {
    let (directory, line) = (Directory::new(), format!("fit b.csv {FIXED} --out b.sgp"));
    let launches: [&[_]; 3] =
        [&[("PMI_SIZE", "2")], &[("PMIX_RANK", "0"), ("SLURM_STEP_NUM_TASKS", "2")], &[("PMIX_RANK", "1")]];
    for variables in launches {
        assert_mentions(&read_refusal(directory.command(&line).envs(variables.iter().copied())), &["--features mpi"]);
    }
    assert!(!directory.has("b.sgp"));
    let single_rank = [("PMIX_RANK", "0"), ("SLURM_STEP_NUM_TASKS", "1")];
    assert!(directory.command(&line).envs(single_rank).output().unwrap().status.success());
}
