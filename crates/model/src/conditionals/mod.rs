//! Vecchia's evidence: the density of each row given its nearest earlier rows. It lives here because a sample of these
//! conditionals sees every scale of the data at once, and so screens the starts of every method.

mod batch;
mod evidence;
mod sample;
mod triangles;

pub use batch::{Batch, Factors, JITTER, PointTable, Problem, count_operations};
pub use evidence::{ConditionalError, FeatureVjp, InducingPoints, VecchiaEvidence, count_gradient_operations};
pub use sample::Conditionals;
