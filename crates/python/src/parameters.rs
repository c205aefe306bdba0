//! An estimator's parameters as a [`Gp`]. Those of methods and of learning come from their descriptors.

use std::sync::LazyLock;

use numpy::PyReadonlyArray2;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sparsegp::method::{LEARNING_OPTIONS, OptionDescriptor};
use sparsegp::{Choice, Estimator, Gp, Hyperparameters, Method, OptionValue, Param, Schema, Size, Transform};

use crate::arrays::borrow_matrix;
use crate::error::{Error, Result};

/// The largest number up to which a float holds every integer.
const MAX_EXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

fn list_descriptors() -> impl Iterator<Item = &'static OptionDescriptor> {
    static OF_METHODS: LazyLock<Vec<&OptionDescriptor>> = LazyLock::new(Method::list_options);
    OF_METHODS.iter().copied().chain(LEARNING_OPTIONS.iter().map(|option| &option.descriptor))
}

/// The name and the summary of each method.
#[pyfunction]
pub fn list_methods() -> Vec<(&'static str, &'static str)> {
    Method::ALL.iter().map(|method| (method.name(), method.descriptor().summary)).collect()
}

/// The name, type and help of each option of `method` or, without one, of every method and of learning.
#[pyfunction]
pub fn list_options(method: Option<&str>) -> Result<Vec<(&'static str, String, String)>> {
    let options: Vec<_> = match method {
        Some(name) => name.parse::<Method>()?.descriptor().options.iter().collect(),
        None => list_descriptors().collect(),
    };
    let describe = |option: &OptionDescriptor| {
        let with_owners = method.is_none().then(|| Method::describe_option(option.name)).filter(|it| !it.is_empty());
        (option.name, option.kind.to_string(), with_owners.unwrap_or_else(|| option.describe()))
    };
    Ok(options.into_iter().map(describe).collect())
}

#[derive(FromPyObject)]
enum Scalar {
    Flag(bool),
    Integer(usize),
    Real(f64),
    Text(String),
}

impl From<Scalar> for OptionValue {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Flag(value) => value.into(),
            Scalar::Integer(value) => value.into(),
            // Such as `max_evals=1e3`.
            Scalar::Real(value) if value.fract() == 0.0 && (0.0..MAX_EXACT_INTEGER).contains(&value) => {
                (value as usize).into()
            }
            Scalar::Real(value) => value.into(),
            Scalar::Text(text) => Self::Choice(text),
        }
    }
}

/// `"auto"`, `"none"` or a list.
#[derive(FromPyObject)]
enum ListChoice<T> {
    Word(String),
    Items(Vec<T>),
}

impl<T> ListChoice<T> {
    fn resolve(self, name: &str, find_index: impl Fn(T) -> Result<usize>) -> Result<Choice<Vec<usize>>> {
        match self {
            Self::Items(items) => Ok(items.into_iter().map(find_index).collect::<Result<Vec<_>>>()?.into()),
            Self::Word(word) => Choice::parse(&word, |word| {
                let error =
                    || Error::from_message(format!("{name}: must be \"auto\", \"none\" or a list, got {word:?}"));
                word.eq_ignore_ascii_case("none").then(Vec::new).ok_or_else(error)
            }),
        }
    }
}

/// The parameters by name. One that is absent or `None` keeps the library's default.
#[derive(FromPyObject)]
pub struct Parameters<'py>(Bound<'py, PyDict>);

impl<'py> Parameters<'py> {
    /// `expected` describes the type `T` for an error.
    fn get<T: FromPyObjectOwned<'py>>(&self, name: &str, expected: impl std::fmt::Display) -> Result<Option<T>> {
        let Some(value) = self.0.get_item(name)?.filter(|value| !value.is_none()) else { return Ok(None) };
        let error = |_| Error::from(PyTypeError::new_err(format!("{name}: must be {expected}, got {value:?}")));
        value.extract().map(Some).map_err(error)
    }

    fn parse<T: std::str::FromStr<Err = sparsegp::Error>>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.get::<String>(name, "a string")?.map(|text| text.parse()).transpose()?)
    }

    pub fn get_hyperparameters(&self) -> Result<Hyperparameters> {
        let is_fixed = self.get("fixed", "True or False")?.unwrap_or(false);
        Ok(if is_fixed { Hyperparameters::Keep } else { Hyperparameters::Learn })
    }

    pub fn get_likelihood(&self) -> Result<Option<sparsegp::AnyLikelihood>> {
        self.parse("likelihood")
    }

    fn get_size(&self) -> Result<Size> {
        let m = self.get::<Scalar>("m", "a positive integer or \"auto\"")?;
        Ok(m.map(|m| OptionValue::from(m).to_string().parse()).transpose()?.unwrap_or_default())
    }

    fn get_noise(&self) -> Result<Param> {
        let expected = "a variance, such as 0.01 or \"fixed(0.01)\"";
        let Some(noise) = self.get::<Scalar>("noise", expected)? else { return Ok(Param::default()) };
        let text = OptionValue::from(noise).to_string();
        sparsegp::parse_noise(&text)
            .ok_or_else(|| Error::from_message(format!("noise: must be {expected}, got {text:?}")))
    }

    /// The settings for the inputs of `schema`, but for the likelihood.
    pub fn build_gp(&self, schema: &Schema) -> Result<Gp> {
        let mut gp = Gp::new(self.parse("method")?.unwrap_or_default())
            .size(self.get_size()?)
            .noise(self.get_noise()?)
            .mean(self.parse("mean")?.unwrap_or_default())
            .seed(self.get("seed", "an integer from 0 to 2**64 - 1")?.unwrap_or(0))
            .indicator_groups(schema.list_indicator_groups());
        for option in list_descriptors() {
            if let Some(value) = self.get::<Scalar>(option.name, option.kind)? {
                gp = gp.option(option.name, value)?;
            }
        }
        if let Some(text) = self.get::<String>("kernel", "an expression, such as \"rbf + linear\"")? {
            gp = gp.parse_kernel(&text, schema)?;
        }
        if let Some(points) = self.get::<PyReadonlyArray2<f64>>("inducing_points", "an array")? {
            gp = gp.inducing_at(&borrow_matrix(&points));
        }
        if let Some(text) = self.get::<String>("target_transform", "a string")? {
            gp = gp.transform(Choice::parse(&text, str::parse::<Transform>)?);
        }
        if let Some(rows) = self.get::<ListChoice<usize>>("outliers", "\"auto\", \"none\" or a list of row indices")? {
            gp = gp.outliers(rows.resolve("outliers", Ok)?);
        }
        if let Some(names) = self.get::<ListChoice<String>>("log_inputs", "\"auto\", \"none\" or a list of columns")? {
            let to_error = |error| Error::from_message(format!("log_inputs: {error}"));
            gp =
                gp.log_inputs(names.resolve("log_inputs", |name| schema.find_numeric_column(&name).map_err(to_error))?);
        }
        Ok(gp)
    }
}
