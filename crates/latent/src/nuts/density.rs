//! The log posterior of the whitened latent values v, where f = mean + A v and v ~ N(0, I).
//!
//! The sampler sees z, with v = v₀ + U⁻¹z for a Gaussian approximation N(v₀, (UᵀU)⁻¹). That fixed linear map leaves
//! the posterior as it is, and makes it round where the data are informative. Sampled hyperparameters follow z, as
//! their logarithms in standard deviations of their priors.

use std::ops::Range;

use sparsegp_core::faer::{Mat, MatRef, Par};
use sparsegp_core::linalg::{matmul, mirror_upper};
use sparsegp_core::{Data, Error, LogNormal, Parameters, Result, Run, faer};
use sparsegp_lowrank::LowRank;
use sparsegp_lowrank::engine::{Adjoint, Solution};
use sparsegp_model::Prior;

/// A hyperparameter that is sampled.
#[derive(Clone)]
pub(super) struct SampledParam {
    /// The parameters that take its value.
    pub indices: Range<usize>,
    pub prior: LogNormal,
}

pub(super) struct Density<'a> {
    model: LowRank,
    data: Data<'a>,
    run: &'a Run,
    /// The prior mean, with the logarithm of any exposure.
    prior_mean: Mat<f64>,
    /// v₀, a column per latent function.
    centre: Mat<f64>,
    /// U⁻¹.
    scale: Mat<f64>,
    /// A at the starting hyperparameters.
    features: Mat<f64>,
    sampled: Vec<SampledParam>,
}

/// The log likelihood, with its derivatives in f and in each row's noise.
struct Fit {
    value: f64,
    derivatives: Mat<f64>,
    d_noise: Vec<f64>,
}

impl<'a> Density<'a> {
    pub fn new(
        model: LowRank,
        data: Data<'a>,
        guess: Solution,
        sampled: Vec<SampledParam>,
        run: &'a Run,
    ) -> Result<Self> {
        let features = model.basis(run)?.features(&model.prior.kernel, data.x(), run)?;
        let mut scale = Mat::zeros(model.size(), model.size());
        scale.copy_from_triangular_upper(guess.precision.inverse_upper().view());
        let prior_mean = model.prior.compute_offsets(data, guess.weights.ncols());
        Ok(Self { model, data, run, prior_mean, centre: guess.weights, scale, features, sampled })
    }

    fn latent_size(&self) -> usize {
        self.centre.nrows() * self.centre.ncols()
    }

    pub fn size(&self) -> usize {
        self.latent_size() + self.sampled.len()
    }

    /// The position of the starting values, moved by `noise`.
    pub fn start(&self, mut noise: impl FnMut() -> f64) -> Vec<f64> {
        let params = self.model.params();
        let scores = self
            .sampled
            .iter()
            .map(|SampledParam { indices, prior }| (params[indices.start].value() / prior.median).ln() / prior.sigma);
        let latent = std::iter::repeat_n((0.0, 1.0), self.latent_size());
        latent.chain(scores.map(|score| (score, 0.05))).map(|(centre, scale)| centre + scale * noise()).collect()
    }

    /// v at a position.
    pub fn whitened(&self, position: &[f64]) -> Mat<f64> {
        let z =
            MatRef::from_column_major_slice(&position[..self.latent_size()], self.centre.nrows(), self.centre.ncols());
        &self.centre + matmul(self.scale.as_ref(), z, Par::Seq)
    }

    /// The model at a position, if hyperparameters are sampled.
    pub fn moved_model(&self, position: &[f64]) -> Option<LowRank> {
        let mut model = (!self.sampled.is_empty()).then(|| self.model.clone())?;
        let mut params = model.params_mut();
        for (SampledParam { indices, prior }, score) in self.sampled.iter().zip(&position[self.latent_size()..]) {
            let value = prior.median * (prior.sigma * score).clamp(-200.0, 200.0).exp();
            params[indices.clone()].iter_mut().for_each(|param| param.set(value));
        }
        Some(model)
    }

    /// The values that the diagnostics monitor at a position: f at the training rows, then the sampled hyperparameters.
    pub fn compute_monitored_values(&self, position: &[f64]) -> Result<Vec<f64>> {
        let moved = self
            .moved_model(position)
            .map(|model| model.basis(self.run)?.features(&model.prior.kernel, self.data.x(), self.run));
        let f = matmul(
            moved.transpose()?.as_ref().unwrap_or(&self.features).as_ref(),
            self.whitened(position).as_ref(),
            Par::Seq,
        );
        Ok(f.col_iter().flat_map(|column| column.iter()).chain(&position[self.latent_size()..]).copied().collect())
    }

    fn fit(&self, prior: &Prior, deviations: Mat<f64>) -> Result<Fit> {
        let (mut derivatives, mut noise, latents) =
            (deviations, prior.likelihood_noise(self.data)?, self.centre.ncols());
        let (mut value, mut f, mut d_f) = (0.0, vec![0.0; latents], vec![0.0; latents]);
        for (i, noise) in noise.iter_mut().enumerate() {
            f.iter_mut().enumerate().for_each(|(t, f)| *f = self.prior_mean[(i, t)] + derivatives[(i, t)]);
            let at = prior.likelihood.expectation(self.data.y()[(i, 0)], &f, 0.0, *noise, &mut d_f);
            d_f.iter().enumerate().for_each(|(t, derivative)| derivatives[(i, t)] = *derivative);
            (value, *noise) = (value + at.value, at.d_noise);
        }
        Ok(Fit { value, derivatives, d_noise: noise })
    }

    /// The log likelihood under other hyperparameters, with its derivatives in v and in them.
    fn moved_fit(&self, model: &LowRank, v: &Mat<f64>) -> Result<(f64, Mat<f64>, Vec<f64>)> {
        let (basis, x) = (model.basis(self.run)?, self.data.x());
        let (evaluator, mut weights) = (model.evaluator(&basis, self.run), v.clone());
        let mut values = Mat::zeros(x.nrows(), basis.size());
        basis.functions(&model.prior.kernel).evaluate(x, values.as_mut());
        basis.factor().into_iter().for_each(|factor| factor.solve_upper(weights.as_mut()));
        let Fit { value, derivatives, d_noise } =
            self.fit(&model.prior, matmul(values.as_ref(), weights.as_ref(), Par::Seq))?;
        let mut d_v = matmul(values.transpose(), derivatives.as_ref(), Par::Seq);
        basis.factor().into_iter().for_each(|factor| factor.solve_lower(d_v.as_mut()));

        let mut adjoint = Adjoint::zeros(&evaluator, false);
        adjoint.accumulate_kfu_vjp(&evaluator, x, matmul(derivatives.as_ref(), weights.transpose(), Par::Seq).as_ref());
        adjoint.accumulate_diagonal_vjp(&evaluator, x, &vec![0.0; x.nrows()], &d_noise);
        let mut whitened = matmul((-0.5 * &d_v).as_ref(), v.transpose(), Par::Seq);
        mirror_upper(whitened.as_mut());
        adjoint.accumulate_kuu_vjp(&evaluator, whitened)?;
        Ok((value, d_v, model.gradient_of(adjoint)?))
    }

    /// The log density up to a constant, and its gradient.
    pub fn evaluate(&self, position: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (v, (d_z, d_scores)) = (self.whitened(position), gradient.split_at_mut(self.latent_size()));
        let (mut value, d_v) = match self.moved_model(position) {
            Some(model) => {
                let (mut value, d_v, d_params) = self.moved_fit(&model, &v)?;
                for ((derivative, SampledParam { indices, prior }), score) in
                    d_scores.iter_mut().zip(&self.sampled).zip(&position[d_z.len()..])
                {
                    *derivative = prior.sigma * d_params[indices.clone()].iter().sum::<f64>() - score;
                    value -= 0.5 * score * score;
                }
                (value, d_v)
            }
            None => {
                let fit = self.fit(&self.model.prior, matmul(self.features.as_ref(), v.as_ref(), Par::Seq))?;
                (fit.value, matmul(self.features.transpose(), fit.derivatives.as_ref(), Par::Seq))
            }
        };
        value -= 0.5 * v.squared_norm_l2();
        let derivatives = matmul(self.scale.transpose(), (d_v - &v).as_ref(), Par::Seq);
        faer::MatMut::from_column_major_slice_mut(d_z, v.nrows(), v.ncols()).copy_from(derivatives);
        let finite = value.is_finite() && gradient.iter().all(|derivative| derivative.is_finite());
        if finite { Ok(value) } else { Err(Error::Overflow { what: "log posterior" }) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_differences() {
        let (x, run) = ([[0.0, 1.0], [0.7, 0.2], [1.1, -1.0], [2.0, 0.4], [0.7, 0.2]], Run::default());
        let data = Data::new(&x, &[0.0, 2.0, 1.0, 2.0, 1.0]).unwrap();
        let (separate, tied) = ([0..1, 1..2, 2..3, 3..4], [0..2, 2..3, 3..4]);
        let cases =
            [("poisson", &[][..]), ("softmax", &separate[..3]), ("student-t", &separate), ("gaussian", &separate)];
        for (name, sampled) in cases.into_iter().chain([("gaussian", &tied[..]), ("negative-binomial", &separate)]) {
            let mut prior = Prior::default();
            prior.likelihood = name.parse().unwrap();
            let points = data.x().subrows(0, 4);
            let model =
                LowRank::on_points(prior.resolve(data).unwrap(), sparsegp_lowrank::Approximation::Dtc, points).unwrap();
            let guess = model
                .evaluator(&model.basis(&run).unwrap(), &run)
                .pseudo_target_statistics(data)
                .unwrap()
                .solve(&run)
                .unwrap();
            let (prior, ranges) = (LogNormal { median: 0.8, sigma: 1.3 }, sampled.iter().cloned());
            let sampled = ranges.map(|indices| SampledParam { indices, prior }).collect();
            let density = Density::new(model, data, guess, sampled, &run).unwrap();
            let position: Vec<f64> = (0..density.size()).map(|k| (k as f64 + 1.0).sin()).collect();
            let (mut gradient, mut unused) = (position.clone(), position.clone());
            density.evaluate(&position, &mut gradient).unwrap();
            for (k, derivative) in gradient.iter().enumerate() {
                let [above, below] = [1e-5, -1e-5].map(|step| {
                    let mut moved = position.clone();
                    moved[k] += step;
                    density.evaluate(&moved, &mut unused).unwrap()
                });
                assert!(((above - below) / 2e-5 - derivative).abs() < 1e-6, "{name}, coordinate {k}");
            }
        }
    }
}
