//! The low-rank engine against dense formulas, at sizes around its block edges.

mod dense;
mod fitted;
mod objective;
mod select;
mod statistics;
mod support;
