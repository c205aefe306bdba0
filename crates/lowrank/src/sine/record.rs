//! A sine basis as model files store it. Its amplitudes follow from the kernel.

use serde::{Deserialize, Serialize};
use sparsegp_core::Result;
use sparsegp_core::record::ensure_intact;
use sparsegp_model::sine::{Interval, MAX_INPUTS, SineBasis};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct IntervalRecord {
    low: f64,
    high: f64,
    margins: [f64; 2],
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SineRecord {
    intervals: Vec<IntervalRecord>,
    /// Each function's harmonic along each input, function by function.
    harmonics: Vec<usize>,
    boundary_factor: Option<f64>,
    screened_size: usize,
}

impl SineRecord {
    pub fn new(basis: &SineBasis) -> Self {
        let store = |&Interval { low, high, margins }: &Interval| IntervalRecord { low, high, margins };
        Self {
            intervals: basis.intervals.iter().map(store).collect(),
            harmonics: basis.indices.iter().flat_map(|index| &index[..basis.intervals.len()]).copied().collect(),
            boundary_factor: basis.boundary_factor,
            screened_size: basis.screened_size,
        }
    }

    /// The basis, if the record is intact and has `size` functions.
    pub fn open(self, size: usize) -> Result<SineBasis> {
        let Self { intervals, harmonics, boundary_factor, screened_size } = self;
        let intervals: Vec<_> = intervals
            .into_iter()
            .map(|IntervalRecord { low, high, margins }| Interval { low, high, margins })
            .collect();
        let is_valid =
            |it: &Interval| it.low <= it.high && it.margins.iter().all(|&it| it > 0.0) && it.width().is_finite();
        let has_box = (1..=MAX_INPUTS).contains(&intervals.len()) && intervals.iter().all(is_valid);
        ensure_intact(has_box && boundary_factor.is_none_or(|factor| factor > 1.0), "box")?;
        let has_functions = harmonics.len() == size * intervals.len() && harmonics.iter().all(|&it| it <= size);
        ensure_intact(has_functions, "sine functions")?;
        let pad = |index: &[usize]| std::array::from_fn(|k| index.get(k).copied().unwrap_or(0));
        Ok(SineBasis {
            taper_rates: Default::default(),
            indices: harmonics.chunks(intervals.len()).map(pad).collect(),
            intervals,
            boundary_factor,
            screened_size,
        })
    }
}
