use std::ops::Deref;

use sparsegp_core::{Data, Error, Result, Run};
use sparsegp_exact::ExactGp;
use sparsegp_inducing::Svgp;
use sparsegp_latent::{Inference, LatentGp, NutsGp};
use sparsegp_lowrank::LowRankGp;
use sparsegp_model::{HeldOut, Posterior};
use sparsegp_structured::{StateSpaceGp, StructuredGp};
use sparsegp_vecchia::VecchiaGp;

use crate::format::join_words;
use crate::method::{Capabilities, Engine, Method};
use crate::transformed::TransformedGp;

macro_rules! register_engines {
    ($($(#[$doc:meta])* $accessor:ident => $variant:ident($model:ty),)+) => {
        /// The model of one engine.
        #[derive(Clone, Debug)]
        pub(crate) enum Fitted {
            $($variant($model),)+
            Transformed(TransformedGp),
        }

        $(impl From<$model> for Fitted {
            fn from(gp: $model) -> Self {
                Self::$variant(gp)
            }
        })+

        impl Model {
            $($(#[$doc])*
            pub fn $accessor(&self) -> Option<&$model> {
                if let Fitted::$variant(gp) = &self.fitted { Some(gp) } else { None }
            })+

            /// The kind of model; if it has [parts](Model::list_parts), that of the first.
            pub fn engine(&self) -> Engine {
                match &self.fitted {
                    $(Fitted::$variant(_) => Engine::$variant,)+
                    Fitted::Transformed(gp) => gp.parts[0].model.engine(),
                }
            }

            /// The same model, whose calls report their progress to `run` and can be cancelled through it. The two
            /// share their memory.
            pub fn with_run(&self, run: &Run) -> Self {
                match &self.fitted {
                    $(Fitted::$variant(gp) => Self::new(self.method, gp.with_run(run).into()),)+
                    Fitted::Transformed(gp) => Self::new(self.method, Fitted::Transformed(gp.with_run(run))),
                }
            }
        }

        impl Deref for Model {
            type Target = Posterior;
            fn deref(&self) -> &Posterior {
                match &self.fitted {
                    $(Fitted::$variant(gp) => gp,)+
                    Fitted::Transformed(gp) => gp,
                }
            }
        }
    };
}

register_engines! {
    /// The model of `exact` or `subset`, which has the evidence's terms.
    as_exact => Exact(ExactGp),
    /// The model of `cg`, `kronecker` or `toeplitz`, which has the evidence's standard error and gradient.
    as_structured => Structured(StructuredGp),
    /// The model of `state-space`, which has its rows.
    as_state_space => StateSpace(StateSpaceGp),
    /// The model of a method on inducing points or features, which has the features and bounds on the evidence.
    as_low_rank => LowRank(LowRankGp),
    /// The model of `vecchia` or `vif`, which has its rows and its numbers of neighbors.
    as_vecchia => Vecchia(VecchiaGp),
    /// The model of `laplace` or `ep`, which has the sites.
    as_latent => Latent(LatentGp),
    /// The model of `nuts`, which has the draws and the chains' diagnostics.
    as_nuts => Nuts(NutsGp),
}

/// A fitted model of any method. It predicts and samples through [`Posterior`], in the units of the data.
///
/// If a column is transformed or the targets have their own hyperparameters, the engines' models are its
/// [parts](Model::list_parts), and [`Model::as_exact`] and its like return `None`.
#[derive(Clone, Debug)]
pub struct Model {
    method: Method,
    pub(crate) fitted: Fitted,
}

impl Model {
    pub(crate) fn new(method: Method, fitted: Fitted) -> Self {
        Self { method, fitted }
    }

    /// The method that was used; never `auto`.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The number of target columns in its data. Softmax has one, though it has a latent function for each class.
    pub fn target_columns(&self) -> usize {
        if self.prior().likelihood.is_gaussian() { self.targets() } else { 1 }
    }

    /// The error for an `operation` that only Gaussian models with `capability` have.
    fn refuse(&self, operation: &str, alternative: &str, capability: fn(Capabilities) -> bool) -> Error {
        let mut message = format!("a model from {} has no {operation}; {alternative}", self.method);
        if self.prior().likelihood.is_gaussian() {
            let others = Method::list_names(|descriptor| capability(descriptor.capabilities));
            message += &format!(", or use {}", join_words(&others, "or"));
        }
        Error::Unsupported(message)
    }

    /// The model with more rows and the same hyperparameters. A low-rank model gains inducing points where the rows are
    /// far from its own. Under a likelihood that is not Gaussian, the old rows keep their sites.
    pub fn update(&self, more: Data<'_>) -> Result<Self> {
        self.run().check()?;
        let fitted = match &self.fitted {
            Fitted::Structured(gp) => gp.update(more)?.into(),
            Fitted::StateSpace(gp) => gp.update(more)?.into(),
            Fitted::Vecchia(gp) => gp.update(more)?.into(),
            Fitted::Exact(gp) => gp.update(more)?.into(),
            Fitted::LowRank(gp) => Svgp::update(gp, more)?.into(),
            Fitted::Latent(gp) if self.method == Method::Laplace => gp.update(more, Inference::Laplace)?.into(),
            Fitted::Latent(gp) => gp.update(more, Inference::Ep { damping: None })?.into(),
            Fitted::Transformed(_) => return self.update_parts(more),
            Fitted::Nuts(_) => return Err(self.refuse("way to add rows", "fit it again", |it| it.update)),
        };
        Ok(Self::new(self.method, fitted))
    }

    /// Closed-form leave-one-out predictions of the rows that the model is conditioned on.
    ///
    /// `data` must be what it was fitted to. Only low-rank models read it; the others hold their rows.
    pub fn leave_one_out(&self, data: Data<'_>) -> Result<HeldOut> {
        self.run().check()?;
        match &self.fitted {
            Fitted::Structured(gp) => gp.leave_one_out(),
            Fitted::StateSpace(gp) => gp.leave_one_out(),
            Fitted::Vecchia(gp) => gp.leave_one_out(),
            Fitted::Exact(gp) => gp.leave_one_out(),
            Fitted::LowRank(gp) => gp.leave_one_out(data),
            Fitted::Transformed(_) => self.leave_one_out_of_parts(data),
            Fitted::Latent(_) | Fitted::Nuts(_) => {
                Err(self.refuse("closed-form leave-one-out", "cross-validate it", |it| it.leave_one_out))
            }
        }
    }
}
