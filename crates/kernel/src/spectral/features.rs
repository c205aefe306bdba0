use std::f64::consts::{SQRT_2, TAU};

use serde::{Deserialize, Serialize};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{column, column_mut, gemm, matmul, transposed};
use sparsegp_core::record::{MatrixRecord, ensure_intact};
use sparsegp_core::{Result, vectorized};

use super::draw::allocate_frequencies;
use super::{SpectralSamples, expand, list_summand_indices};
use crate::Kernel;
use crate::math::sin_cos_turns;

/// Fourier features whose dot product estimates a kernel: first the cosines, then the sines.
///
/// With an odd number, the last frequency has a cosine alone, with a random phase that keeps it unbiased.
/// Blocks passed in must be stored by columns.
#[derive(Clone, Debug)]
pub struct FourierFeatures {
    /// One frequency per column.
    frequencies: Mat<f64>,
    amplitudes: Vec<f64>,
    origin: Vec<f64>,
    last_phase: Option<f64>,
}

impl FourierFeatures {
    pub(super) fn new(samples: SpectralSamples, origin: Vec<f64>, last_phase: Option<f64>) -> Self {
        let amplitude = |log_power: &f64| if *log_power < -500.0 { 0.0 } else { (0.5 * log_power).exp() };
        let mut amplitudes: Vec<f64> = samples.log_power.iter().map(amplitude).collect();
        if let (Some(last), Some(_)) = (amplitudes.last_mut(), last_phase) {
            *last *= SQRT_2;
        }
        Self { frequencies: transposed(samples.frequencies.as_ref()), amplitudes, origin, last_phase }
    }

    /// The number of features, m.
    pub fn size(&self) -> usize {
        self.amplitudes.len() + self.pairs()
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.origin.len()
    }

    /// For each feature, the index of its term in the sum of the `kernel` that the features were drawn for.
    pub fn list_term_indices(&self, kernel: &dyn Kernel) -> Result<Vec<usize>> {
        let terms = expand(kernel, self.inputs())?;
        ensure_intact(!terms.is_empty(), "Fourier features")?;
        let counts = allocate_frequencies(terms.iter(), self.size())?.into_iter();
        let indices = counts.zip(list_summand_indices(kernel, self.inputs())?).flat_map(|(count, it)| vec![it; count]);
        Ok(indices.cycle().take(self.size()).collect())
    }

    fn pairs(&self) -> usize {
        self.amplitudes.len() - usize::from(self.last_phase.is_some())
    }

    fn centred(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        Mat::from_fn(x.nrows(), x.ncols(), |i, k| x[(i, k)] - self.origin[k])
    }

    /// Fills `out` with the features of each row of `x`.
    pub fn features(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let (mut cosines, mut sines) = out.split_at_col_mut(self.amplitudes.len());
        gemm(cosines.as_mut(), Accum::Replace, self.centred(x).as_ref(), self.frequencies.as_ref(), 1.0, Par::Seq);
        vectorized! {
            for (j, &amplitude) in self.amplitudes[..self.pairs()].iter().enumerate() {
                for (cosine, sine) in column_mut(&mut cosines, j).iter_mut().zip(column_mut(&mut sines, j)) {
                    let (sin, cos) = sin_cos_turns(*cosine);
                    (*cosine, *sine) = (amplitude * cos, amplitude * sin);
                }
            }
        }
        if let Some(phase) = self.last_phase {
            for turns in column_mut(&mut cosines, self.pairs()) {
                *turns = self.amplitudes[self.pairs()] * sin_cos_turns(*turns + phase).1;
            }
        }
    }

    /// The gradient of Σ weights ∘ features in each row's phase (in turns), and in each log power.
    fn phase_gradient(&self, centred: MatRef<'_, f64>, weights: MatRef<'_, f64>) -> (Mat<f64>, Vec<f64>) {
        let mut phases = matmul(centred, self.frequencies.as_ref(), Par::Seq);
        let (zeros, mut along) = (vec![0.0; centred.nrows()], Mat::zeros(centred.nrows(), 1));
        let mut d_log_power = Vec::with_capacity(self.amplitudes.len());
        for (j, &amplitude) in self.amplitudes.iter().enumerate() {
            let (shift, on_sines) = match self.last_phase.filter(|_| j == self.pairs()) {
                Some(phase) => (phase, &zeros[..]),
                None => (0.0, column(weights, self.amplitudes.len() + j)),
            };
            let outputs = phases.col_as_slice_mut(j).iter_mut().zip(along.col_as_slice_mut(0));
            vectorized! {
                let (amplitude, shift) = (amplitude, shift);
                for ((phase, along), (on_cosine, on_sine)) in outputs.zip(column(weights, j).iter().zip(on_sines)) {
                    let (sin, cos) = sin_cos_turns(*phase + shift);
                    *phase = TAU * amplitude * (on_sine * cos - on_cosine * sin);
                    *along = on_cosine * cos + on_sine * sin;
                }
            }
            d_log_power.push(0.5 * amplitude * along.sum());
        }
        (phases, d_log_power)
    }

    /// Adds to `adjoint` the gradient of Σ weights ∘ features(x) in the frequencies and log powers.
    pub fn features_vjp(&self, x: MatRef<'_, f64>, weights: MatRef<'_, f64>, adjoint: &mut SpectralSamples) {
        let centred = self.centred(x);
        let (d_phases, d_log_power) = self.phase_gradient(centred.as_ref(), weights);
        gemm(adjoint.frequencies.as_mut(), Accum::Add, d_phases.transpose(), centred.as_ref(), 1.0, Par::Seq);
        adjoint.log_power.iter_mut().zip(d_log_power).for_each(|(sum, part)| *sum += part);
    }

    /// The gradient of Σ weights ∘ features(x) in x.
    pub fn input_vjp(&self, x: MatRef<'_, f64>, weights: MatRef<'_, f64>) -> Mat<f64> {
        matmul(
            self.phase_gradient(self.centred(x).as_ref(), weights).0.as_ref(),
            self.frequencies.transpose(),
            Par::Seq,
        )
    }

    /// The features as saved.
    pub fn record(&self) -> FourierFeaturesRecord {
        let Self { frequencies, amplitudes, origin, last_phase } = self.clone();
        FourierFeaturesRecord { frequencies: MatrixRecord::new(frequencies.as_ref()), amplitudes, origin, last_phase }
    }
}

/// [`FourierFeatures`] as saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FourierFeaturesRecord {
    frequencies: MatrixRecord,
    amplitudes: Vec<f64>,
    origin: Vec<f64>,
    last_phase: Option<f64>,
}

impl FourierFeaturesRecord {
    /// The features, if the record is intact.
    pub fn open(self) -> Result<FourierFeatures> {
        let Self { frequencies, amplitudes, origin, last_phase } = self;
        let frequencies = frequencies.open("frequencies")?;
        let finite = amplitudes.iter().chain(&origin).chain(&last_phase).all(|value| value.is_finite());
        ensure_intact(finite && frequencies.shape() == (origin.len(), amplitudes.len()), "Fourier features")?;
        Ok(FourierFeatures { frequencies, amplitudes, origin, last_phase })
    }
}
