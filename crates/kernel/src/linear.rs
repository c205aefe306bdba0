use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::{gemm, matmul};
use sparsegp_core::{Error, MAX_MAGNITUDE, Param, Result, Role, Scales};

use crate::expression::{Argument, Field, leaf_fields, leaf_kernel};
use crate::gram::{GramVisitor, PointSets, add_products, sum_weighted_products};
use crate::{Family, Kernel, Leaf, PerInput, Structure};

/// k(x, z) = Σₖ varianceₖ (xₖ − offsetₖ)(zₖ − offsetₖ): Bayesian linear regression.
///
/// The offset is not learnt. It defaults to the mean of the training inputs.
#[derive(Clone, Debug, Default)]
pub struct Linear {
    variance: PerInput,
    offset: Offset,
    input_std: Vec<f64>,
}

/// Values that are given like a parameter but never learnt.
#[derive(Clone, Debug, Default)]
struct Offset(PerInput);

impl Field for Offset {
    fn argument(&self) -> Option<Argument> {
        self.0.argument()
    }

    fn assign(&mut self, argument: Argument) -> Result<(), &'static str> {
        self.0.assign(argument)
    }

    fn values(&self) -> &[Param] {
        &self.0.values
    }
}

impl Linear {
    /// Sets the prior variance of the slopes: a number for all inputs, or an array with one each.
    pub fn variance(self, variance: impl Into<PerInput>) -> Self {
        Self { variance: variance.into(), ..self }
    }

    /// Sets the point from which inputs are measured: a number for all inputs, or an array with one each.
    pub fn offset(self, offset: impl Into<PerInput>) -> Self {
        Self { offset: Offset(offset.into()), ..self }
    }

    /// The offset of one input, and the standard deviation of its slope.
    fn slope(&self, input: usize) -> (f64, f64) {
        (self.offset.0.value(input), self.variance.value(input).sqrt())
    }

    /// The features whose dot product is the kernel.
    fn features(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let slopes: Vec<(f64, f64)> = (0..x.ncols()).map(|k| self.slope(k)).collect();
        Mat::from_fn(x.nrows(), x.ncols(), |i, k| (x[(i, k)] - slopes[k].0) * slopes[k].1)
    }
}

impl Kernel for Linear {
    fn resolve(&mut self, scales: &Scales<'_>) -> Result<()> {
        let (d, offset) = (scales.inputs(), &mut self.offset.0);
        if offset.values.is_empty() {
            *offset = scales.input_mean.clone().into();
        }
        if !(offset.shared || offset.len() == d)
            || !offset.values.iter().all(|value| value.value().abs() <= MAX_MAGNITUDE)
        {
            let values: Vec<f64> = offset.values.iter().map(|value| value.value()).collect();
            return Err(Error::setting(
                "linear offset",
                format!("needs one finite number, or a list of {d}, got {values:?}"),
            ));
        }
        let squares: Vec<f64> =
            (0..d).map(|k| scales.input_std[k].powi(2) + (scales.input_mean[k] - offset.value(k)).powi(2)).collect();
        let start = |square: f64| (square > 0.0).then(|| scales.signal_variance / square);
        let distinct = scales.list_distinct_inputs();
        let starts: Vec<Option<f64>> = squares.iter().map(|square| start(square * distinct.len() as f64)).collect();
        let shared = start(distinct.iter().map(|&k| squares[k]).sum()).unwrap_or(scales.signal_variance);
        self.input_std.clone_from(&scales.input_std);
        self.variance.resolve(("linear variance", Role::Variance), scales, &starts, shared, 1e-60)
    }

    fn cross(&self, x: MatRef<'_, f64>, z: MatRef<'_, f64>, out: MatMut<'_, f64>) {
        gemm(out, Accum::Replace, self.features(x).as_ref(), self.features(z).transpose(), 1.0, Par::Seq);
    }

    fn cross_vjp(
        &self,
        x: MatRef<'_, f64>,
        z: MatRef<'_, f64>,
        weights: MatRef<'_, f64>,
        gradient: &mut [f64],
        mut d_z: Option<MatMut<'_, f64>>,
    ) {
        let (d_features, features) =
            (matmul(weights.transpose(), self.features(x).as_ref(), Par::Seq), self.features(z));
        for k in 0..z.ncols() {
            let (_, slope_sd) = self.slope(k);
            for j in 0..z.nrows() {
                gradient[self.variance.index(k)] += d_features[(j, k)] * features[(j, k)];
                if let Some(d_z) = &mut d_z {
                    d_z[(j, k)] += d_features[(j, k)] * slope_sd;
                }
            }
        }
    }

    fn diagonal(&self, x: MatRef<'_, f64>) -> Vec<f64> {
        self.features(x).row_iter().map(|row| row.iter().map(|feature| feature * feature).sum()).collect()
    }

    fn diagonal_vjp(&self, x: MatRef<'_, f64>, weights: &[f64], gradient: &mut [f64]) {
        for (k, features) in self.features(x).col_iter().enumerate() {
            gradient[self.variance.index(k)] +=
                features.iter().zip(weights).map(|(f, weight)| weight * f * f).sum::<f64>();
        }
    }

    fn visit_grams(&self, sets: PointSets<'_>, gradient: Option<&mut [f64]>, visit: GramVisitor<'_>) {
        let rows = sets.as_matrix().nrows();
        let (mut features, mut triangles) =
            (sets.pool.take(sets.coordinates.len()), sets.pool.take_zeros(sets.triangle_length()));
        for (k, (feature, input)) in
            features.chunks_exact_mut(rows).zip(sets.coordinates.chunks_exact(rows)).enumerate()
        {
            let (offset, slope_sd) = self.slope(k);
            feature.iter_mut().zip(input).for_each(|(feature, value)| *feature = (value - offset) * slope_sd);
            add_products(feature, &mut triangles);
        }
        visit(&mut triangles);
        let Some(gradient) = gradient else { return };
        for (k, feature) in features.chunks_exact(rows).enumerate() {
            gradient[self.variance.index(k)] += sum_weighted_products(feature, &triangles);
        }
    }

    fn update_min_lengthscales(&self, distances: &mut [f64]) {
        for (distance, &input_std) in
            distances.iter_mut().zip(&self.input_std).filter(|(_, input_std)| **input_std > 0.0)
        {
            *distance = distance.min(4.0 * input_std);
        }
    }

    fn structure(&self) -> Structure<'_> {
        Structure::Leaf(Leaf::describe(Family::Linear, self, None))
    }
}

leaf_fields!(Linear as "linear": variance, offset);
leaf_kernel!(Linear);
