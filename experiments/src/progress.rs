//! Progress reporting for long operations.

/// Receives the notes and steps of a sweep. `()` ignores them.
pub trait Progress {
    /// Something that the user should read.
    fn note(&self, _text: &str) {}

    /// A step begins, with about the fraction `done` (0 to 1) of the work behind it.
    fn step(&self, _name: &str, _done: f64) {}
}

impl Progress for () {}
