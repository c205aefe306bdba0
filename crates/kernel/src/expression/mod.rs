//! Kernels as text. A built-in kernel lists its fields once, and printing, parsing and its parameter list follow.

mod fields;
mod parse;
mod print;
mod registry;

pub(crate) use fields::{Argument, Expressible, Field, leaf_fields, leaf_kernel};
pub use parse::{parse_kernel, parse_kernel_with_names};
pub(crate) use print::{write_leaf, write_operand};
