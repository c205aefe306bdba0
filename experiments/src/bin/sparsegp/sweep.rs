//! `sparsegp sweep`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sparsegp_experiments::config::{BUILT_IN, Data};
use sparsegp_experiments::{Config, Progress, Shard, Sweep};

use crate::console::{Console, printable};
use crate::reading::{Columns, Reading};
use crate::sweep_source::SweepSource;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML config, as `sparsegp init` writes [default: a built-in study]
    config: Option<PathBuf>,
    /// Sweep this data file, with default settings or in place of the config's data
    #[arg(long, value_name = "FILE")]
    data: Option<PathBuf>,
    /// Where results go; a sweep resumes from the runs saved there [default: sparsegp-results/NAME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make only part I of N of the runs; all shards share --out [default: this task's index in a Slurm array]
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// List the runs with estimated time and memory, and make none
    #[arg(long)]
    dry_run: bool,
    /// Forget the saved runs and make them all again
    #[arg(long)]
    fresh: bool,
    /// Replace results that are of other data
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    reading: Reading,
}

pub fn run(args: Args, console: &Console) -> Result<()> {
    let selection = serde_json::json!([args.columns.target, args.columns.inputs, args.reading.sheet]);
    let source = SweepSource::new(args.config.as_deref(), args.data.as_deref(), selection);
    let out = args.out.clone().unwrap_or_else(|| source.find_default_directory(&args.name()));
    let (dry_run, fresh, force, config_path) = (args.dry_run, args.fresh, args.force, args.config.clone());
    let shard = if args.shard.is_some() { args.shard } else { Shard::from_slurm()? };
    let plan = Sweep::new(args.config()?).fresh(fresh).shard(shard).plan(&out, console);
    let plan = match config_path {
        Some(path) => plan.with_context(|| path.display().to_string())?,
        None => plan?,
    };
    ensure!(
        force || source.is_recorded_in(&out) || !plan.replaces_other_data(),
        "will not write over {}, which holds results of other data; choose another --out, or add --force",
        out.display()
    );
    if dry_run {
        return console.print(&format!("{}\n{}\n", plan.listing(), printable(&plan.notices().join("\n"))));
    }
    plan.notices().iter().for_each(|notice| console.note(notice));
    source.save(&out)?;
    let results = plan.run(console)?;
    if let Some(shard) = shard.filter(|_| !results.is_finished()) {
        return console.print(&format!(
            "Shard {shard} is done. The last shard to end draws the report; to see what is missing, run: \
             sparsegp report {}\n",
            out.display()
        ));
    }
    console.step("drawing", 1.0);
    crate::report::draw(&results, &out, console)?;
    ensure!(
        results.rows.iter().any(|row| row.m.is_some() && row.is_ok()),
        "no approximation gave a result; results.csv has the reasons"
    );
    Ok(())
}

impl Args {
    /// The default directory's name.
    fn name(&self) -> String {
        let stems = self.config.iter().chain(&self.data).filter_map(|path| path.file_stem());
        let stems: Vec<_> = stems.map(|stem| stem.to_string_lossy()).collect();
        if stems.is_empty() { "built-in".into() } else { stems.join("-") }
    }

    fn config(self) -> Result<Config> {
        let is_data = |ending: &OsStr| {
            ["csv", "tsv", "xlsx", "npy", "gz", "parquet", "arff", "libsvm"]
                .iter()
                .any(|it| ending.eq_ignore_ascii_case(it))
        };
        let mut config = match (&self.config, &self.data) {
            (Some(path), _) if path.extension().is_some_and(is_data) => {
                bail!("{0} looks like data, not a config; use --data {0}", path.display())
            }
            (Some(path), _) => Config::read(path)?,
            (None, Some(_)) => Config::new(Data::default()),
            (None, None) => Config::parse(BUILT_IN)?,
        };
        if self.data.is_none() && self.columns == Columns::default() && self.reading == Reading::default() {
            return Ok(config);
        }
        let [data] = &mut config.data.0[..] else { bail!("options for the data need a config with just one data set") };
        if let Some(path) = self.data {
            // The config's paths start from its own directory, and this one from the working directory.
            let path = if self.config.is_some() && path != Path::new("-") { std::path::absolute(path)? } else { path };
            ensure!(data.test_path.is_none(), "--data cannot replace data that has a `test_path`");
            let replaced = Data { name: None, url: None, sha256: None, path: Some(path), ..data.clone() };
            *data = Data { synthetic: None, dimensions: None, noise: None, kernel: None, ..replaced };
            config.title = None;
        }
        let (columns, reading) = (self.columns, self.reading);
        data.target = columns.target.or(data.target.take());
        data.inputs = columns.inputs.or(data.inputs.take());
        data.categorical = columns.categorical.or(data.categorical.take());
        data.drop_missing |= reading.drop_missing;
        data.sheet = reading.sheet.or(data.sheet.take());
        data.decimal = reading.decimal.or(data.decimal);
        data.date_order = reading.date_order.or(data.date_order);
        data.header = reading.header.or(data.header);
        data.encoding = reading.encoding.or(data.encoding);
        Ok(config)
    }
}
