use sparsegp_core::faer::Mat;
use sparsegp_core::learn::Evaluation;
use sparsegp_core::{AsMatrix, Communicator, Error, Param, Result};
use sparsegp_kernel::AnyKernel;
use sparsegp_model::likelihood::AnyLikelihood;
use sparsegp_model::training::Training;
use sparsegp_model::{Cost, Estimator, Settings, Size};

use sparsegp_model::transform::Transform;

use crate::Model;
use crate::format::join_words;
use crate::method::{DynEstimator, LEARNING_OPTIONS, Method, OptionValue, Options};
use crate::selection::{self, Choice, Choices};

/// The m that an automatic one counts as in estimates of cost.
const TYPICAL_SIZE: usize = 512;

/// Reads a noise variance that is spelt like any value in a kernel expression, such as `0.01` or `fixed(0.01)`.
pub fn parse_noise(text: &str) -> Option<Param> {
    let kernel = sparsegp_kernel::parse_kernel(&format!("white(variance={text})")).ok();
    let only_param = kernel.and_then(|kernel| if let [param] = kernel.params()[..] { Some(*param) } else { None });
    text.parse::<f64>().ok().map(Param::from).or(only_param)
}

/// Any method, chosen by name. The default is `auto`, which chooses from the data whatever is not given.
#[derive(Clone, Debug, Default)]
pub struct Gp {
    /// The method.
    pub method: Method,
    /// Its m.
    pub size: Size,
    /// Inducing points or landmarks given by the user, which replace `size`.
    pub points: Option<Mat<f64>>,
    /// Its own options.
    pub options: Options,
    /// Transforms, outliers, and whether the kernel is chosen from the data.
    pub choices: Choices,
    /// The prior, the learning settings and the seed.
    pub settings: Settings,
}

impl Gp {
    /// This method with default settings.
    pub fn new(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Sets the kernel.
    pub fn kernel(mut self, kernel: impl Into<AnyKernel>) -> Self {
        self.settings.prior.kernel = kernel.into();
        self
    }

    /// Chooses the kernel from the data, whatever the method.
    pub fn auto_kernel(mut self) -> Self {
        self.choices.is_kernel_automatic = true;
        self
    }

    /// Sets [`Choices::transform`].
    pub fn transform(mut self, transform: impl Into<Choice<Transform>>) -> Self {
        self.choices.transform = transform.into();
        self
    }

    /// Sets [`Choices::log_inputs`].
    pub fn log_inputs(mut self, inputs: impl Into<Choice<Vec<usize>>>) -> Self {
        self.choices.log_inputs = inputs.into();
        self
    }

    /// Sets [`Choices::outliers`].
    pub fn outliers(mut self, rows: impl Into<Choice<Vec<usize>>>) -> Self {
        self.choices.outliers = rows.into();
        self
    }

    /// Sets m.
    pub fn size(self, m: impl Into<Size>) -> Self {
        Self { size: m.into(), ..self }
    }

    /// Gives the inducing points or landmarks, one per row.
    pub fn inducing_at(self, points: &(impl AsMatrix + ?Sized)) -> Self {
        Self { points: Some(points.as_matrix().to_owned()), ..self }
    }

    /// Sets an option of the method, or one of the [`LEARNING_OPTIONS`], by name.
    ///
    /// ```
    /// use sparsegp::{Gp, Method};
    ///
    /// let gp = Gp::new(Method::Svgp).option("batch", 256)?.option("select", "greedy")?.option("budget", 1e11)?;
    /// assert_eq!(gp.option("power", 0.5).unwrap_err().to_string(), "power: applies to power-ep, not to svgp");
    /// # Ok::<(), sparsegp::Error>(())
    /// ```
    pub fn option(mut self, name: &str, value: impl Into<OptionValue>) -> Result<Self> {
        match LEARNING_OPTIONS.iter().find(|option| option.descriptor.name == name) {
            Some(option) => (option.apply)(&mut self.settings.learning, &option.descriptor.validate(&value.into())?),
            None => self.options.set(self.method.find_option(name)?, &value.into())?,
        }
        Ok(self)
    }

    /// What the method takes on `rows` rows of `inputs` inputs. Its operations leave out choosing points, and an
    /// automatic m counts as 512.
    pub fn cost(&self, rows: usize, inputs: usize) -> Cost {
        (self.method.descriptor().cost)(self, (rows, inputs))
    }

    pub(crate) fn estimate_size(&self) -> usize {
        self.points.as_ref().map(Mat::nrows).or(self.size.given().ok().flatten()).unwrap_or(TYPICAL_SIZE)
    }

    /// Checks the settings against the method's descriptor, and builds its estimator.
    pub(crate) fn build_estimator(&self) -> Result<Box<dyn DynEstimator>> {
        let (method, descriptor) = (self.method, self.method.descriptor());
        self.options.iter().try_for_each(|(name, value)| method.find_option(name)?.validate(value).map(drop))?;
        if self.size != Size::Auto && descriptor.size.is_none() {
            let likelihood = &self.settings.prior.likelihood;
            let others =
                Method::list_names(|it| it.sweep_grid().is_some() && it.capabilities.likelihoods.include(likelihood));
            return Err(Error::setting(
                "m",
                format!("{method} uses every row; for an m, use {}", join_words(&others, "or")),
            ));
        }
        match (&self.points, self.size) {
            (Some(_), _) if !descriptor.capabilities.inducing_points => {
                Err(Error::setting("inducing points", format!("{method} has none")))
            }
            (Some(points), Size::Fixed(m)) if m != points.nrows() => {
                Err(Error::setting("m", format!("is {m}, but {} inducing points are given", points.nrows())))
            }
            _ => (descriptor.build)(self),
        }
    }
}

impl Estimator for Gp {
    type Fitted = Model;

    sparsegp_model::settings_accessors!();

    fn check_likelihood(&self, likelihood: &AnyLikelihood) -> Result<()> {
        self.method.check_likelihood(likelihood)
    }

    fn check_communicator(&self, communicator: Communicator<'_>) -> Result<()> {
        let (method, likelihood) = (self.method, &self.settings.prior.likelihood);
        if communicator.ranks() == 1 || method.descriptor().capabilities.mpi && likelihood.is_gaussian() {
            return Ok(());
        }
        let others = join_words(&Method::list_names(|descriptor| descriptor.capabilities.mpi), "or");
        Err(Error::Unsupported(format!(
            "{method} with the {likelihood} likelihood does not support MPI; use {others}, with Gaussian noise"
        )))
    }

    fn default_kernel(&self, inputs: usize) -> AnyKernel {
        // Settings that cannot be built fail in `train`.
        self.build_estimator().map(|estimator| estimator.default_kernel(inputs)).unwrap_or_default()
    }

    fn differentiate(&self, training: &mut Training<'_>) -> Result<Evaluation> {
        if self.choices != Choices::default() {
            return Err(Error::Unsupported(
                "an objective is of the data as given, without transforms or outliers".into(),
            ));
        }
        self.build_estimator()?.differentiate(training)
    }

    fn train(&self, training: &mut Training<'_>) -> Result<Model> {
        selection::train(self, training)
    }
}
