use std::fmt;

use sparsegp_core::Param;

use super::fields::{Argument, Field};
use crate::{AnyKernel, Structure};

/// The shortest text that reads back as `value`, after rounding to `digits` significant ones.
fn number(value: f64, digits: Option<usize>) -> String {
    let rounded = digits.and_then(|digits| format!("{value:.*e}", digits.max(1) - 1).parse().ok()).unwrap_or(value);
    if rounded == 0.0 || (1e-4..1e7).contains(&rounded.abs()) { format!("{rounded}") } else { format!("{rounded:e}") }
}

fn param(param: &Param, digits: Option<usize>) -> String {
    let value =
        if param.is_set() { number(param.value(), digits.filter(|_| !param.is_fixed())) } else { "auto".into() };
    let value = if param.is_fixed() && param.is_set() { format!("fixed({value})") } else { value };
    match param.prior() {
        Some(prior) => {
            format!("{value} ~ lognormal({}, {})", number(prior.median, digits), number(prior.sigma, digits))
        }
        None => value,
    }
}

fn argument(argument: &Argument, digits: Option<usize>) -> String {
    let values: Vec<String> = argument.values.iter().map(|value| param(value, digits)).collect();
    if argument.shared { values.concat() } else { format!("[{}]", values.join(", ")) }
}

pub(crate) fn write_leaf(f: &mut fmt::Formatter<'_>, name: &str, fields: &[(&str, &dyn Field)]) -> fmt::Result {
    let written =
        |(name, field): &(&str, &dyn Field)| Some(format!("{name}={}", argument(&field.argument()?, f.precision())));
    let arguments: Vec<String> = fields.iter().filter_map(written).collect();
    if arguments.is_empty() { f.write_str(name) } else { write!(f, "{name}({})", arguments.join(", ")) }
}

/// Writes a kernel, in parentheses if it binds less tightly than `binding`: sums 0, products 1, columns 2.
pub(crate) fn write_operand(f: &mut fmt::Formatter<'_>, kernel: &AnyKernel, binding: u8) -> fmt::Result {
    let own = match kernel.structure() {
        Structure::Sum(..) => 0,
        Structure::Product(..) => 1,
        Structure::Columns(..) => 2,
        Structure::Leaf(_) => 3,
    };
    let (open, close) = if own < binding { ("(", ")") } else { ("", "") };
    f.write_str(open)?;
    fmt::Display::fmt(kernel, f)?;
    f.write_str(close)
}
