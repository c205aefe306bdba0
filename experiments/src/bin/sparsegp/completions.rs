//! `sparsegp completions`.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::console::Console;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(sparsegp completions bash)
  sparsegp completions zsh > ~/.zfunc/_sparsegp
  sparsegp completions fish > ~/.config/fish/completions/sparsegp.fish")]
pub struct Args {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    // The generator panics if a write fails, as it would on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "sparsegp", &mut script);
    console.stream(|out| out.write_all(&script))
}
