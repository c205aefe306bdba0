use std::f64::consts::TAU;

use sparsegp_core::faer::{Mat, MatMut, MatRef};
use sparsegp_core::linalg::{column, column_dot, column_mut, multiply_entries};
use sparsegp_core::{Param, Result, Role, Scales, vectorized};

use crate::expression::{leaf_fields, leaf_kernel};
use crate::gram::{GramVisitor, PointSets, fill_distances, scale_input, sum_weighted_squares, sum_weighted_turns};
use crate::math::sin_cos_turns;
use crate::profiles::RbfProfile;
use crate::spectral::harmonics::Harmonics;
use crate::spectral::{Sampler, SpectralSamples, Spectrum};
use crate::tiles::{Points, anchor};
use crate::{AsMatrix, Family, Kernel, Leaf, PerInput, Structure, stationary};

/// k(x, z) = variance · exp(−2 Σₖ sin²(π (xₖ − zₖ) / periodₖ) / lengthscaleₖ²).
///
/// The lengthscale has no units. A period left unset starts at the highest peak of the periodogram.
#[derive(Clone, Debug, Default)]
pub struct Periodic {
    period: PerInput,
    lengthscale: PerInput,
    variance: Param,
}

impl Periodic {
    /// Sets the period: a number for all inputs, or an array with one each.
    pub fn period(self, period: impl Into<PerInput>) -> Self {
        Self { period: period.into(), ..self }
    }

    /// Sets the lengthscale: a number for all inputs, or an array with one each.
    pub fn lengthscale(self, lengthscale: impl Into<PerInput>) -> Self {
        Self { lengthscale: lengthscale.into(), ..self }
    }

    /// Sets the signal variance.
    pub fn variance(self, variance: impl Into<Param>) -> Self {
        Self { variance: variance.into(), ..self }
    }

    fn lengthscale_index(&self, input: usize) -> usize {
        self.period.len() + self.lengthscale.index(input)
    }

    fn variance_index(&self) -> usize {
        self.period.len() + self.lengthscale.len()
    }

    fn angle(&self, value: f64, origin: &[f64], k: usize) -> f64 {
        TAU * (value - origin[k]) / self.period.value(k)
    }

    /// Wraps each input round a circle of radius 1/lengthscale, where the kernel is an RBF. Input k becomes
    /// columns 2k and 2k + 1 of `columns`.
    fn circles(&self, x: MatRef<'_, f64>, origin: &[f64], columns: usize) -> Mat<f64> {
        let mut circles = Mat::zeros(x.nrows(), columns);
        for (k, origin) in origin.iter().enumerate() {
            let (period, radius) = (self.period.value(k), self.lengthscale.value(k).recip());
            let (mut cosines, mut sines) = circles.as_mut().subcols_mut(2 * k, 2).split_at_col_mut(1);
            cosines.as_mut().col_mut(0).copy_from(x.col(k));
            let pairs = column_mut(&mut cosines, 0).iter_mut().zip(column_mut(&mut sines, 0));
            vectorized! {
                let (origin, period, radius) = (*origin, period, radius);
                for (cosine, sine) in pairs {
                    let (sin, cos) = sin_cos_turns((*cosine - origin) / period);
                    (*cosine, *sine) = (radius * cos, radius * sin);
                }
            }
        }
        circles
    }
}

impl Kernel for Periodic {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        let d = scales.inputs();
        let unset = self.period.values.is_empty() || self.period.values.iter().any(|period| !period.is_set());
        let start = |k: usize| {
            let found = if unset { scales.dominant_period(k) } else { None };
            (scales.input_std[k] > 0.0).then(|| found.unwrap_or(scales.input_std[k]))
        };
        let starts: Vec<Option<f64>> = (0..d).map(start).collect();
        let shared = starts.iter().flatten().next().copied().unwrap_or(1.0);
        self.period.resolve(("periodic period", Role::Period), scales, &starts, shared, 1e30)?;
        for k in 0..d {
            // A change of one part in the number of cycles already shifts the far rows by a whole period.
            let period = &mut self.period.values[if self.period.shared { 0 } else { k }];
            period.set_step(period.step().min(0.2 * period.value() / scales.input_std[k]));
        }
        let width = (d as f64).sqrt();
        self.lengthscale.resolve(("periodic lengthscale", Role::Shape), scales, &vec![Some(width); d], width, width)?;
        self.variance.resolve("periodic variance", Role::Variance, scales.signal_variance, scales.signal_variance)
    }

    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        let origin = anchor(z);
        let points = [x, z].map(|points| Points::plain(self.circles(points, &origin, 2 * x.ncols()).as_ref()));
        stationary::fill::<RbfProfile>(&points, self.variance.value(), 0.0, out);
    }

    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        mut d_z: Option<MatMut<'_, f64>>,
    ) {
        let (d, origin) = (x.ncols(), anchor(z));
        let (mut on_x, on_z) = (self.circles(x, &origin, 4 * d), self.circles(z, &origin, 4 * d));
        // The period's gradient also needs the moments of θ cos θ and θ sin θ, which ride along as extra columns.
        for column in 0..2 * d {
            for i in 0..x.nrows() {
                on_x[(i, 2 * d + column)] = self.angle(x[(i, column / 2)], &origin, column / 2) * on_x[(i, column)];
            }
        }
        let points = [&on_x, &on_z].map(|circles| Points::plain(circles.as_ref()));
        let (moments, d_variance, _) =
            stationary::contract::<RbfProfile>(&points, 2 * d, (self.variance.value(), 0.0), weights);
        for k in 0..d {
            gradient[self.lengthscale_index(k)] -= 2.0 * (moments.second[2 * k] + moments.second[2 * k + 1]);
            for j in 0..z.nrows() {
                // 2 Σᵢ gᵢⱼ sin(θᵢ − θⱼ) / l², with each term times 1 or times θᵢ.
                let turn = |first: usize| {
                    2.0 * (moments.first[(j, first + 1)] * on_z[(j, 2 * k)]
                        - moments.first[(j, first)] * on_z[(j, 2 * k + 1)])
                };
                gradient[self.period.index(k)] += turn(2 * k) * self.angle(z[(j, k)], &origin, k) - turn(2 * (d + k));
                if let Some(d_z) = &mut d_z {
                    d_z[(j, k)] -= turn(2 * k) * TAU / self.period.value(k);
                }
            }
        }
        gradient[self.variance_index()] += d_variance;
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        vec![self.variance.value(); x.nrows()]
    }

    fn diagonal_vjp(&self, _x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        gradient[self.variance_index()] += self.variance.value() * weights.iter().sum::<f64>();
    }

    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        let (x, length) = (sets.as_matrix(), sets.coordinates.len());
        let (mut turns, mut circles, rows) = (sets.pool.take(length), sets.pool.take(2 * length), x.nrows());
        for (k, (turns, circle)) in turns.chunks_exact_mut(rows).zip(circles.chunks_exact_mut(2 * rows)).enumerate() {
            scale_input(column(x, k), self.period.value(k).recip(), turns);
            let ((cosines, sines), lengthscale) = (circle.split_at_mut(rows), self.lengthscale.value(k));
            vectorized! {
                let radius = lengthscale.recip();
                for (turn, (cosine, sine)) in turns.iter().zip(cosines.iter_mut().zip(sines)) {
                    let (sin, cos) = sin_cos_turns(*turn);
                    (*cosine, *sine) = (radius * cos, radius * sin);
                }
            }
        }
        let [mut triangles, mut values] = [(); 2].map(|()| sets.pool.take(sets.triangle_length()));
        fill_distances(&circles, sets.size, &mut values);
        stationary::apply_profile::<RbfProfile>(&mut values, self.variance.value(), 0.0);
        triangles.copy_from_slice(&values);
        visit(&mut triangles);
        let Some(gradient) = gradient else { return };
        gradient[self.variance_index()] += column_dot(triangles.as_matrix(), values.as_matrix(), 0);
        // The derivative in the squared distance is minus half the value.
        multiply_entries(&mut triangles, &values);
        for (k, (turns, circle)) in turns.chunks_exact(rows).zip(circles.chunks_exact(2 * rows)).enumerate() {
            let (cosines, sines) = circle.split_at(rows);
            gradient[self.lengthscale_index(k)] +=
                sum_weighted_squares(cosines, &triangles) + sum_weighted_squares(sines, &triangles);
            gradient[self.period.index(k)] += TAU * sum_weighted_turns(turns, cosines, sines, &triangles);
        }
    }

    fn update_min_lengthscales(&self, distances: &mut [f64]) {
        for (k, distance) in distances.iter_mut().enumerate() {
            *distance = distance.min(self.period.value(k) * self.lengthscale.value(k) / TAU);
        }
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Leaf(Leaf::describe(Family::Periodic, self, Some(self)))
    }
}

/// A draw is a whole harmonic per input and, in the last column, the log of the chance that it had. Harmonics
/// cannot move with the lengthscale, so their power does instead.
impl Spectrum for Periodic {
    fn draw(&self, sampler: &mut Sampler, count: usize, inputs: usize, alone: bool) -> Result<Mat<f64>> {
        Harmonics::check((0..inputs).map(|k| self.lengthscale.value(k)))?;
        if alone && inputs == 1 {
            // The Fourier series itself, whose error falls exponentially. Harmonic h stands for −h too.
            let log_chance = |harmonic: usize| -((count * if harmonic == 0 { 1 } else { 2 }) as f64).ln();
            return Ok(Mat::from_fn(
                count,
                2,
                |harmonic, column| if column == 0 { harmonic as f64 } else { log_chance(harmonic) },
            ));
        }
        let mut draw = sampler.normals_and_quantile(count, inputs);
        draw.col_mut(inputs).fill(0.0);
        for k in 0..inputs {
            let harmonics = Harmonics::new(self.lengthscale.value(k), 0);
            for j in 0..count {
                draw[(j, k)] = harmonics.matching_normal(draw[(j, k)]);
                draw[(j, inputs)] += harmonics.log_weight(draw[(j, k)]);
            }
        }
        Ok(draw)
    }

    fn samples(&self, draw: MatRef<'_, f64>) -> SpectralSamples {
        let inputs = draw.ncols() - 1;
        let mut log_power: Vec<f64> =
            draw.col(inputs).iter().map(|log_chance| self.variance.value().ln() - log_chance).collect();
        for k in 0..inputs {
            let harmonics = Harmonics::new(self.lengthscale.value(k), draw.col(k).norm_max() as usize);
            log_power
                .iter_mut()
                .zip(draw.col(k).iter())
                .for_each(|(power, &harmonic)| *power += harmonics.log_weight(harmonic));
        }
        SpectralSamples {
            frequencies: Mat::from_fn(draw.nrows(), inputs, |j, k| draw[(j, k)] / self.period.value(k)),
            log_power,
        }
    }

    fn samples_vjp(&self, draw: MatRef<'_, f64>, adjoint: &SpectralSamples, gradient: &mut [f64]) {
        for k in 0..draw.ncols() - 1 {
            let harmonics = Harmonics::new(self.lengthscale.value(k), draw.col(k).norm_max() as usize);
            for (j, &harmonic) in draw.col(k).iter().enumerate() {
                gradient[self.period.index(k)] -= adjoint.frequencies[(j, k)] * harmonic / self.period.value(k);
                gradient[self.lengthscale_index(k)] += adjoint.log_power[j] * harmonics.log_weight_slope(harmonic);
            }
        }
        gradient[self.variance_index()] += adjoint.log_power.iter().sum::<f64>();
    }
}

leaf_fields!(Periodic as "periodic": period, lengthscale, variance);
leaf_kernel!(Periodic);
