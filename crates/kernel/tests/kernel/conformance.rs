use sparsegp_kernel::conformance::{check_kernel, find_fault};
use sparsegp_kernel::*;

#[test]
fn every_kernel_conforms() {
    for expression in [
        "rbf",
        "matern12",
        "matern32",
        "matern52",
        "rq",
        "periodic",
        "linear",
        "constant",
        "white",
        "rbf(lengthscale=0.8)",
        "periodic(period=1.7, lengthscale=0.9)",
        "linear(variance=0.3, offset=1)",
        "rbf + matern32 + white",
        "(rq + constant) * periodic * linear",
        "(rbf + white) * (linear + white)",
        "rbf[0] * matern52[2, 1] + (linear + white)[1]",
    ] {
        check_kernel(&*parse_kernel(expression).unwrap());
    }
}

#[test]
fn any_number_of_inputs_conforms() {
    for inputs in [1, 2, 17] {
        assert_eq!(find_fault(&*parse_kernel("matern52 * periodic + linear").unwrap(), inputs), Ok(()));
    }
}

/// 1/(1 + r²), right or with one of two faults.
#[derive(Clone, Debug)]
struct Cauchy<const FAULT: u8>;

impl<const FAULT: u8> Profile for Cauchy<FAULT> {
    const NAME: &'static str = "cauchy";

    fn at(r2: f64, _shape: f64) -> ProfilePoint {
        let value = 1.0 / (1.0 + r2);
        let (value, slope) = match FAULT {
            0 => (value, -value * value),
            1 => (value, -2.0 * value * value),
            _ => (1.0 - r2 * r2, -2.0 * r2),
        };
        ProfilePoint { value, slope, shape_slope: 0.0 }
    }
}

#[test]
fn a_users_kernel_passes_and_its_faults_are_named() {
    check_kernel(&*(Stationary::<Cauchy<0>>::default() * Rbf::default()));
    assert!(find_fault(&Stationary::<Cauchy<1>>::default(), 3).unwrap_err().contains("cross_vjp in parameter 0"));
    assert!(find_fault(&Stationary::<Cauchy<2>>::default(), 3).unwrap_err().contains("negative eigenvalue"));
}

#[test]
fn a_users_kernel_is_not_saved_as_text_that_cannot_be_read() {
    let error = serde_json::to_string(&AnyKernel::from(Stationary::<Cauchy<0>>::default())).unwrap_err();
    assert!(error.to_string().contains("cannot save `cauchy`"));
}
