//! The exact GP on one input in O(n), by Kalman filtering and smoothing.
//!
//! [`form`] turns a kernel into a linear stochastic differential equation, and [`transitions`] solves that between
//! consecutive rows. [`recursions`] filters and smooths one [`chunk`] of rows, and [`scan`] chains the chunks on all
//! cores. Only the states at the ends of chunks are stored, and a query repeats the work of its own chunk.

mod chunk;
mod evidence;
mod form;
mod gp;
mod method;
mod modulation;
mod predictor;
mod reader;
mod record;
mod recursions;
mod scan;
mod series;
mod shape;
mod smoother;
mod step;
mod transitions;

pub use evidence::StateSpaceEvidence;
pub use gp::StateSpaceGp;
pub use method::StateSpace;
pub use record::StateSpaceRecord;
