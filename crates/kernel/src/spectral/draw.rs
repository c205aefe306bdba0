use std::ops::Range;

use rand::RngExt;
use sparsegp_core::faer::Mat;
use sparsegp_core::{Error, Result};

use super::terms::{Factor, Slope, expand, slopes};
use super::{FourierFeatures, Sampler, SpectralSamples};
use crate::Kernel;

/// The draws for one term of the multiplied-out kernel. A product's frequency is the sum of its factors'.
#[derive(Clone, Debug)]
struct TermDraw {
    term: usize,
    rows: Range<usize>,
    factors: Vec<Mat<f64>>,
    /// The log importance weight of each row; empty if all are 0.
    log_weights: Vec<f64>,
}

/// The random part of m Fourier features, from which [`FourierFeatures`] follow for any values of the parameters.
#[derive(Clone, Debug)]
pub struct FourierDraw {
    terms: Vec<TermDraw>,
    origin: Vec<f64>,
    features: usize,
    last_phase: f64,
}

fn count_varying_factors(factors: &[Factor<'_>]) -> Result<usize> {
    factors.iter().map(|factor| Ok(usize::from(!factor.spectrum()?.is_constant()))).sum()
}

/// The number of frequencies of each term. Every term gets one, and those that vary share the rest. Model files do not
/// store this, and the components of their models depend on it.
pub(super) fn allocate_frequencies<'a>(
    terms: impl Iterator<Item = &'a Vec<Factor<'a>>>,
    features: usize,
) -> Result<Vec<usize>> {
    let varying = terms.map(|factors| count_varying_factors(factors)).collect::<Result<Vec<_>>>()?;
    let (frequencies, mut counts) = (features.div_ceil(2), vec![1; varying.len()]);
    if features == 0 || frequencies < counts.len() {
        let reason = format!("this kernel needs at least {} Fourier features, got {features}", 2 * counts.len());
        return Err(Error::setting("m", reason));
    }
    let varying_terms: Vec<usize> = (0..counts.len()).filter(|&t| varying[t] > 0).collect();
    let varying_terms = if varying_terms.is_empty() { vec![0] } else { varying_terms };
    varying_terms.iter().cycle().take(frequencies - counts.len()).for_each(|&t| counts[t] += 1);
    Ok(counts)
}

impl FourierDraw {
    /// Draws for a resolved kernel, sharing frequencies evenly among the terms of a sum. Inputs are measured from
    /// `origin`, which should lie amid the data.
    pub fn new(kernel: &dyn Kernel, origin: &[f64], features: usize, sampler: &mut Sampler) -> Result<Self> {
        let terms: Vec<_> = expand(kernel, origin.len())?.into_iter().enumerate().collect();
        if terms.is_empty() {
            return Err(Error::Unsupported("the kernel is only white noise, so it has no Fourier features".into()));
        }
        Self::of_terms(&terms, origin, features, sampler)
    }

    /// As [`FourierDraw::new`], but the linear terms of a sum come back as slopes instead of an error.
    pub fn with_linear_terms(
        kernel: &dyn Kernel,
        origin: &[f64],
        features: usize,
        sampler: &mut Sampler,
    ) -> Result<(Option<Self>, Vec<Slope>)> {
        let terms = expand(kernel, origin.len())?;
        let lines = terms.iter().filter_map(|term| slopes(term)).flatten().collect();
        let others: Vec<_> = terms.into_iter().enumerate().filter(|(_, term)| slopes(term).is_none()).collect();
        let draw = (!others.is_empty()).then(|| Self::of_terms(&others, origin, features, sampler));
        Ok((draw.transpose()?, lines))
    }

    fn of_terms(
        terms: &[(usize, Vec<Factor<'_>>)],
        origin: &[f64],
        features: usize,
        sampler: &mut Sampler,
    ) -> Result<Self> {
        let counts = allocate_frequencies(terms.iter().map(|(_, factors)| factors), features)?;
        let (mut draws, mut start) = (Vec::new(), 0);
        for ((term, factors), count) in terms.iter().zip(counts) {
            let varying = count_varying_factors(factors)?;
            let draw =
                |factor: &Factor<'_>| factor.spectrum()?.draw(sampler, count, factor.columns.len(), varying <= 1);
            draws.push(TermDraw {
                term: *term,
                rows: start..start + count,
                factors: factors.iter().map(draw).collect::<Result<_>>()?,
                log_weights: std::mem::take(&mut sampler.log_weights),
            });
            start += count;
        }
        Ok(Self { terms: draws, origin: origin.to_vec(), features, last_phase: sampler.random.random() })
    }

    /// The number of features, m.
    pub fn features(&self) -> usize {
        self.features
    }

    /// The features of `kernel`, which may differ from the one drawn for in its values alone.
    pub fn fourier_features(&self, kernel: &dyn Kernel) -> Result<FourierFeatures> {
        let terms = expand(kernel, self.origin.len())?;
        let mut total = SpectralSamples::zeros(self.features.div_ceil(2), self.origin.len());
        for TermDraw { term, rows, factors, log_weights } in &self.terms {
            total.log_power[rows.clone()].fill(-(rows.len() as f64).ln());
            total.log_power[rows.clone()].iter_mut().zip(log_weights).for_each(|(power, weight)| *power += weight);
            for (factor, draw) in terms[*term].iter().zip(factors) {
                let samples = factor.spectrum()?.samples(draw.as_ref());
                for (j, row) in rows.clone().enumerate() {
                    total.log_power[row] += samples.log_power[j];
                    for (k, &column) in factor.columns.iter().enumerate() {
                        total.frequencies[(row, column)] += samples.frequencies[(j, k)];
                    }
                }
            }
        }
        Ok(FourierFeatures::new(total, self.origin.clone(), (self.features % 2 == 1).then_some(self.last_phase)))
    }

    /// Carries a gradient from [`FourierFeatures::features_vjp`] back to the kernel's parameters, and adds it to
    /// `gradient`.
    pub fn features_vjp(&self, kernel: &dyn Kernel, adjoint: &SpectralSamples, gradient: &mut [f64]) -> Result<()> {
        let terms = expand(kernel, self.origin.len())?;
        for TermDraw { term, rows, factors, .. } in &self.terms {
            for (factor, draw) in terms[*term].iter().zip(factors) {
                let frequencies = Mat::from_fn(rows.len(), factor.columns.len(), |j, k| {
                    adjoint.frequencies[(rows.start + j, factor.columns[k])]
                });
                let part = SpectralSamples { frequencies, log_power: adjoint.log_power[rows.clone()].to_vec() };
                factor.spectrum()?.samples_vjp(draw.as_ref(), &part, &mut gradient[factor.params.clone()]);
            }
        }
        Ok(())
    }
}
