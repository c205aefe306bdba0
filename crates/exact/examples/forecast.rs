//! Learns a trend and a yearly cycle from ten years of monthly values, and forecasts with intervals.

use sparsegp_exact::{Error, Estimator, Exact, Param, Periodic, Prediction, Rbf};

fn main() -> Result<(), Error> {
    let truth = |year: f64| 0.3 * (year - 2010.0) + (std::f64::consts::TAU * year).sin();
    let years: Vec<f64> = (0..120).map(|month| 2010.0 + f64::from(month) / 12.0).collect();
    let values: Vec<f64> = (0..120).map(|i| truth(years[i]) + 0.1 * ((i * i) as f64).sin()).collect();

    let gp = Exact::new(Rbf::default() + Periodic::default().period(Param::fixed(1.0))).fit(&years, &values)?;
    println!("{:.3}\n{:?}", gp.prior().kernel, gp.evidence());
    let ahead = [2020.25, 2020.75, 2023.25];
    let forecast = gp.predict(&ahead)?;
    for (i, year) in ahead.into_iter().enumerate() {
        let margin = Prediction::Z_95 * forecast.noisy_variance[i].sqrt();
        println!("{year}: {:.2} ± {margin:.2} (truly {:.2})", forecast.mean[i], truth(year));
    }
    Ok(())
}
