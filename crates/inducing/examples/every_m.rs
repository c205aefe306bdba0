//! Chooses m automatically, then shows the bound and test error at every smaller m from one more fit.

use sparsegp_inducing::{Data, Error, Estimator, Matern52, Select, Vfe, WithPoints};

fn main() -> Result<(), Error> {
    let x: Vec<[f64; 2]> =
        (0..5000).map(|i| [0.754_877, 0.569_840].map(|step| (f64::from(i) * step).fract())).collect();
    let target = |i: usize| (9.0 * x[i][0]).sin() * (7.0 * x[i][1]).cos() + 0.1 * ((i * i) as f64).sin();
    let y: Vec<f64> = (0..5000).map(target).collect();

    let learnt = Vfe::new(Matern52::default()).fit(&x[..4000], &y[..4000])?;
    if let Some(growth) = &learnt.report().growth {
        println!("m = {} because {}; {:?}", learnt.size(), growth.end, growth.bracket);
    }
    let ordered = Vfe::new(Matern52::default()).prior(learnt.prior().clone()).select(Select::RpCholesky);
    let gp = ordered.inducing(learnt.size()).condition(&x[..4000], &y[..4000])?;
    for step in gp.every_size(Data::new(&x[4000..], &y[4000..])?)?.iter().filter(|step| step.m.is_power_of_two()) {
        println!("m = {:3}: bound {:12.1}, RMSE {:.4}", step.m, step.objective, step.scores.rmse);
    }
    Ok(())
}
