//! Sweeps a method of your own beside the library's: here, a committee of exact GPs on m rows each.
//!
//! Run it with `cargo run --release -p sparsegp-experiments --example own_method`.

use std::path::Path;

use sparsegp_experiments::sparsegp::{Estimator, Exact, Prediction};
use sparsegp_experiments::{Approximation, Config, Fitted, Job, Result, Sweep, memory, report};

// Fills the `peak_mb` column.
#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::COUNTING;

/// The Bayesian committee machine: multiply the experts' predictions, and count the prior only once.
struct Committee;

impl Approximation for Committee {
    fn name(&self) -> String {
        "committee".into()
    }

    fn settings(&self) -> String {
        "revision 1".into()
    }

    fn fit(&self, job: &Job) -> Result<Fitted> {
        let gp = Exact::default().prior(job.prior.clone());
        let expert = |(index, y): (usize, &[f64])| gp.condition(&job.x.subrows(index * job.m, y.len()), y);
        let experts = job.y.chunks(job.m).enumerate().map(expert).collect::<Result<Vec<_>, _>>()?;
        let prior = job.prior.clone();

        Ok(Fitted::new(move |x| {
            let (prior_mean, prior_variance) = (prior.mean.at(x, 1), prior.kernel.diagonal(x));
            let mut precision: Vec<f64> = prior_variance.iter().map(|variance| variance.recip()).collect();
            let mut pull = vec![0.0; x.nrows()];
            for expert in &experts {
                let opinion = expert.predict(&x)?;
                for i in 0..x.nrows() {
                    precision[i] += opinion.variance[i].recip() - prior_variance[i].recip();
                    pull[i] += (opinion.mean[i] - prior_mean[(i, 0)]) / opinion.variance[i];
                }
            }
            Ok(Prediction {
                mean: (0..x.nrows()).map(|i| prior_mean[(i, 0)] + pull[i] / precision[i]).collect(),
                variance: precision.iter().map(|precision| precision.recip()).collect(),
                noisy_variance: precision.iter().map(|precision| precision.recip() + prior.noise.value()).collect(),
            })
        }))
    }
}

const CONFIG: &str = r#"
[data]
synthetic = "friedman"
train_rows = 2048
test_rows = 500

[model]
hyperparameters = "shared"
learn_rows = 500

[sweep]
methods = ["subset", "vfe", { name = "committee", label = "Committee machine" }]
"#;

fn main() -> Result<()> {
    let out = Path::new("sparsegp-results/own-method");
    let results = Sweep::new(Config::parse(CONFIG)?).method(Committee).plan(out, &())?.run(&())?;
    println!("{}\nReport: {}", report::write(&results, out)?, out.join(report::PAGE).display());
    Ok(())
}
