use sparsegp_core::blocks::{BLOCK_ROWS, all_threads, in_pool};
use sparsegp_core::faer::{Mat, MatRef};
use sparsegp_core::learn::Objective;
use sparsegp_core::{Data, Param, Parameters, Result, Run, check_inputs, check_memory, check_queries};
use sparsegp_kernel::AnyKernel;
use sparsegp_kernel::spectral::FourierDraw;
use sparsegp_model::training::{ModelObjective, Snapshot};
use sparsegp_model::{Basis, Cost, Prior};

use super::{Adjoint, BlockEvaluator, SufficientStatistics};
use crate::Approximation;

#[derive(Clone, Debug)]
enum Functions {
    FixedPoints(Mat<f64>),
    /// The coordinates of Z, point by point.
    FreePoints(Vec<Param>),
    Fourier(FourierDraw),
}

/// A low-rank model as an [`Objective`]. Its parameters are the prior's and then, if they are free, the
/// coordinates of the inducing points, point by point.
#[derive(Clone, Debug)]
pub struct LowRank {
    /// The resolved prior.
    pub prior: Prior,
    /// The treatment of residual variance.
    pub approximation: Approximation,
    functions: Functions,
}

impl LowRank {
    /// A model on fixed inducing points, for a prior from [`Prior::resolve`].
    pub fn on_points(prior: Prior, approximation: Approximation, points: MatRef<'_, f64>) -> Result<Self> {
        approximation.check()?;
        check_inputs("inducing points", points)?;
        check_queries("inducing points", points, prior.input_std().len())?;
        Self::check_fits(points.nrows())?;
        Ok(Self { prior, approximation, functions: Functions::FixedPoints(points.to_owned()) })
    }

    /// A model on Fourier features drawn for this prior's kernel.
    pub fn on_fourier_features(prior: Prior, draw: FourierDraw) -> Self {
        Self { prior, approximation: Approximation::Dtc, functions: Functions::Fourier(draw) }
    }

    /// Makes the inducing points parameters, with steps that suit L-BFGS: each point bears on about 1/m of the
    /// rows, so its natural step is √m times that of a hyperparameter.
    pub fn with_free_points(self) -> Self {
        let step = 0.2 * (self.size() as f64).sqrt();
        self.with_point_steps(step)
    }

    /// Makes the inducing points parameters that move in units of `step` lengthscales.
    pub fn with_point_steps(mut self, step: f64) -> Self {
        if let Some(points) = self.points() {
            // An input that hardly matters must not let the points fly far from the data.
            let (distances, input_std) = (self.prior.input_distances(), self.prior.input_std());
            let unit = |k: usize| step * distances[k].min(2.0 * input_std[k]);
            let coordinates = points
                .row_iter()
                .flat_map(|point| point.iter().enumerate().map(|(k, &value)| Param::location(value, unit(k))));
            self.functions = Functions::FreePoints(coordinates.collect());
        }
        self
    }

    /// The number of basis functions, m.
    pub fn size(&self) -> usize {
        match &self.functions {
            Functions::FixedPoints(points) => points.nrows(),
            Functions::FreePoints(coordinates) => coordinates.len() / self.prior.input_std().len(),
            Functions::Fourier(draw) => draw.features(),
        }
    }

    /// The inducing points, where the model has them.
    pub fn points(&self) -> Option<Mat<f64>> {
        let d = self.prior.input_std().len();
        match &self.functions {
            Functions::FixedPoints(points) => Some(points.clone()),
            Functions::FreePoints(coordinates) => {
                Some(Mat::from_fn(self.size(), d, |j, k| coordinates[j * d + k].value()))
            }
            Functions::Fourier(_) => None,
        }
    }

    /// Whether the inducing points are parameters.
    pub fn moves_points(&self) -> bool {
        matches!(self.functions, Functions::FreePoints(_))
    }

    /// The basis at the present values.
    pub fn basis(&self, run: &Run) -> Result<Basis> {
        match &self.functions {
            Functions::Fourier(draw) => draw.fourier_features(&*self.prior.kernel).map(Basis::Fourier),
            _ => Basis::at_points(&self.prior.kernel, self.points().unwrap_or_else(Mat::new), run),
        }
    }

    /// An evaluator with this model's prior and approximation.
    pub fn evaluator<'a>(&'a self, basis: &'a Basis, run: &'a Run) -> BlockEvaluator<'a> {
        BlockEvaluator { prior: &self.prior, approximation: self.approximation, basis, run }
    }

    /// The basis, the statistics of `data`, and whether they used deferred whitening.
    pub(crate) fn first_pass(&self, data: Data<'_>, run: &Run) -> Result<(Basis, SufficientStatistics, bool)> {
        let mut basis = data.communicator().synchronize_error(self.basis(run))?;
        if let Basis::Points { factor, .. } = &mut basis {
            factor.broadcast(data.communicator());
        }
        let evaluator = self.evaluator(&basis, run);
        let deferred_whitening = evaluator.can_defer_whitening(data);
        let statistics = evaluator.compute_statistics(data, deferred_whitening)?;
        Ok((basis, statistics, deferred_whitening))
    }

    /// Lays out a summed gradient in the order of the parameters.
    pub fn gradient_of(&self, adjoint: Adjoint) -> Result<Vec<f64>> {
        let Adjoint { prior: mut gradient, points, spectral } = adjoint;
        if let (Functions::Fourier(draw), Some(spectral)) = (&self.functions, spectral) {
            draw.features_vjp(&*self.prior.kernel, &spectral, &mut gradient)?;
        }
        gradient.extend(points.iter().flat_map(|points| points.row_iter()).flat_map(|point| point.iter()));
        Ok(gradient)
    }

    /// What a model of m points (or, without an approximation, Fourier features) takes on n rows of d inputs.
    pub fn cost(kernel: &AnyKernel, approximation: Option<Approximation>, (n, d): (usize, usize), m: usize) -> Cost {
        let (value, gradient, query) = match approximation.map(Approximation::linear_penalty) {
            None => (1.0, 3.0, 1.0),
            Some(Some(_)) => (2.0, 4.5, 2.0),
            Some(None) => (2.0, 7.0, 2.0),
        };
        let (n, size, entry) = (n as f64, m as f64, kernel.entry_operations(d));
        Cost {
            operations: n * size * (value * size + entry) + size.powi(3),
            gradient_operations: n * size * (gradient * size + 4.0 * entry) + 8.0 * size.powi(3),
            query_operations: size * (query * size + entry),
            bytes: Self::bytes(m),
        }
    }

    pub(crate) fn bytes(m: usize) -> f64 {
        let (m, threads) = (m as f64, all_threads().degree() as f64);
        8.0 * m * ((8.0 + threads) * m + 3.0 * threads * BLOCK_ROWS as f64)
    }

    /// Refuses an m whose matrices this machine cannot hold.
    pub fn check_fits(m: usize) -> Result<()> {
        check_memory(Self::bytes(m), || format!("a low-rank model with m = {m}"), "use a smaller m")
    }
}

impl Parameters for LowRank {
    fn params(&self) -> Vec<&Param> {
        let mut params = self.prior.params();
        if let Functions::FreePoints(coordinates) = &self.functions {
            params.extend(coordinates);
        }
        params
    }

    fn params_mut(&mut self) -> Vec<&mut Param> {
        let mut params = self.prior.params_mut();
        if let Functions::FreePoints(coordinates) = &mut self.functions {
            params.extend(coordinates);
        }
        params
    }
}

impl ModelObjective for LowRank {
    fn take_snapshot(&self) -> Snapshot {
        Snapshot { prior: self.prior.clone(), points: self.points() }
    }
}

impl Objective for LowRank {
    fn evaluate(&mut self, data: Data<'_>, gradient: Option<&mut [f64]>, run: &Run) -> Result<f64> {
        self.prior.check_resolved(data)?;
        self.prior.likelihood.require_gaussian("a collapsed objective")?;
        in_pool(self.operations(data), || {
            let (communicator, (basis, statistics, deferred_whitening)) =
                (data.communicator(), self.first_pass(data, run)?);
            let solution = communicator.synchronize_error(statistics.solve(run))?;
            if let Some(gradient) = gradient {
                let adjoint = self.evaluator(&basis, run).gradient(
                    data,
                    (&statistics, &solution),
                    deferred_whitening,
                    self.moves_points(),
                )?;
                gradient.iter_mut().zip(self.gradient_of(adjoint)?).for_each(|(to, derivative)| *to = derivative);
                communicator.sum(gradient);
            }
            let mut objective = solution.objective;
            communicator.broadcast([&mut objective]);
            Ok(objective)
        })
    }

    fn operations(&self, data: Data<'_>) -> f64 {
        let approximation = (!matches!(self.functions, Functions::Fourier(_))).then_some(self.approximation);
        Self::cost(&self.prior.kernel, approximation, (data.total_rows(), data.inputs()), self.size())
            .gradient_operations
    }
}
