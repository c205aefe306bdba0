//! The shared numerical routines against naive references, at sizes around their block edges.

mod blocks;
mod cholesky;
mod conjugate_gradients;
mod learn;
mod neighbors;
mod products;
mod ranks;
mod run;
mod support;
