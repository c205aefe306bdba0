//! The Hilbert-space GP: regression on sines that do not depend on the hyperparameters.

mod diagnosis;
mod evidence;
mod extension;
mod layout;
mod learning;
mod method;
mod moments;
mod record;
mod sums;

pub use diagnosis::BasisFault;
pub(crate) use extension::widen_ranges;
pub use method::Hsgp;
pub(crate) use record::SineRecord;
pub(crate) use sums::compute_statistics;
