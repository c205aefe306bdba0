//! Levinson's recursion in O(n log² n), by the doubling Schur algorithm (Ammar and Gragg 1988).
//!
//! Levinson's step takes the polynomial A that predicts a series from its last k values, and the reversed and shifted
//! B, to A + γB and z(γA + B). The reflection γ follows from the products u and w of A and B with the covariances.
//! The next m steps need only m coefficients of those, and together multiply (A, B) by [[P, Q], [Q*, P*]], where
//! X*(z) = zᵐ X(1/z). So the first half of the steps are taken, u and w are carried over them by FFT, and then the
//! second half.

use sparsegp_core::fourier::{Complex64, Fourier};

/// Up to this many steps are taken one by one.
const DIRECT_STEPS: usize = 64;

/// P and Q for as many steps as `u` is long. The variance of the prediction error before each joins `variances`.
fn steps(u: &[f64], w: &[f64], variances: &mut Vec<f64>) -> [Vec<f64>; 2] {
    let count = u.len();
    if count <= DIRECT_STEPS {
        return direct_steps(u.to_vec(), w.to_vec(), variances);
    }
    let (fourier, half) = (Fourier::new(count.next_power_of_two()), count.next_power_of_two() / 2);
    let [p, q] = steps(&u[..half], &w[..half], variances).map(|part| fourier.spectrum(&part));
    // At half the transform's length, zᵐ is ±1.
    let star = |x: &[Complex64], j: usize| if j.is_multiple_of(2) { x[j].conj() } else { -x[j].conj() };
    let [u, w] = [u, w].map(|part| fourier.spectrum(part));
    let later_u = fourier.values(count, |j| p[j] * u[j] + q[j] * w[j]);
    let later_w = fourier.values(count, |j| star(&q, j) * u[j] + star(&p, j) * w[j]);
    let [later_p, later_q] = steps(&later_u[half..], &later_w[half..], variances).map(|part| fourier.spectrum(&part));
    [
        fourier.values(count, |j| later_p[j] * p[j] + later_q[j] * star(&q, j)),
        fourier.values(count, |j| later_p[j] * q[j] + later_q[j] * star(&p, j)),
    ]
}

fn direct_steps(mut u: Vec<f64>, mut w: Vec<f64>, variances: &mut Vec<f64>) -> [Vec<f64>; 2] {
    let count = u.len();
    let (mut p, mut q) = (vec![0.0; count], vec![0.0; count]);
    for step in 0..count {
        let reflection = -u[step] / w[0];
        variances.push(w[0]);
        for (u, w) in u[step..].iter_mut().zip(&mut w) {
            (*u, *w) = (*u + reflection * *w, *w + reflection * *u);
        }
        if step == 0 {
            p[0] = 1.0;
        }
        for (p, q) in p[..=step].iter_mut().zip(q[..=step].iter_mut().rev()) {
            (*p, *q) = (*p + reflection * *q, *q + reflection * *p);
        }
    }
    [p, q]
}

/// For the Toeplitz matrix T with this first column: the a with a₀ = 1 and T a = (σ², 0, …, 0), and the n variances
/// whose product is |T| and whose last is σ². They are all positive only if T is positive definite.
pub fn predictor(column: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (count, mut variances) = (column.len(), Vec::with_capacity(column.len()));
    let [p, q] = steps(&column[1..], &column[..count - 1], &mut variances);
    let mut predictor = vec![0.0; count];
    for (index, (p, q)) in p.iter().zip(q).enumerate() {
        predictor[index] += p;
        predictor[index + 1] += q;
    }
    predictor[0] = 1.0;
    variances.push(predictor.iter().zip(column).map(|(a, t)| a * t).sum());
    (predictor, variances)
}
