//! Samples that are whole functions (Wilson et al. 2020): a prior draw plus an update from the data.

use std::fmt::Debug;

use rand::RngExt;
use rand_distr::StandardNormal;
use sparsegp_core::blocks::{BLOCK_ROWS, fill_rows, map_tasks, try_fill_rows};
use sparsegp_core::faer::{Accum, Mat, MatMut, MatRef, Par};
use sparsegp_core::linalg::gemm;
use sparsegp_core::{AsMatrix, Error, Random, Result, Run, Scales, check_memory, check_queries};
use sparsegp_kernel::spectral::{FourierDraw, FourierFeatures, Frequencies, Sampler, Slope};

use crate::Prior;
use crate::prediction::require_finite;

/// Fourier features per function. Each function has its own, so the covariance across functions is exact.
const FEATURES: usize = 1024;

/// A matrix of independent standard normal numbers.
pub fn draw_normals(rows: usize, columns: usize, random: &mut Random) -> Mat<f64> {
    Mat::from_fn(rows, columns, |_, _| random.sample(StandardNormal))
}

/// One draw from the prior, less its mean.
#[derive(Debug)]
struct PriorFunction {
    fourier: Option<(FourierFeatures, Mat<f64>)>,
    /// Each linear part, with `sd` replaced by the slope drawn.
    slopes: Vec<Slope>,
}

impl PriorFunction {
    fn draw(prior: &Prior, origin: &[f64], run: &Run, index: usize) -> Result<Self> {
        let mut sampler =
            Sampler::new(Frequencies::Independent, run.random(&format!("path frequencies {index}"))).oversample_tails();
        let mut random = run.random(&format!("path weights {index}"));
        let (draw, mut slopes) = FourierDraw::with_linear_terms(&*prior.kernel, origin, FEATURES, &mut sampler)?;
        slopes.iter_mut().for_each(|slope| slope.sd *= random.sample::<f64, _>(StandardNormal));
        let fourier = draw.map(|draw| draw.fourier_features(&*prior.kernel)).transpose()?;
        Ok(Self { fourier: fourier.map(|fourier| (fourier, draw_normals(FEATURES, 1, &mut random))), slopes })
    }

    fn gradient(&self, x: MatRef<'_, f64>) -> Mat<f64> {
        let mut gradient = Mat::zeros(x.nrows(), x.ncols());
        if let Some((fourier, weights)) = &self.fourier {
            fill_rows(
                gradient.as_mut(),
                50.0 * (x.nrows() * FEATURES) as f64,
                || (),
                |rows, mut out, ()| {
                    let weights = Mat::from_fn(rows.len(), FEATURES, |_, j| weights[(j, 0)]);
                    out.copy_from(fourier.input_vjp(x.get(rows, ..), weights.as_ref()));
                },
            );
        }
        for slope in &self.slopes {
            gradient.col_mut(slope.column).iter_mut().for_each(|value| *value += slope.sd);
        }
        gradient
    }
}

/// Draws from a prior, `count` for each latent function in turn.
#[derive(Debug)]
pub struct PriorPaths {
    prior: Prior,
    latent_count: usize,
    count: usize,
    functions: Vec<PriorFunction>,
}

impl PriorPaths {
    /// Draws functions whose phases are measured from the centre of `points`. Without points the functions are the
    /// prior mean alone. `update_size` is the number of weights that conditioning will add to each.
    pub fn draw(
        prior: Prior,
        (latent_count, count): (usize, usize),
        points: Option<MatRef<'_, f64>>,
        update_size: usize,
        run: &Run,
    ) -> Result<Self> {
        let numbers = FEATURES * (prior.input_std().len() + 2) + 3 * update_size;
        let bytes = 8.0 * count as f64 * latent_count as f64 * numbers as f64;
        check_memory(bytes, || format!("{count} sampled functions"), "draw fewer at a time")?;
        let origin = points.map(|points| Scales::of_inputs(points).input_mean);
        let draw = |index| match &origin {
            Some(origin) => run.check().and_then(|()| PriorFunction::draw(&prior, origin, run, index)),
            None => Ok(PriorFunction { fourier: None, slopes: Vec::new() }),
        };
        let functions = map_tasks((0..count * latent_count).collect(), draw).into_iter().collect::<Result<_>>()?;
        Ok(Self { prior, latent_count, count, functions })
    }

    /// The number of functions.
    pub fn function_count(&self) -> usize {
        self.functions.len()
    }

    /// The functions less the prior mean, one per column.
    fn evaluate(&self, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>> {
        let mut values = Mat::zeros(x.nrows(), self.functions.len());
        let operations = 50.0 * (x.nrows() * FEATURES) as f64 * self.functions.len() as f64;
        let (stage, scratch) =
            (run.start_stage("sampling", x.nrows()), || Mat::zeros(x.nrows().min(BLOCK_ROWS), FEATURES));
        try_fill_rows(values.as_mut(), operations, scratch, |rows, mut out, features| {
            let (x, mut features) = (x.get(rows.clone(), ..), features.get_mut(..rows.len(), ..));
            for (s, function) in self.functions.iter().enumerate() {
                run.check()?;
                if let Some((fourier, weights)) = &function.fourier {
                    fourier.features(x, features.as_mut());
                    gemm(
                        out.as_mut().subcols_mut(s, 1),
                        Accum::Add,
                        features.as_ref(),
                        weights.as_ref(),
                        1.0,
                        Par::Seq,
                    );
                }
                for slope in &function.slopes {
                    (0..x.nrows()).for_each(|i| out[(i, s)] += slope.sd * (x[(i, slope.column)] - slope.offset));
                }
            }
            stage.advance(rows.len())
        })?;
        Ok(values)
    }

    /// The functions less the prior mean at `points`, plus independent noise of each point's variance.
    pub fn observe(
        &self,
        points: MatRef<'_, f64>,
        noise: &dyn Fn(usize) -> f64,
        random: &mut Random,
        run: &Run,
    ) -> Result<Mat<f64>> {
        let (m, columns) = (points.nrows(), self.functions.len());
        let (values, errors) = (self.evaluate(points, run)?, draw_normals(m, columns, random));
        Ok(Mat::from_fn(m, columns, |j, s| values[(j, s)] + noise(j).sqrt() * errors[(j, s)]))
    }

    /// Adds column t of `per_latent` to every column of `samples` that belongs to latent function t.
    pub fn add_to_each_sample(&self, samples: &mut Mat<f64>, per_latent: MatRef<'_, f64>) {
        for (s, mut column) in samples.col_iter_mut().enumerate() {
            column += per_latent.col(s / self.count);
        }
    }
}

/// What conditioning adds to each of some [`PriorPaths`].
pub trait PathUpdate: Debug + Send + Sync {
    /// Adds the update at each row of `x` to `out`, which has a column per function.
    fn add_values(&self, x: MatRef<'_, f64>, out: MatMut<'_, f64>, run: &Run) -> Result<()>;

    /// The gradient of one function's update at each row of `x`.
    fn gradient(&self, function: usize, x: MatRef<'_, f64>, run: &Run) -> Result<Mat<f64>>;
}

/// Functions that can be evaluated and differentiated anywhere.
pub(crate) trait SampledFunctions: Debug + Send + Sync {
    fn evaluate(&self, x: MatRef<'_, f64>) -> Result<Mat<f64>>;

    fn differentiate(&self, function: usize, x: MatRef<'_, f64>) -> Result<Mat<f64>>;
}

/// Sampled functions, which can be evaluated and differentiated anywhere at a cost linear in the queries.
///
/// There are `count` for each target in turn. The kernel must be made of kernels with a spectrum, to which linear
/// ones may be added.
#[derive(Debug)]
pub struct Paths(Box<dyn SampledFunctions>);

impl Paths {
    /// Assembles sampled functions, for authors of predictors. Their calls can be cancelled through `run`.
    pub fn new(draws: PriorPaths, update: Option<Box<dyn PathUpdate>>, run: &Run) -> Self {
        Self::from_functions(UpdatedPaths { draws, update, run: run.clone() })
    }

    pub(crate) fn from_functions(functions: impl SampledFunctions + 'static) -> Self {
        Self(Box::new(functions))
    }

    /// Every function at each row of `x`, one function per column.
    pub fn at(&self, x: &(impl AsMatrix + ?Sized)) -> Result<Mat<f64>> {
        require_finite(self.0.evaluate(x.as_matrix())?)
    }

    /// The gradient of one function at each row of `x`.
    pub fn gradient(&self, function: usize, x: &(impl AsMatrix + ?Sized)) -> Result<Mat<f64>> {
        require_finite(self.0.differentiate(function, x.as_matrix())?)
    }
}

#[derive(Debug)]
struct UpdatedPaths {
    draws: PriorPaths,
    update: Option<Box<dyn PathUpdate>>,
    run: Run,
}

impl SampledFunctions for UpdatedPaths {
    fn evaluate(&self, x: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let draws = &self.draws;
        check_queries("queries", x, draws.prior.input_std().len())?;
        let bytes = 8.0 * x.nrows() as f64 * draws.functions.len() as f64;
        check_memory(bytes, || "the sampled values".into(), "ask for fewer at a time")?;
        let mut values = draws.evaluate(x, &self.run)?;
        draws.add_to_each_sample(&mut values, draws.prior.mean.at(x, draws.latent_count).as_ref());
        if let Some(update) = &self.update {
            update.add_values(x, values.as_mut(), &self.run.without_progress())?;
        }
        Ok(values)
    }

    fn differentiate(&self, function: usize, x: MatRef<'_, f64>) -> Result<Mat<f64>> {
        let PriorPaths { prior, count, functions, .. } = &self.draws;
        check_queries("queries", x, prior.input_std().len())?;
        let missing = || {
            Error::setting(
                "function",
                format!("must be below the number of functions, {}, got {function}", functions.len()),
            )
        };
        let mut gradient = functions.get(function).ok_or_else(missing)?.gradient(x);
        gradient += prior.mean.gradient(x, function / count);
        if let Some(update) = &self.update {
            gradient += update.gradient(function, x, &self.run)?;
        }
        Ok(gradient)
    }
}

impl Prior {
    /// Draws `count` functions from the prior. `around` holds some typical inputs, which give their number and
    /// scale whatever is unset. To be able to cancel, use [`Prior::paths_with_run`].
    pub fn paths(&self, around: &(impl AsMatrix + ?Sized), count: usize, seed: u64) -> Result<Paths> {
        self.paths_with_run(around.as_matrix(), count, &Run::seeded(seed))
    }

    /// [`Prior::paths`] with the seed and observer of `run`.
    pub fn paths_with_run(&self, around: MatRef<'_, f64>, count: usize, run: &Run) -> Result<Paths> {
        let draws = PriorPaths::draw(self.resolve_at(around)?, (self.targets(), count), Some(around), 0, run)?;
        Ok(Paths::new(draws, None, run))
    }
}
