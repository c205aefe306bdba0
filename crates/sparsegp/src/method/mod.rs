//! The registry of methods. Each is one [`MethodDescriptor`], from which validation, command-line options, config
//! keys, labels, plot styles and the manual's table follow.

mod auto;
mod descriptor;
mod exact;
mod features;
mod inducing;
mod latent;
mod learning;
mod options;
mod structured;
mod svgp;
mod vecchia;

pub use descriptor::{
    Capabilities, DynEstimator, Engine, InputLayout, Likelihoods, MethodDescriptor, ObjectiveKind, SizeParameter,
    SweepGrid,
};
pub use learning::{LEARNING_OPTIONS, LearningOption};
pub use options::{LabelRule, OptionDescriptor, OptionKind, OptionValue, Options};
use sparsegp_core::{Error, Result, parse_choice};
use sparsegp_model::Estimator;
use sparsegp_model::likelihood::AnyLikelihood;

use crate::Gp;
use crate::format::join_words;

macro_rules! register_methods {
    ($($variant:ident => $descriptor:path,)+) => {
        /// Every method. Its [descriptor](Method::descriptor) has its name, options and capabilities.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the descriptors document the methods")]
        pub enum Method {
            $($variant,)+
        }

        impl Method {
            /// Every method, in the order of the manual.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// All that the rest of the program knows about the method.
            pub fn descriptor(self) -> &'static MethodDescriptor {
                match self {
                    $(Self::$variant => &$descriptor,)+
                }
            }
        }
    };
}

register_methods! {
    Auto => auto::AUTO,
    Exact => exact::EXACT,
    Subset => exact::SUBSET,
    Fitc => inducing::FITC,
    Dtc => inducing::DTC,
    Vfe => inducing::VFE,
    VfeTight => inducing::VFE_TIGHT,
    PowerEp => inducing::POWER_EP,
    Svgp => svgp::SVGP,
    Nystrom => features::NYSTROM,
    Rff => features::RFF,
    Hsgp => features::HSGP,
    Vecchia => vecchia::VECCHIA,
    Vif => vecchia::VIF,
    Laplace => latent::LAPLACE,
    Ep => latent::EP,
    Nuts => latent::NUTS,
    Cg => structured::CG,
    Kronecker => structured::KRONECKER,
    Toeplitz => structured::TOEPLITZ,
    StateSpace => structured::STATE_SPACE,
}

impl Method {
    /// The name in configs, model files and on the command line.
    pub fn name(self) -> &'static str {
        self.descriptor().name
    }

    /// Every method that makes models itself, which `auto` does not.
    pub fn list_concrete() -> impl Iterator<Item = Self> + Clone {
        Self::ALL.iter().copied().filter(|method| method.descriptor().engine.is_some())
    }

    /// The names of the concrete methods whose descriptors satisfy `predicate`.
    pub fn list_names(predicate: impl Fn(&MethodDescriptor) -> bool) -> Vec<&'static str> {
        Self::list_concrete().filter(|method| predicate(method.descriptor())).map(Self::name).collect()
    }

    /// Every method option once, in the order of first use.
    pub fn list_options() -> Vec<&'static OptionDescriptor> {
        let mut options: Vec<&OptionDescriptor> = Vec::new();
        for option in Self::list_concrete().flat_map(|method| method.descriptor().options) {
            if options.iter().all(|known| known.name != option.name) {
                options.push(option);
            }
        }
        options
    }

    /// The help of a method option, with the methods that have it and their defaults.
    pub fn describe_option(name: &str) -> String {
        let owners: Vec<_> = Self::list_concrete()
            .filter_map(|method| Some((method.name(), method.descriptor().get_option(name)?)))
            .collect();
        let Some(&(_, first)) = owners.first() else { return String::new() };
        let exceptions =
            owners.chunk_by(|a, b| a.1.default == b.1.default).filter(|it| it[0].1.default != first.default);
        let join_names = |owners: &[(&str, _)]| join_words(&owners.iter().map(|it| it.0).collect::<Vec<_>>(), "and");
        let exceptions: String = exceptions.map(|it| format!("; {} for {}", it[0].1.default, join_names(it))).collect();
        match first.kind {
            OptionKind::Flag => format!("{} ({})", first.help, join_names(&owners)),
            _ => format!("{} ({}) [default: {}{exceptions}]", first.help, join_names(&owners), first.default),
        }
    }

    /// Returns true if an m sets the method's accuracy. The others use every row.
    pub fn has_size(self) -> bool {
        self.descriptor().sweep_grid().is_some()
    }

    /// Fails, naming the methods that do, unless this one works with `likelihood`.
    pub fn check_likelihood(self, likelihood: &AnyLikelihood) -> Result<()> {
        let supports = |descriptor: &MethodDescriptor| descriptor.capabilities.likelihoods.include(likelihood);
        supports(self.descriptor()).ok_or_else(|| {
            // The method that `auto` would take on few rows comes first.
            let preferred = Gp::default().likelihood(likelihood.clone()).method_for(1).name();
            let mut others = Self::list_names(supports);
            others.sort_by_key(|name| *name != preferred);
            let others = join_words(&others, "or");
            Error::Unsupported(format!("{self} does not work with the {likelihood} likelihood; use {others}"))
        })
    }

    /// The method's option of this name. The error names the methods that have it, or else the options that exist.
    pub fn find_option(self, name: &str) -> Result<&'static OptionDescriptor> {
        self.descriptor().get_option(name).ok_or_else(|| {
            let owners = Self::list_names(|descriptor| descriptor.get_option(name).is_some());
            let own: Vec<&str> = self.descriptor().options.iter().map(|option| option.name).collect();
            let reason = match (&owners[..], &own[..]) {
                ([], []) => format!("is not an option; {self} has none of its own"),
                ([], own) => format!("is not an option; {self} has {}", join_words(own, "and")),
                (owners, _) if self.descriptor().size.is_some_and(|size| size.counts == name) => {
                    format!("applies to {}; for {self}, set m", join_words(owners, "and"))
                }
                (owners, _) => format!("applies to {}, not to {self}", join_words(owners, "and")),
            };
            Error::setting(name, reason)
        })
    }
}

#[allow(clippy::derivable_impls, reason = "the registry's macro declares the variants")]
impl Default for Method {
    fn default() -> Self {
        Self::Auto
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}

impl std::str::FromStr for Method {
    type Err = Error;
    fn from_str(text: &str) -> Result<Self> {
        parse_choice("method", text, Self::ALL)
    }
}

impl serde::Serialize for Method {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> serde::Deserialize<'de> for Method {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
