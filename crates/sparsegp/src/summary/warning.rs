use std::fmt;

use sparsegp_core::learn::Stop;
use sparsegp_lowrank::{Approximation, BasisFault};
use sparsegp_model::{Basis, GrowthEnd};
use sparsegp_table::Note;

use crate::Model;
use crate::format::{count_of, number};
use crate::method::Engine;

/// How a message spells the name of an option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionStyle {
    /// As in the library and in configs: `` `max_evals` ``.
    Keyword,
    /// As on the command line: `--max-evals`.
    CommandLine,
}

impl OptionStyle {
    /// The option `name` in this style.
    pub fn format_name(self, name: &str) -> String {
        match self {
            Self::Keyword => format!("`{name}`"),
            Self::CommandLine if name.len() == 1 => format!("-{name}"),
            Self::CommandLine => format!("--{}", name.replace('_', "-")),
        }
    }
}

/// Something that a user should know about a result. It displays as a phrase without a full stop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Warning {
    /// Learning drove the noise to its floor, which some methods do because they underestimate it.
    NoiseAtFloor { is_underestimated: bool },
    /// The kernel matrix needed this jitter, relative to its diagonal.
    LargeJitter { jitter: f64 },
    /// The budget ended the growth of an automatic m.
    SizeLimitedByBudget,
    /// The m of `hsgp`, `size`, is too small for the lengthscales. `required_size` suffices, if a practical m does.
    TooFewBasisFunctions { size: usize, required_size: Option<usize> },
    /// The boundary factor given to `hsgp` is too small for the lengthscales, and `required_factor` suffices.
    NarrowBox { required_factor: f64 },
    /// The evaluations or operations ran out before learning converged.
    LearningNotConverged,
    /// SVGP's steps ended before its adaptive schedule found convergence, or it had another schedule.
    StepsNotConverged,
    /// The chains of the sampler disagree, or diverged too often.
    ChainsNotConverged,
    /// Newton's method, EP or SVGP's q did not converge.
    ApproximationNotConverged,
    /// Counts vary more than their Poisson likelihood allows. `dispersion` is the negative binomial's estimate.
    Overdispersed { dispersion: f64 },
    /// The reader did something unusual with a file.
    Reading { file: String, note: Note },
    /// A file of queries lacks the model's column of known noise.
    MissingNoiseColumn { file: String, column: String },
    /// A file of queries lacks the model's column of exposure.
    MissingExposureColumn { file: String, column: String },
    /// `count` rows have a level of the categorical input `column` that training did not have, first `level` on `line`.
    UnseenLevel { file: String, column: String, count: usize, level: String, line: usize },
    /// New rows are far from all of the model's inducing points.
    FarFromInducingPoints { point_count: usize },
    /// Some of `row_count` queries lie outside the training range of an input. `column` has most, and `range` is its.
    OutsideTrainingRange { count: usize, row_count: usize, column: String, range: (String, String) },
}

impl Warning {
    /// A stable name for programs to match.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::NoiseAtFloor { .. } => "noise-at-floor",
            Self::LargeJitter { .. } => "large-jitter",
            Self::SizeLimitedByBudget => "size-limited-by-budget",
            Self::TooFewBasisFunctions { .. } => "too-few-basis-functions",
            Self::NarrowBox { .. } => "narrow-box",
            Self::LearningNotConverged | Self::StepsNotConverged => "learning-not-converged",
            Self::ChainsNotConverged => "chains-not-converged",
            Self::ApproximationNotConverged => "approximation-not-converged",
            Self::Overdispersed { .. } => "overdispersed",
            Self::Reading { .. } => "reading",
            Self::MissingNoiseColumn { .. } => "missing-noise-column",
            Self::MissingExposureColumn { .. } => "missing-exposure-column",
            Self::UnseenLevel { .. } => "unseen-level",
            Self::FarFromInducingPoints { .. } => "far-from-inducing-points",
            Self::OutsideTrainingRange { .. } => "outside-training-range",
        }
    }

    /// The cause and what to do about it, with options spelt in `style`.
    pub fn format_message(&self, style: OptionStyle) -> String {
        let option = |name| style.format_name(name);
        match self {
            Self::NoiseAtFloor { is_underestimated: true } => {
                "the noise ended at its floor: this method underestimates it, and vfe does not".into()
            }
            Self::NoiseAtFloor { .. } => {
                let floor = option("noise_floor");
                format!("the noise ended at its floor: the data look free of noise, or {floor} is too high")
            }
            Self::LargeJitter { jitter } => {
                format!("the kernel matrix was nearly singular, and needed a jitter of {jitter:.0e}")
            }
            Self::SizeLimitedByBudget => {
                let (budget, m) = (option("budget"), option("m"));
                format!(
                    "a larger m may fit better; raise {budget}, or set {m}. For fine detail, try the method vecchia"
                )
            }
            Self::TooFewBasisFunctions { size, required_size } => {
                let advice =
                    required_size.map_or("use the method vecchia".into(), |m| format!("set {} to {m}", option("m")));
                format!(
                    "m = {size} is too small for the lengthscales, so detail is lost and intervals are wide; {advice}"
                )
            }
            Self::NarrowBox { required_factor } => {
                let factor = option("boundary_factor");
                format!("the box is too narrow for the lengthscales; set {factor} to {required_factor}, or omit it")
            }
            Self::LearningNotConverged => {
                format!("learning had not converged; raise {} or {}", option("max_evals"), option("budget"))
            }
            Self::StepsNotConverged => {
                let [epochs, steps, max_evals, budget] = ["epochs", "steps", "max_evals", "budget"].map(option);
                format!(
                    "learning had not converged, which only the adaptive schedule tests; raise {epochs}, {steps} or \
                     {max_evals} if one is given, and otherwise {budget}"
                )
            }
            Self::ChainsNotConverged => {
                format!("the chains have not converged; raise {} and {}", option("draws"), option("warmup"))
            }
            Self::ApproximationNotConverged => {
                format!("the approximate posterior had not converged; try another {}", option("method"))
            }
            Self::Overdispersed { dispersion } => {
                let (dispersion, likelihood) = (number(*dispersion), option("likelihood"));
                format!(
                    "the counts are overdispersed for poisson (dispersion about {dispersion}); use {likelihood} negative-binomial"
                )
            }
            Self::Reading { file, note } => format!("{file}: {note}"),
            Self::MissingNoiseColumn { file, column } => {
                format!(
                    "{file}: there is no column {column:?}, so sd_observed, lower and upper leave out the known noise"
                )
            }
            Self::MissingExposureColumn { file, column } => {
                format!("{file}: there is no column {column:?}, so the results are for an exposure of 1")
            }
            Self::UnseenLevel { file, column, count, level, line } => {
                let note =
                    Note::UnseenLevels { column: column.clone(), count: *count, level: level.clone(), line: *line };
                format!("{file}: {note}; it counts as equally far from every level, so predictions there are wider")
            }
            Self::FarFromInducingPoints { point_count } => {
                let points = count_of(*point_count, "inducing point");
                format!("the new rows lie far from the {points}, so they change little; run `fit` again")
            }
            Self::OutsideTrainingRange { count, row_count, column, range: (low, high) } => {
                let (count, rows) = (crate::format::count(*count), count_of(*row_count, "row"));
                format!(
                    "the model extrapolates at {count} of {rows}, outside the training range: {column:?} ran from {low} to {high}"
                )
            }
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.format_message(OptionStyle::Keyword))
    }
}

impl Model {
    /// The warnings that follow from the fit's report.
    pub fn list_warnings(&self) -> Vec<Warning> {
        let (report, approximation) =
            (self.report(), self.list_parts()[0].1.model.as_low_rank().map(|gp| gp.approximation()));
        // Residual variance that joins each row's noise can stand in for the noise itself.
        let is_underestimated = matches!(approximation, Some(Approximation::Fitc | Approximation::PowerEp(_)));
        let is_size_limited = report.growth.as_ref().is_some_and(|growth| growth.end == GrowthEnd::Budget);
        // A dispersion at its floor is the Poisson limit, which needs no warning.
        let is_noise_at_floor = report.noise_at_floor && !self.prior().likelihood.has_dispersion();
        let warnings = [
            is_noise_at_floor.then_some(Warning::NoiseAtFloor { is_underestimated }),
            // Inducing points always get `POINT_JITTER`, which needs no warning.
            (report.jitter > 2.0 * Basis::POINT_JITTER).then_some(Warning::LargeJitter { jitter: report.jitter }),
            is_size_limited.then_some(Warning::SizeLimitedByBudget),
            self.check_convergence(),
        ];
        let parts = self.list_parts();
        let low_rank_models = parts.iter().filter_map(|(_, part)| part.model.as_low_rank());
        let basis_warnings = low_rank_models.flat_map(|gp| {
            gp.list_basis_faults().into_iter().map(|fault| match fault {
                BasisFault::TooFewFunctions { required_size } => {
                    Warning::TooFewBasisFunctions { size: gp.size(), required_size }
                }
                BasisFault::NarrowBox { required_factor } => Warning::NarrowBox { required_factor },
            })
        });
        warnings.into_iter().flatten().chain(basis_warnings).collect()
    }

    /// A warning if the fit did not converge, which holds for every result of the model.
    pub fn check_convergence(&self) -> Option<Warning> {
        match self.report().stop {
            Stop::Budget if self.method().descriptor().get_option("steps").is_some() => {
                Some(Warning::StepsNotConverged)
            }
            Stop::Budget => Some(Warning::LearningNotConverged),
            Stop::Unsettled if self.engine() == Engine::Nuts => Some(Warning::ChainsNotConverged),
            Stop::Unsettled => Some(Warning::ApproximationNotConverged),
            _ => None,
        }
    }
}
