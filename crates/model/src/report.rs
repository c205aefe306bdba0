use sparsegp_core::learn::Stop;

/// Bounds on the exact log marginal likelihood, found without any O(n³) work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bracket {
    /// The variational lower bound.
    pub lower: f64,
    /// Titsias's (2014) upper bound.
    pub upper: f64,
}

/// Why an automatic m grew no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrowthEnd {
    /// Doubling m gained less than the tolerance.
    Tolerance,
    /// Every distinct row is an inducing point, so the model is exact.
    AllRows,
    /// The budget could not pay for a larger m, which might well be better.
    Budget,
}

impl std::fmt::Display for GrowthEnd {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(match self {
            Self::Tolerance => "the bound stopped improving",
            Self::AllRows => "every row is an inducing point",
            Self::Budget => "the budget ran out",
        })
    }
}

/// How an automatic m was found.
#[derive(Clone, Debug, PartialEq)]
pub struct Growth {
    /// Why it ended.
    pub end: GrowthEnd,
    /// Each m tried, with the lower bound that it reached.
    pub steps: Vec<(usize, f64)>,
    /// The bracket of the variational model that the search ended with.
    pub bracket: Bracket,
}

/// How a fit went.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The method's log marginal likelihood or bound, summed over rows and targets, without log priors.
    pub objective: f64,
    /// The standard error of `objective`, if that is estimated from random probes.
    pub objective_error: Option<f64>,
    /// The rows that the model is conditioned on.
    pub rows: usize,
    /// Rows left out because they duplicate another in every input and target.
    pub duplicates: usize,
    /// The indices, among the rows given, of those left out as gross outliers.
    pub outliers: Vec<usize>,
    /// Why learning ended.
    pub stop: Stop,
    /// Evaluations of an objective while learning, those that screened starts included. An SVGP step is one.
    pub evaluations: usize,
    /// The objective plus log prior as learning went, after each evaluation; for SVGP, its mean over each window of steps.
    pub trace: Vec<f64>,
    /// The jitter on the factorised kernel matrix, relative to its diagonal.
    pub jitter: f64,
    /// Whether learning drove the noise to its floor, as FITC and noise-free data do.
    pub noise_at_floor: bool,
    /// How m was found, if it was automatic.
    pub growth: Option<Growth>,
    /// Seconds spent choosing inducing points. It is not saved.
    pub select_seconds: f64,
    /// Seconds spent on a pass that only `objective` needs, as in SVGP without its closing pass. It is not saved.
    pub objective_seconds: f64,
}

impl Report {
    /// Whether more learning would change nothing.
    pub fn converged(&self) -> bool {
        self.stop.converged()
    }
}
