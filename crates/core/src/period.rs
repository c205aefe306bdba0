//! Starting values for a period, which a local optimiser cannot find by itself.
//!
//! The rows are spread onto a fine grid, whose Fourier transform is their periodogram however uneven they are.

use std::f64::consts::{LN_2, PI};

use faer::{ColRef, Mat};

use crate::fourier::Fourier;
use crate::{Communicator, Data, Mean, Quantiles, Run};

/// Uneven rows resolve periods far below their spacing. The search goes up to this many cycles for each row.
const CYCLES_PER_ROW: usize = 8;
const MAX_CYCLES: usize = 1 << 16;
/// Fewer cycles in the span are a trend.
const MIN_CYCLES: usize = 2;
const MIN_ROWS: usize = 8;
/// Cells of the grid in the shortest period.
const CELLS_PER_CYCLE: usize = 8;
/// Frequencies for each cycle over the span.
const OVERSAMPLING: usize = 4;
/// A peak is compared with a band of at least this many cycles.
const MIN_BAND_CYCLES: usize = 24;
/// Rows that agree in phase this closely at some frequency lie on a lattice, and higher frequencies are aliases.
const LATTICE_COHERENCE: f64 = 0.98;
/// Rows farther than this many standard deviations from the mean are left out.
const MAX_DEVIATIONS: f64 = 10.0;

/// A peak of a periodogram.
#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    /// The period, in the input's units.
    pub period: f64,
    /// The amplitude, in the target's units.
    pub amplitude: f64,
    /// Its power over that of its band, as a multiple of what noise would seldom reach at any frequency.
    pub significance: f64,
}

type Series<'a> = (ColRef<'a, f64>, ColRef<'a, f64>);

/// The highest peak in each band of frequencies, the highest first.
pub(crate) fn find_cycles(series: Series<'_>, (mean, std): (f64, f64), communicator: Communicator<'_>) -> Vec<Cycle> {
    let near = series.0.iter().filter(|&x| (x - mean).abs() <= MAX_DEVIATIONS * std);
    let include = |(low, high): (f64, f64), &x: &f64| (low.min(x), high.max(x));
    let own = near.fold((mean, mean), include);
    let (low, high) = communicator.all_gather(vec![own.0, own.1]).iter().fold(own, include);
    let mut cycles = list_peaks(series, (low, high), communicator);
    // The shortest periods of a long series show in a part of it.
    let fraction = 2.0 * MAX_CYCLES as f64 / communicator.sum_count(series.0.nrows()) as f64;
    if fraction < 1.0 {
        let (half_width, shortest) = (0.5 * fraction * (high - low), (high - low) / MAX_CYCLES as f64);
        let peaks = list_peaks(series, (mean - half_width, mean + half_width), communicator);
        cycles.extend(peaks.into_iter().filter(|cycle| cycle.period < shortest));
    }
    cycles.sort_by(|a, b| b.amplitude.total_cmp(&a.amplitude));
    cycles
}

/// The positions, from 0 to 1, of the rows between `low` and `high`, and their targets less a quadratic trend.
fn detrend((x, y): Series<'_>, (low, high): (f64, f64), communicator: Communicator<'_>) -> Option<Vec<(f64, f64)>> {
    let positions: Vec<f64> = x.iter().map(|x| (x - low) / (high - low)).collect();
    let powers = Mat::from_fn(x.nrows(), 2, |i, k| positions[i].clamp(0.0, 1.0).powi(k as i32 + 1));
    let data = Data::unchecked(powers.as_ref(), y.as_mat()).among(communicator);
    let residuals = Mean::Linear.resolve(data, &Run::default()).ok()?.residual(data);
    let rows = positions.into_iter().zip(residuals.col(0).iter().copied());
    Some(rows.filter(|(position, _)| (0.0..=1.0).contains(position)).collect())
}

/// |Σ weight · exp(2πi f position)| over all ranks' rows, for f up to `max_cycles`.
fn compute_amplitudes(
    rows: impl Iterator<Item = (f64, f64)>,
    max_cycles: usize,
    communicator: Communicator<'_>,
) -> Vec<f64> {
    let cell_count = CELLS_PER_CYCLE * max_cycles;
    let mut grid = vec![0.0; cell_count + 2];
    for (position, weight) in rows {
        let cell = position * cell_count as f64;
        grid[cell as usize] += weight * (1.0 - cell.fract());
        grid[cell as usize + 1] += weight * cell.fract();
    }
    communicator.sum(&mut grid);
    let spectrum = Fourier::new(OVERSAMPLING * cell_count).spectrum(&grid);
    let correct = |index: usize| {
        // Linear interpolation damps each frequency by sinc².
        let angle = PI * index.max(1) as f64 / (OVERSAMPLING * cell_count) as f64;
        spectrum[index].norm_sqr().sqrt() * (angle / angle.sin()).powi(2)
    };
    let mut amplitudes: Vec<f64> = (0..=OVERSAMPLING * max_cycles).map(correct).collect();
    communicator.broadcast(&mut amplitudes);
    amplitudes
}

fn list_peaks(series: Series<'_>, (low, high): (f64, f64), communicator: Communicator<'_>) -> Vec<Cycle> {
    let Some(rows) = (high > low).then(|| detrend(series, (low, high), communicator)).flatten() else {
        return Vec::new();
    };
    let row_count = communicator.sum_count(rows.len());
    if row_count < MIN_ROWS {
        return Vec::new();
    }
    let max_cycles = (CYCLES_PER_ROW * row_count).next_power_of_two().min(MAX_CYCLES);
    let window = compute_amplitudes(rows.iter().map(|row| (row.0, 1.0)), max_cycles, communicator);
    let lattice = (OVERSAMPLING..window.len()).find(|&index| window[index] > LATTICE_COHERENCE * row_count as f64);
    let amplitudes = compute_amplitudes(rows.into_iter(), max_cycles, communicator);
    let (mut start, end) = (MIN_CYCLES * OVERSAMPLING, lattice.map_or(window.len() - 1, |index| index / 2 + 1));
    // The power of noise is exponential, so its median is ln 2 of its mean.
    let (threshold, mut cycles) = (((end as f64).ln() + 3.0) / LN_2, Vec::new());
    while start < end {
        let width = (start / 2).max(MIN_BAND_CYCLES * OVERSAMPLING);
        let band = start..if start + 2 * width > end { end } else { start + width };
        let background = Quantiles::new(amplitudes[band.clone()].iter().copied()).get(0.5);
        let peaks = band.clone().filter(|&index| amplitudes[index - 1].max(amplitudes[index + 1]) < amplitudes[index]);
        cycles.extend(peaks.max_by(|&a, &b| amplitudes[a].total_cmp(&amplitudes[b])).map(|index| {
            let [before, peak, after] = [index - 1, index, index + 1].map(|index| amplitudes[index]);
            let vertex = index as f64 + 0.5 * (after - before) / (2.0 * peak - before - after);
            Cycle {
                period: (high - low) * OVERSAMPLING as f64 / vertex,
                amplitude: 2.0 * peak / row_count as f64,
                significance: (peak / background).powi(2) / threshold,
            }
        }));
        start = band.end;
    }
    cycles
}
