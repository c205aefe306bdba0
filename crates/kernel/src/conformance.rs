//! The checks that every kernel must pass, ours and yours.

use rand::RngExt;
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::lanes::{BufferPool, count_lanes};
use sparsegp_core::linalg::Cholesky;
use sparsegp_core::{Run, Scales};

use crate::AsMatrix;
use crate::Kernel;
use crate::gram::{PointSets, visit_by_blocks};

/// Central differences with this step are good to about 1e-9, far inside [`TOLERANCE`].
const STEP: f64 = 1e-5;
const TOLERANCE: f64 = 1e-6;
/// Sizes that are no multiple of a vector or a tile.
const X_ROWS: usize = 37;
const Z_ROWS: usize = 11;

/// Checks a kernel on three inputs, for use in a test.
///
/// # Panics
/// With the first fault that [`find_fault`] finds.
#[track_caller]
pub fn check_kernel(kernel: &dyn Kernel) {
    if let Err(fault) = find_fault(kernel, 3) {
        panic!("`{kernel}` does not conform: {fault}");
    }
}

fn require(condition: bool, fault: impl Into<String>) -> Result<(), String> {
    condition.ok_or_else(|| fault.into())
}

fn close(found: f64, expected: f64, size: f64) -> bool {
    (found - expected).abs() <= TOLERANCE * size
}

fn cross(kernel: &dyn Kernel, x: MatRef<'_, f64>, z: MatRef<'_, f64>) -> Mat<f64> {
    let mut out = Mat::full(x.nrows(), z.nrows(), f64::NAN);
    kernel.cross(x, z, out.as_mut());
    out
}

/// Checks symmetry, positive definiteness, that block, single-entry and diagonal forms agree in any storage
/// order, any claim to be stationary, and every gradient against finite differences, with coinciding points included.
pub fn find_fault(kernel: &dyn Kernel, inputs: usize) -> Result<(), String> {
    require(inputs > 0, "a kernel needs at least one input")?;
    let mut random = Run::default().random("conformance");
    let mut uniform = |rows, columns| Mat::from_fn(rows, columns, |_, _| random.random_range(-2.0..2.0));
    let (mut x, mut z, weights) = (uniform(X_ROWS, inputs), uniform(Z_ROWS, inputs), uniform(X_ROWS, Z_ROWS));
    for k in 0..inputs {
        (x[(1, k)], z[(0, k)]) = (x[(0, k)], x[(0, k)]);
    }
    let mut kernel = dyn_clone::clone_box(kernel);
    kernel.resolve(&Scales::of_inputs(x.as_ref())).map_err(|error| error.to_string())?;
    require(kernel.params().len() == kernel.params_mut().len(), "params and params_mut differ in length")?;
    require(kernel.params().iter().all(|param| param.step() > 0.0), "resolve must resolve every parameter")?;
    check_values(&*kernel, x.as_ref())?;
    check_stationarity(&*kernel, x.as_ref())?;
    check_grams(&*kernel, x.as_ref(), weights.as_ref())?;
    check_gradients(&*kernel, x.as_ref(), z.as_ref(), weights.as_ref())
}

fn check_values(kernel: &dyn Kernel, x: MatRef<'_, f64>) -> Result<(), String> {
    let (n, matrix, diagonal) = (x.nrows(), cross(kernel, x, x), kernel.diagonal(x));
    require(matrix.is_all_finite(), "cross leaves entries unset or not finite")?;
    require(diagonal.len() == n, "diagonal has the wrong length")?;
    let (by_rows, mut out_by_rows) = (x.transpose().to_owned(), Mat::zeros(n, n));
    kernel.cross(by_rows.transpose(), by_rows.transpose(), out_by_rows.as_mut().transpose_mut());
    let size = 1e-4 * matrix.norm_max();
    for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
        let alone = cross(kernel, x.subrows(i, 1), x.subrows(j, 1))[(0, 0)];
        require(close(matrix[(j, i)], matrix[(i, j)], size), format!("entry ({i}, {j}) is not symmetric"))?;
        require(close(alone, matrix[(i, j)], size), format!("entry ({i}, {j}) depends on the other rows"))?;
        require(close(out_by_rows[(j, i)], matrix[(i, j)], size), "cross depends on the storage order")?;
        require(i != j || close(diagonal[i], matrix[(i, i)], size), format!("diagonal and cross differ in row {i}"))?;
    }
    let factor = Cholesky::of(matrix.as_ref(), "kernel matrix", 1e-10, None, &Run::default());
    require(factor.is_ok_and(|factor| factor.jitter() < 1e-9), "the matrix has a negative eigenvalue")
}

/// A kernel whose leaves all claim to be stationary must not change when both inputs shift.
fn check_stationarity(kernel: &dyn Kernel, x: MatRef<'_, f64>) -> Result<(), String> {
    let shifted = Mat::from_fn(x.nrows(), x.ncols(), |i, k| x[(i, k)] + 0.7 + k as f64);
    let (matrix, claims) = (cross(kernel, x, x), kernel.list_leaves().iter().all(|(_, leaf)| leaf.is_stationary));
    let change = (cross(kernel, shifted.as_ref(), shifted.as_ref()) - &matrix).norm_max();
    require(!claims || close(change, 0.0, matrix.norm_max()), "it claims to be stationary, but a shift changes it")
}

/// A kernel's own `visit_grams` must equal the default, which goes through `cross` and `cross_vjp`.
fn check_grams(kernel: &dyn Kernel, x: MatRef<'_, f64>, weights: MatRef<'_, f64>) -> Result<(), String> {
    const SIZE: usize = 5;
    let list_coordinates = |k| (0..SIZE * count_lanes()).map(move |entry| x[(entry % x.nrows(), k)]);
    let (coordinates, pool) = ((0..x.ncols()).flat_map(list_coordinates).collect::<Vec<_>>(), BufferPool::default());
    let sets = PointSets { coordinates: &coordinates, size: SIZE, pool: &pool };
    let [found, expected] = [Kernel::visit_grams, visit_by_blocks::<dyn Kernel>].map(|visit_grams| {
        let (mut results, mut gradient) = (Vec::new(), vec![1.0; kernel.params().len()]);
        visit_grams(kernel, sets, None, &mut |values| results.extend_from_slice(values));
        visit_grams(kernel, sets, Some(&mut gradient), &mut |values| {
            results.extend_from_slice(values);
            values.iter_mut().enumerate().for_each(|(entry, value)| *value = weights[(entry % weights.nrows(), 0)]);
        });
        [results, gradient].concat()
    });
    let size = 1e-4 * expected.as_matrix().norm_max();
    let agrees = found.len() == expected.len() && found.iter().zip(&expected).all(|(a, b)| close(*a, *b, size));
    require(agrees, "visit_grams differs from cross and cross_vjp")
}

fn check_gradients(
    kernel: &dyn Kernel,
    x: MatRef<'_, f64>,
    z: MatRef<'_, f64>,
    weights: MatRef<'_, f64>,
) -> Result<(), String> {
    let row_weights: Vec<f64> = weights.col(0).iter().copied().collect();
    let weigh_rows =
        |values: Vec<f64>| values.iter().zip(&row_weights).map(|(value, weight)| value * weight).sum::<f64>();
    let weigh_cross = |kernel: &dyn Kernel, z: MatRef<'_, f64>| {
        let matrix = cross(kernel, x, z);
        matrix
            .col_iter()
            .zip(weights.col_iter())
            .flat_map(|(k, w)| k.iter().zip(w.iter()))
            .map(|(k, w)| k * w)
            .sum::<f64>()
    };
    let totals = |kernel: &dyn Kernel| {
        [weigh_cross(kernel, z), weigh_rows(kernel.diagonal(x)), kernel.white(x).map_or(0.0, weigh_rows)]
    };

    // Starting from 1 shows whether gradients are added rather than written.
    let (mut gradients, mut d_z) =
        ([(); 3].map(|()| vec![1.0; kernel.params().len()]), Mat::full(z.nrows(), z.ncols(), 1.0));
    kernel.cross_vjp(x, z, weights, &mut gradients[0], Some(d_z.as_mut()));
    kernel.diagonal_vjp(x, &row_weights, &mut gradients[1]);
    kernel.white_vjp(x, &row_weights, &mut gradients[2]);
    let size = 10.0 * cross(kernel, x, z).norm_max() + 1e-6;
    let compare = |what: String, found: f64, above: f64, below: f64| {
        let expected = (above - below) / (2.0 * STEP);
        require(
            close(found - 1.0, expected, size + expected.abs()),
            format!("{what} adds {}, but differences give {expected}", found - 1.0),
        )
    };
    for (index, param) in kernel.params().into_iter().enumerate() {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = dyn_clone::clone_box(kernel);
            moved.params_mut()[index].set(param.value() * step.exp());
            totals(&*moved)
        });
        for (form, name) in ["cross_vjp", "diagonal_vjp", "white_vjp"].into_iter().enumerate() {
            compare(format!("{name} in parameter {index}"), gradients[form][index], above[form], below[form])?;
        }
    }
    for (j, k) in (0..z.nrows()).flat_map(|j| (0..z.ncols()).map(move |k| (j, k))) {
        let [above, below] = [STEP, -STEP].map(|step| {
            let mut moved = z.to_owned();
            moved[(j, k)] += step;
            weigh_cross(kernel, moved.as_ref())
        });
        compare(format!("cross_vjp in z[{j}, {k}]"), d_z[(j, k)], above, below)?;
    }
    Ok(())
}
