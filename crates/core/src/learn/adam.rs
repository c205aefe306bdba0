use super::coordinates::Coordinates;
use crate::Parameters;

const MOMENTUM_DECAY: f64 = 0.9;
/// Shorter than the usual 0.999, so that the large gradients of the first steps are soon forgotten.
const SQUARE_DECAY: f64 = 0.99;

/// The moving averages of Adam (Kingma and Ba 2015), which maximises over a vector of unconstrained coordinates.
#[derive(Clone, Debug)]
pub struct AdamMoments {
    moments: Vec<(f64, f64)>,
    steps: i32,
}

impl AdamMoments {
    /// The state before the first step.
    pub fn new(coordinate_count: usize) -> Self {
        Self { moments: vec![(0.0, 0.0); coordinate_count], steps: 0 }
    }

    /// Moves each coordinate of `point` by about `rate`, given an estimate of the objective's derivative in each.
    pub fn step(&mut self, point: &mut [f64], derivatives: &[f64], rate: f64) {
        self.steps = self.steps.saturating_add(1);
        let (mean_weight, square_weight) = (1.0 - MOMENTUM_DECAY.powi(self.steps), 1.0 - SQUARE_DECAY.powi(self.steps));
        for ((coordinate, (mean, square)), derivative) in point.iter_mut().zip(&mut self.moments).zip(derivatives) {
            *mean += (1.0 - MOMENTUM_DECAY) * (derivative - *mean);
            *square += (1.0 - SQUARE_DECAY) * (derivative * derivative - *square);
            *coordinate += rate * (*mean / mean_weight) / ((*square / square_weight).sqrt() + 1e-6);
        }
    }
}

/// Adam over the free parameters of a model.
pub struct Adam {
    coordinates: Coordinates,
    point: Vec<f64>,
    moments: AdamMoments,
}

impl Adam {
    /// Starts from the model's present values.
    pub fn new(model: &dyn Parameters) -> Self {
        let coordinates = Coordinates::new(&model.params());
        let free = coordinates.len();
        Self { coordinates, point: vec![0.0; free], moments: AdamMoments::new(free) }
    }

    /// Takes one step of about `rate` in each coordinate, given an estimate of the objective's gradient.
    pub fn step(&mut self, model: &mut dyn Parameters, gradient: &[f64], rate: f64) {
        let (_, derivatives) = self.coordinates.pull_back(&self.point, gradient);
        self.moments.step(&mut self.point, &derivatives, rate);
        self.coordinates.write(&self.point, model.params_mut());
    }
}
