//! Estimates a changing rate from counts, by each method under the hyperparameters that EP learns.

use rand::RngExt;
use sparsegp_latent::*;

fn true_rate(day: f64) -> f64 {
    (1.0 + (day / 15.0).sin()).exp()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (days, mut random): (Vec<f64>, _) = ((0..120).map(f64::from).collect(), Run::seeded(1).random("counts"));
    let draw = |&day: &f64| Ok(random.sample(rand_distr::Poisson::new(true_rate(day))?));
    let counts = days.iter().map(draw).collect::<Result<Vec<f64>, rand_distr::PoissonError>>()?;

    let ep = Ep::new(Matern52::default(), Poisson).fit(&days, &counts)?;
    println!("kernel {:.3}, log evidence {:.2}", ep.prior().kernel, ep.report().objective);
    let settings = Settings { prior: ep.prior().clone(), ..Settings::default() };
    let laplace = Laplace::from(settings.clone()).condition(&days, &counts)?;
    let nystrom = LowRankLaplace::from(settings.clone()).features(16).condition(&days, &counts)?;
    let nuts = Nuts::from(settings).condition(&days, &counts)?;
    println!("{:?}\n", nuts.diagnostics());

    let queries = [10.0, 25.0, 70.0, 110.0];
    println!("{:8} {:.2?}", "truth", queries.map(true_rate));
    for (name, model) in [("nuts", &*nuts), ("ep", &ep), ("laplace", &laplace), ("nystrom", &nystrom)] {
        println!("{name:8} {:.2?}", model.forecast(&queries)?.iter().map(|forecast| forecast.mean).collect::<Vec<_>>());
    }
    Ok(())
}
