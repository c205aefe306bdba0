//! `sparsegp init`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use sparsegp_experiments::config::TEMPLATE;
use sparsegp_experiments::{Config, files};

use crate::console::Console;

const SCHEMA: &str = "sparsegp.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// The config to write; the schema goes beside it
    #[arg(value_name = "FILE", default_value = "sweep.toml")]
    path: PathBuf,
}

pub fn run(Args { path }: Args, console: &Console) -> Result<()> {
    ensure!(!path.exists(), "{} exists already; name another file", path.display());
    let schema = path.with_file_name(SCHEMA);
    ensure!(path != schema, "{SCHEMA} is the name of the schema; name another file for the config");
    let get_title = |json: &[u8]| Some(serde_json::from_slice::<serde_json::Value>(json).ok()?.get("title")?.clone());
    let is_own_schema =
        |json: Vec<u8>| get_title(&json).is_some_and(|it| Some(it) == get_title(Config::schema().as_ref()));
    ensure!(
        !schema.exists() || std::fs::read(&schema).is_ok_and(is_own_schema),
        "will not write over {}, which is not a schema of sparsegp; move it, or use another directory",
        schema.display()
    );
    path.parent().map_or(Ok(()), files::create_directory)?;
    let text = format!("#:schema ./{SCHEMA}\n{TEMPLATE}");
    let written = sparsegp_atomic::create_new(&path, |out| out.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    files::write(&schema, Config::schema())?;
    console.print(&format!(
        "Wrote {0} and {1}.\nEdit the first, then run: sparsegp sweep {0}\n",
        path.display(),
        schema.display()
    ))
}
