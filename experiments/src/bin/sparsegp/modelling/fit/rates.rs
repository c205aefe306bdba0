//! Counts with an exposure are plotted as rates, since rows with different exposures have no other common scale.

use sparsegp::core::Quantiles;
use sparsegp::format::number;
use sparsegp::{AsMatrix, Data, Forecast, Mat, Model, Result, Schema};

fn find_median_exposure(data: Data<'_>) -> Option<f64> {
    data.exposure().map(|exposure| Quantiles::of_column(exposure.as_matrix().col(0)).get(0.5))
}

/// The forecasts at `x`. If `data` has an exposure, they are those at its median, divided by that.
pub fn forecast_per_exposure(model: &Model, data: Data<'_>, x: &Mat<f64>) -> Result<Vec<Forecast>> {
    let Some(exposure) = find_median_exposure(data) else { return model.forecast(x) };
    let divide = |Forecast { mean, variance, observed_variance, interval }| Forecast {
        mean: mean / exposure,
        variance: variance / exposure.powi(2),
        observed_variance: observed_variance / exposure.powi(2),
        interval: (interval.0 / exposure, interval.1 / exposure),
    };
    Ok(model.forecast_with_exposure(x, &vec![exposure; x.nrows()])?.into_iter().map(divide).collect())
}

/// The label of the axis of a target.
pub fn format_target_name(schema: &Schema, target: usize) -> String {
    let name = &schema.targets[target].name;
    schema.exposure.as_ref().map_or_else(|| name.clone(), |exposure| format!("{name} / {}", exposure.name))
}

/// The note on the intervals of [`forecast_per_exposure`], if `data` has an exposure.
pub fn describe_intervals(data: Data<'_>) -> Option<String> {
    find_median_exposure(data).map(|median| format!("Intervals are for the median exposure, {}.", number(median)))
}
