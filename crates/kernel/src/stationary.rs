//! Kernels that depend on the scaled distance alone. Lengthscales and gradients are written once, here.

use std::f64::consts::TAU;
use std::marker::PhantomData;

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::{column, column_dot, multiply_entries};
use sparsegp_core::{Param, Result, Role, Scales, vectorized};

use crate::expression::{Expressible, Field, leaf_kernel};
use crate::gram::{GramVisitor, PointSets, fill_distances, scale_input, sum_weighted_squares};
use crate::spectral::{Sampler, SpectralSamples, Spectrum};
use crate::tiles::{self, Moments, Points};
use crate::{AsMatrix, Kernel, Leaf, PerInput, Profile, Structure};

/// k(x, z) = variance · profile(r²), where r² = Σₖ ((xₖ − zₖ) / lengthscaleₖ)².
#[derive(Clone, Debug)]
pub struct Stationary<P> {
    lengthscale: PerInput,
    variance: Param,
    pub(crate) shape: Param,
    profile: PhantomData<P>,
}

impl<P> Default for Stationary<P> {
    fn default() -> Self {
        Self {
            lengthscale: PerInput::default(),
            variance: Param::default(),
            shape: Param::default(),
            profile: PhantomData,
        }
    }
}

impl<P: Profile> Stationary<P> {
    /// Sets the lengthscale: a number for all inputs, or an array with one each.
    pub fn lengthscale(self, lengthscale: impl Into<PerInput>) -> Self {
        Self { lengthscale: lengthscale.into(), ..self }
    }

    /// Sets the signal variance.
    pub fn variance(self, variance: impl Into<Param>) -> Self {
        Self { variance: variance.into(), ..self }
    }

    fn points(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>) -> [Points; 2] {
        let anchor = tiles::anchor(z);
        [x, z].map(|points| Points::new(points, |k| (anchor[k], self.lengthscale.value(k).recip())))
    }
}

/// Fills `out` with the profile of the distances between packed points.
pub(crate) fn fill<P: Profile>([x, z]: &[Points; 2], variance: f64, shape: f64, out: MatMut<'_, f64>) {
    tiles::fill(x, z, out, &|tile| apply_profile::<P>(tile, variance, shape));
}

/// Replaces each squared distance by the kernel's value.
pub(crate) fn apply_profile<P: Profile>(distances: &mut [f64], variance: f64, shape: f64) {
    vectorized! {
        // Copies, so that the compiler need not read them again after each write.
        let (variance, shape) = (variance, shape);
        for r2 in distances {
            *r2 = variance * P::at(*r2, shape).value;
        }
    }
}

/// The moments of `weights` · ∂k/∂r², and the gradients in the log variance and the log shape.
pub(crate) fn contract<P: Profile>(
    [x, z]: &[Points; 2],
    dims: usize,
    (variance, shape): (f64, f64),
    weights: MatRef<'_, f64>,
) -> (Moments, f64, f64) {
    // Sums are kept per tile entry, because a running total would not vectorise.
    let size = tiles::tile_size(weights.nrows());
    let (mut d_variance, mut d_shape) = (vec![0.0; size], vec![0.0; size]);
    let moments = tiles::contract(x, z, dims, weights, &mut |r2, weights| {
        let sums = d_variance.iter_mut().zip(&mut d_shape);
        vectorized! {
            let (variance, shape) = (variance, shape);
            for ((r2, weight), (d_variance, d_shape)) in r2.iter().zip(weights).zip(sums) {
                let (point, scaled) = (P::at(*r2, shape), variance * *weight);
                *d_variance += scaled * point.value;
                if P::SHAPE.is_some() {
                    *d_shape += scaled * point.shape_slope;
                }
                *weight = scaled * point.slope;
            }
        }
    });
    (moments, d_variance.iter().sum(), d_shape.iter().sum())
}

impl<P: Profile> Kernel for Stationary<P> {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        // At these lengthscales two random rows are about √2 apart, however many inputs there are.
        let stds: Vec<f64> = scales.list_distinct_inputs().iter().map(|&input| scales.input_std[input]).collect();
        let varying = stds.iter().filter(|&&input_std| input_std > 0.0).count() as f64;
        let start = |&input_std: &f64| {
            if varying == 0.0 { Some(1.0) } else { (input_std > 0.0).then(|| input_std * varying.sqrt()) }
        };
        let starts: Vec<Option<f64>> = scales.input_std.iter().map(start).collect();
        let shared =
            if varying == 0.0 { 1.0 } else { stds.iter().map(|input_std| input_std * input_std).sum::<f64>().sqrt() };
        self.lengthscale.resolve(
            (&format!("{} lengthscale", P::NAME), Role::Lengthscale),
            scales,
            &starts,
            shared,
            1e30,
        )?;
        self.variance.resolve(
            &format!("{} variance", P::NAME),
            Role::Variance,
            scales.signal_variance,
            scales.signal_variance,
        )?;
        P::SHAPE
            .map_or(Ok(()), |(name, start)| self.shape.resolve(&format!("{} {name}", P::NAME), Role::Shape, 1.0, start))
    }

    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        fill::<P>(&self.points(x, z), self.variance.value(), self.shape.value(), out);
    }

    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        mut d_z: Option<MatMut<'_, f64>>,
    ) {
        let values = (self.variance.value(), self.shape.value());
        let (moments, d_variance, d_shape) = contract::<P>(&self.points(x, z), x.ncols(), values, weights);
        for k in 0..x.ncols() {
            gradient[self.lengthscale.index(k)] -= 2.0 * moments.second[k];
            if let Some(d_z) = &mut d_z {
                let factor = -2.0 / self.lengthscale.value(k);
                d_z.as_mut()
                    .col_mut(k)
                    .iter_mut()
                    .zip(moments.first.col_as_slice(k))
                    .for_each(|(to, sum)| *to += factor * sum);
            }
        }
        gradient[self.lengthscale.len()] += d_variance;
        if P::SHAPE.is_some() {
            gradient[self.lengthscale.len() + 1] += d_shape;
        }
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        vec![self.variance.value(); x.nrows()]
    }

    fn diagonal_vjp(&self, _x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        gradient[self.lengthscale.len()] += self.variance.value() * weights.iter().sum::<f64>();
    }

    /// The profile's derivatives are kept from the first pass, so that the gradient takes no second exponential.
    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        let (x, length, variance, shape) =
            (sets.as_matrix(), sets.triangle_length(), self.variance.value(), self.shape.value());
        let (mut scaled, mut triangles) = (sets.pool.take(sets.coordinates.len()), sets.pool.take(length));
        for (k, scaled) in scaled.chunks_exact_mut(x.nrows()).enumerate() {
            scale_input(column(x, k), self.lengthscale.value(k).recip(), scaled);
        }
        fill_distances(&scaled, sets.size, &mut triangles);
        let Some(gradient) = gradient else {
            apply_profile::<P>(&mut triangles, variance, shape);
            return visit(&mut triangles);
        };
        let [mut values, mut d_distances, mut d_shapes] = [(); 3].map(|()| sets.pool.take(length));
        let derivatives = values.iter_mut().zip(d_distances.iter_mut().zip(d_shapes.iter_mut()));
        vectorized! {
            let (variance, shape) = (variance, shape);
            for (r2, (value, (d_distance, d_shape))) in triangles.iter_mut().zip(derivatives) {
                let point = P::at(*r2, shape);
                (*r2, *value, *d_distance) = (variance * point.value, point.value, point.slope);
                if P::SHAPE.is_some() {
                    *d_shape = point.shape_slope;
                }
            }
        }
        visit(&mut triangles);
        let contract = |derivatives: &[f64]| variance * column_dot(triangles.as_matrix(), derivatives.as_matrix(), 0);
        gradient[self.lengthscale.len()] += contract(&values);
        if P::SHAPE.is_some() {
            gradient[self.lengthscale.len() + 1] += contract(&d_shapes);
        }
        multiply_entries(&mut d_distances, &triangles);
        for (k, scaled) in scaled.chunks_exact(x.nrows()).enumerate() {
            gradient[self.lengthscale.index(k)] -= 2.0 * variance * sum_weighted_squares(scaled, &d_distances);
        }
    }

    fn update_min_lengthscales(&self, distances: &mut [f64]) {
        for (k, distance) in distances.iter_mut().enumerate() {
            *distance = distance.min(self.lengthscale.value(k));
        }
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Leaf(Leaf::describe(P::FAMILY, self, P::FREQUENCY_SCALE.map(|_| self as &dyn Spectrum)))
    }
}

fn frequency_scale<P: Profile>(quantile: f64, shape: f64) -> f64 {
    P::FREQUENCY_SCALE.map_or(1.0, |scale| scale(quantile, shape))
}

/// A draw is a standard normal direction and, in the last column, the one scale that all its coordinates share;
/// or, where a shape parameter moves that scale, its quantile.
impl<P: Profile> Spectrum for Stationary<P> {
    fn draw(&self, sampler: &mut Sampler, count: usize, inputs: usize, _alone: bool) -> Result<Mat<f64>> {
        let mut draw = sampler.normals_and_quantile(count, inputs);
        if P::SHAPE.is_none() {
            draw.col_mut(inputs).iter_mut().for_each(|quantile| *quantile = frequency_scale::<P>(*quantile, 0.0));
        }
        Ok(draw)
    }

    fn samples(&self, draw: MatRef<'_, f64>) -> SpectralSamples {
        let inputs = draw.ncols() - 1;
        let scale =
            |&last: &f64| if P::SHAPE.is_some() { frequency_scale::<P>(last, self.shape.value()) } else { last };
        let scales: Vec<f64> = draw.col(inputs).iter().map(|last| scale(last) / TAU).collect();
        let frequencies =
            Mat::from_fn(draw.nrows(), inputs, |j, k| draw[(j, k)] * scales[j] / self.lengthscale.value(k));
        SpectralSamples { frequencies, log_power: vec![self.variance.value().ln(); draw.nrows()] }
    }

    fn samples_vjp(&self, draw: MatRef<'_, f64>, adjoint: &SpectralSamples, gradient: &mut [f64]) {
        let SpectralSamples { frequencies, .. } = self.samples(draw);
        for j in 0..draw.nrows() {
            let mut d_log_scale = 0.0;
            for k in 0..frequencies.ncols() {
                let part = adjoint.frequencies[(j, k)] * frequencies[(j, k)];
                gradient[self.lengthscale.index(k)] -= part;
                d_log_scale += part;
            }
            gradient[self.lengthscale.len()] += adjoint.log_power[j];
            if P::SHAPE.is_some() {
                // A quantile function has no closed derivative in its shape.
                const STEP: f64 = 1e-4;
                let log_scale = |step: f64| {
                    frequency_scale::<P>(draw[(j, frequencies.ncols())], self.shape.value() * step.exp())
                        .max(1e-150)
                        .ln()
                };
                gradient[self.lengthscale.len() + 1] +=
                    d_log_scale * (log_scale(STEP) - log_scale(-STEP)) / (2.0 * STEP);
            }
        }
    }
}

impl<P: Profile> Expressible for Stationary<P> {
    const NAME: &'static str = P::NAME;

    fn fields(&self) -> Vec<(&'static str, &dyn Field)> {
        let mut fields: Vec<(_, &dyn Field)> = vec![("lengthscale", &self.lengthscale), ("variance", &self.variance)];
        fields.extend(P::SHAPE.map(|(name, _)| (name, &self.shape as &dyn Field)));
        fields
    }

    fn fields_mut(&mut self) -> Vec<&mut dyn Field> {
        let mut fields: Vec<&mut dyn Field> = vec![&mut self.lengthscale, &mut self.variance];
        fields.extend(P::SHAPE.map(|_| &mut self.shape as &mut dyn Field));
        fields
    }
}

leaf_kernel!(Stationary<P>, P: Profile);
