//! The settings of SVGP's minibatch steps, and the learning rates that follow from them.

use std::f64::consts::PI;

use sparsegp_core::{Error, Result, choices};

/// The number of windows without a gain at which learning has converged.
pub(super) const MAX_PLATEAUS: i32 = 4;

choices! {
    /// What moves SVGP's q. Adam moves the hyperparameters and the inducing points in either case.
    Optimizer as "optimizer" {
        /// Natural-gradient steps.
        Natural = "natural",
        /// Adam, on the whitened mean and the Cholesky factor of the covariance, whose diagonal is in logarithms.
        Adam = "adam",
    }
}

choices! {
    /// How SVGP's learning rates change from step to step.
    Schedule as "schedule" {
        /// They fall whenever the ELBO stops rising, and as the steps run out. Learning ends when it has converged.
        Adaptive = "adaptive",
        /// They stay as given.
        Constant = "constant",
        /// They fall to zero along half a cosine.
        Cosine = "cosine",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct StepConfig {
    pub optimizer: Optimizer,
    pub schedule: Schedule,
    pub learning_rate: f64,
    pub natural_learning_rate: f64,
    pub epochs: Option<usize>,
    pub steps: Option<usize>,
    pub closing_pass: Option<bool>,
}

/// How far learning has come when a step is taken.
#[derive(Clone, Copy)]
pub(super) struct StepPosition {
    pub index: usize,
    pub step_count: usize,
    pub plateau_count: i32,
    /// The batch's rows over all rows.
    pub batch_fraction: f64,
    /// The batch's rows over those that q has seen, which is the natural step that averages all batches so far.
    pub averaging_rate: f64,
}

/// The sizes of one step.
#[derive(Clone, Copy)]
pub(super) struct Rates {
    pub adam: f64,
    pub natural: f64,
    /// Whether q alone moves. While q is near the prior, the gradient in the other parameters is biased.
    pub is_warmup: bool,
}

impl StepConfig {
    pub const DEFAULT: Self = Self {
        optimizer: Optimizer::Natural,
        schedule: Schedule::Adaptive,
        learning_rate: 0.03,
        natural_learning_rate: 0.2,
        epochs: None,
        steps: None,
        closing_pass: None,
    };

    pub fn check(&self) -> Result<()> {
        let rates = [("learning_rate", self.learning_rate), ("natural_learning_rate", self.natural_learning_rate)];
        let invalid = rates.into_iter().find(|&(_, rate)| !(rate > 0.0 && rate <= 1.0));
        invalid.map_or(Ok(()), |(name, rate)| {
            Err(Error::setting(name, format!("must be a number above 0 and at most 1, got {rate}")))
        })
    }

    pub fn is_default(&self) -> bool {
        self.has_closing_pass() && Self { closing_pass: None, ..*self } == Self::DEFAULT
    }

    pub fn has_closing_pass(&self) -> bool {
        self.closing_pass.unwrap_or(self.steps.is_none())
    }

    /// Returns true if q starts by averaging its batches, and is made optimal where one batch has all rows.
    pub fn has_adaptive_natural_steps(&self) -> bool {
        (self.optimizer, self.schedule) == (Optimizer::Natural, Schedule::Adaptive)
    }

    pub fn compute_rates(&self, position: StepPosition) -> Rates {
        let StepPosition { index, step_count, plateau_count, batch_fraction, averaging_rate } = position;
        let factor = match self.schedule {
            Schedule::Constant => 1.0,
            Schedule::Cosine => 0.5 * (1.0 + (PI * index as f64 / step_count as f64).cos()),
            // A fit that is cut short also ends with small steps.
            Schedule::Adaptive => {
                0.5_f64.powi(plateau_count).min(4.0 * (step_count - index) as f64 / step_count as f64)
            }
        };
        let adam = self.learning_rate * factor;
        if !self.has_adaptive_natural_steps() {
            return Rates { adam, natural: self.natural_learning_rate * factor, is_warmup: false };
        }
        // At the default rate, q is an average over at most about two epochs.
        let steady = (self.natural_learning_rate * factor.sqrt().max(2.5 * batch_fraction)).min(1.0);
        Rates { adam, natural: averaging_rate.max(steady), is_warmup: averaging_rate > steady && batch_fraction < 1.0 }
    }
}
