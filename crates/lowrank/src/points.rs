//! The settings of methods with inducing points or landmarks.

use sparsegp_core::faer::Mat;
use sparsegp_core::{AsMatrix, choices};
use sparsegp_model::Size;

use crate::Select;

choices! {
    /// What learning does with the inducing points.
    Placement as "z" {
        /// Moves them by gradient, together with the hyperparameters.
        Optimize = "optimize",
        /// Chooses them again under the learnt hyperparameters, while that helps.
        Reselect = "reselect",
        /// Leaves them where they were first put.
        Keep = "keep",
    }
}

/// How a method gets its inducing points or landmarks.
#[derive(Clone, Debug)]
pub struct Points {
    /// The number of points, m.
    pub size: Size,
    /// How they are chosen.
    pub select: Select,
    /// Points given by the user, which replace `size` and `select`.
    pub given: Option<Mat<f64>>,
    /// What learning does with them.
    pub placement: Placement,
}

impl Points {
    /// An automatic number of points, chosen and placed in these ways.
    pub fn new(select: Select, placement: Placement) -> Self {
        Self { size: Size::Auto, select, given: None, placement }
    }
}

/// The settings of any method with inducing points or landmarks.
pub trait WithPoints: Sized {
    /// The settings, to be changed.
    fn points_mut(&mut self) -> &mut Points;

    /// Sets the number of points, m. The default is [`Size::Auto`].
    fn inducing(mut self, m: impl Into<Size>) -> Self {
        self.points_mut().size = m.into();
        self
    }

    /// Gives the points, one per row. Like any given value they are a start, unless the placement is `Keep`.
    fn inducing_at(mut self, points: &(impl AsMatrix + ?Sized)) -> Self {
        self.points_mut().given = Some(points.as_matrix().to_owned());
        self
    }

    /// Sets how the points are chosen.
    fn select(mut self, select: Select) -> Self {
        self.points_mut().select = select;
        self
    }

    /// Sets what learning does with the points.
    fn placement(mut self, placement: Placement) -> Self {
        self.points_mut().placement = placement;
        self
    }
}
