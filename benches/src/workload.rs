use sparsegp::method::Engine;
use sparsegp::*;

use crate::data::grid;
use crate::{Result, normals};

const NOISE: f64 = 0.1;
const LEARNING_EVALUATIONS: usize = 20;

/// Does the work once, and returns a number that a peer doing the same work must match.
pub type Job<'a> = Box<dyn FnMut() -> Result<f64> + Send + 'a>;

/// Returns true for `cg`, `kronecker` and `toeplitz`.
pub fn is_structured(method: Method) -> bool {
    method.descriptor().engine == Some(Engine::Structured)
}

/// `METHOD-ACTION:key=value,...`, such as `vfe-grad:n=36000,m=512,kernel=matern52`.
///
/// Inputs are standard normal, every lengthscale is `scale` · 0.75 √d, the noise is 0.1, and the inducing points
/// are the first m rows. The actions are `value`, `grad`, `fit`, `learn` (a fit of at most 20 evaluations), `predict`, `mean` (no variances), `query` (q calls
/// of one query each) and `path` (every m from one fit). `SELECT-select` times a way of choosing points.
/// `laplace-fit` (logit) and `ep-fit` (probit) classify the sign of the target. `kronecker` and `toeplitz` get an
/// even grid for their inputs, and the kernel on each input multiplied. `vecchia` conditions the rows, which are
/// random, in their own order: `value` and `grad` with the neighbors known, and `fit` with their search. `state-space`
/// gets its input sorted.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are the keys")]
pub struct Workload {
    pub operation: String,
    pub n: usize,
    pub m: usize,
    pub d: usize,
    pub q: usize,
    pub batch: usize,
    /// Names joined by `+` and `*`.
    pub kernel: String,
    pub scale: f64,
}

impl std::str::FromStr for Workload {
    type Err = Box<dyn std::error::Error + Send + Sync>;

    fn from_str(text: &str) -> Result<Self> {
        let (operation, settings) = text.split_once(':').unwrap_or((text, ""));
        let mut workload = Self {
            operation: operation.into(),
            n: 4000,
            m: 512,
            d: 8,
            q: 10_000,
            batch: 1024,
            kernel: "rbf".into(),
            scale: 1.0,
        };
        for setting in settings.split(',').filter(|setting| !setting.is_empty()) {
            match setting.split_once('=') {
                Some(("n", value)) => workload.n = value.parse()?,
                Some(("m", value)) => workload.m = value.parse()?,
                Some(("d", value)) => workload.d = value.parse()?,
                Some(("q", value)) => workload.q = value.parse()?,
                Some(("batch", value)) => workload.batch = value.parse()?,
                Some(("kernel", value)) => workload.kernel = value.into(),
                Some(("scale", value)) => workload.scale = value.parse()?,
                _ => return Err(format!("{setting:?} sets none of n, m, d, q, batch, kernel and scale").into()),
            }
        }
        Ok(workload)
    }
}

fn average(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

impl Workload {
    /// The inputs and targets.
    pub fn data(&self) -> (Mat<f64>, Mat<f64>) {
        let mut x = if self.is_on_grid() { grid(self.n, self.d) } else { normals(self.n, self.d, 0) };
        if matches!(self.parts(), Ok(("state-space", _))) {
            x.col_as_slice_mut(0).sort_by(f64::total_cmp);
        }
        let mut y = normals(self.n, 1, 1);
        (0..self.n)
            .for_each(|i| y[(i, 0)] = (x.row(i).sum() / (self.d as f64).sqrt()).sin() + NOISE.sqrt() * y[(i, 0)]);
        (x, y)
    }

    fn is_on_grid(&self) -> bool {
        matches!(self.parts(), Ok(("kronecker" | "toeplitz", _)))
    }

    /// The method and the action.
    pub fn parts(&self) -> Result<(&str, &str)> {
        Ok(self.operation.rsplit_once('-').ok_or("an operation is METHOD-ACTION, such as vfe-grad")?)
    }

    /// The kernel and noise, not yet resolved.
    pub fn prior(&self) -> Result<Prior> {
        let lengthscales = vec![self.scale * 0.75 * (self.d as f64).sqrt(); if self.is_on_grid() { 1 } else { self.d }];
        let leaf = |piece: &str| {
            let name = piece.trim_end_matches(['+', '*']);
            let arguments = match name {
                "linear" | "constant" | "white" => String::new(),
                "periodic" => format!("lengthscale={lengthscales:?}, period=7, "),
                _ => format!("lengthscale={lengthscales:?}, "),
            };
            format!("{name}({arguments}variance=1){}", &piece[name.len()..])
        };
        let kernel = parse_kernel(&self.kernel.split_inclusive(['+', '*']).map(leaf).collect::<String>())?;
        let mut prior = Prior::new(if self.is_on_grid() { Kronecker::product_of(kernel, self.d) } else { kernel });
        (prior.noise, prior.mean) = (NOISE.into(), Mean::Zero);
        Ok(prior)
    }

    /// Prepares the work on [`Workload::data`].
    pub fn job<'a>(&self, data: Data<'a>) -> Result<Job<'a>> {
        let (name, action) = self.parts()?;
        let (prior, m) = (self.prior()?, self.m);
        if action == "select" {
            let (select, prior): (Select, _) = (name.parse()?, prior.resolve(data)?);
            return Ok(Box::new(move || Ok(select.choose(&prior, data, m, &Run::default())?.nrows() as f64)));
        }
        let gp = Gp::new(name.parse()?).prior(prior);
        if matches!((gp.method, action), (Method::Laplace | Method::Ep, "fit")) {
            let gp = if gp.method == Method::Ep { gp.likelihood(Probit) } else { gp.likelihood(Logit) }.noise(0.0);
            let classes: Vec<f64> = data.y().col(0).iter().map(|&y| f64::from(y > 0.0)).collect();
            return Ok(Box::new(move || Ok(gp.condition(&data.x(), &classes)?.report().objective)));
        }
        if matches!(gp.method.descriptor().engine, Some(Engine::Latent | Engine::Nuts)) {
            return Err("the workloads of classification are laplace-fit and ep-fit".into());
        }
        let gp = match gp.method {
            Method::Exact | Method::Cg | Method::Kronecker | Method::Toeplitz | Method::StateSpace => gp,
            Method::Subset | Method::Rff => gp.size(m),
            Method::Vecchia => gp.size(m).option("ordering", "input")?,
            _ => gp.inducing_at(&data.x().subrows(0, m.min(self.n))),
        };
        if matches!(action, "value" | "grad") {
            return self.objective_job(gp, data, action == "grad");
        }
        if action == "learn" {
            return Ok(Box::new(move || {
                Ok(gp.clone().max_evals(LEARNING_EVALUATIONS).fit(&data.x(), &data.y())?.report().objective)
            }));
        }
        let fit = move || gp.condition(&data.x(), &data.y());
        if (name, action) == ("vecchia", "fit") {
            return Ok(Box::new(move || Ok(fit()?.report().objective)));
        }
        if action == "fit" {
            return Ok(Box::new(move || Ok(average(&fit()?.predict_mean(&data.x().subrows(0, 8.min(data.rows())))?))));
        }
        let (model, queries) = (fit()?, normals(self.q, self.d, 2));
        Ok(match action {
            "predict" => Box::new(move || Ok(average(&model.predict(&queries)?.variance))),
            "mean" => Box::new(move || Ok(average(&model.predict_mean(&queries)?))),
            "query" => {
                Box::new(move || queries.row_iter().map(|query| Ok(model.predict(&query.as_mat())?.variance[0])).sum())
            }
            "path" => Box::new(move || {
                let (model, test) = (fit()?, Data::from_views(queries.as_ref(), queries.subcols(0, 1))?);
                Ok(model.as_low_rank().ok_or("only low-rank methods have a path")?.every_size(test)?.len() as f64)
            }),
            _ => {
                return Err(format!(
                    "{action:?} is none of value, grad, fit, learn, predict, mean, query, path and select"
                )
                .into());
            }
        })
    }

    fn objective_job<'a>(&self, gp: Gp, data: Data<'a>, with_gradient: bool) -> Result<Job<'a>> {
        if is_structured(gp.method) {
            return Ok(Box::new(move || {
                let model = gp.fit_data(data, Hyperparameters::Keep)?;
                model.as_structured().filter(|_| with_gradient).map(StructuredGp::evidence_gradient).transpose()?;
                Ok(model.report().objective)
            }));
        }
        let (prior, run, m) = (gp.settings.prior.resolve(data)?, Run::default(), self.m.min(self.n));
        let on_points = |approximation| {
            LowRank::on_points(prior.clone(), approximation, data.x().subrows(0, m)).map(LowRank::with_free_points)
        };
        let data = if gp.method == Method::Subset { data.block(0..m) } else { data };
        let mut objective: Box<dyn Objective> = match gp.method {
            Method::Exact | Method::Subset => Box::new(DenseEvidence::new(prior)),
            Method::StateSpace => Box::new(StateSpaceEvidence::new(prior, data)?),
            Method::Svgp => {
                let (model, batch) = (on_points(Approximation::Vfe)?, data.block(0..self.batch.min(self.n)));
                let (mean, factor) = (Mat::<f64>::zeros(m, 1), Mat::<f64>::identity(m, m));
                return Ok(Box::new(move || {
                    let q = Variational::from_factor(mean.as_ref(), factor.as_ref())?;
                    let elbo = Elbo::estimate(&model, &q, batch, data.rows(), &run)?;
                    std::hint::black_box(elbo.d_factor(factor.as_ref()));
                    Ok(elbo.value)
                }));
            }
            Method::Vecchia | Method::Vif => {
                let (mut conditioning, points) = (Conditioning::default(), gp.points);
                conditioning.neighbors = if points.is_some() { conditioning.neighbors } else { m };
                conditioning.ordering = RowOrdering::Input;
                Box::new(conditioning.build_evidence(prior, data, points, &run)?)
            }
            Method::Rff => {
                let mut sampler = kernel::spectral::Sampler::new(Frequencies::default(), run.random("frequencies"));
                let draw =
                    kernel::spectral::FourierDraw::new(&*prior.kernel, &vec![0.0; self.d], self.m, &mut sampler)?;
                Box::new(LowRank::on_fourier_features(prior, draw))
            }
            Method::Fitc => Box::new(on_points(Approximation::Fitc)?),
            Method::VfeTight => Box::new(on_points(Approximation::VfeTight)?),
            Method::PowerEp => Box::new(on_points(Approximation::PowerEp(0.5))?),
            Method::Dtc | Method::Nystrom => Box::new(on_points(Approximation::Dtc)?),
            _ => Box::new(on_points(Approximation::Vfe)?),
        };
        let mut gradient = with_gradient.then(|| vec![0.0; objective.params().len()]);
        Ok(Box::new(move || Ok(objective.evaluate(data, gradient.as_deref_mut(), &run)?)))
    }
}
