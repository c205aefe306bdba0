//! Every method against known answers and against each other.

mod automatic;
mod bad_input;
mod counts;
mod dense;
mod features;
mod gradients;
mod hard_cases;
mod hsgp;
mod identities;
mod learning;
mod posterior;
mod precise_samples;
mod ranks;
mod real_classes;
mod real_data;
mod reference;
mod selection;
mod support;
mod svgp_steps;
#[path = "../common/thread_ranks.rs"]
mod thread_ranks;
mod updates;
mod vecchia;
