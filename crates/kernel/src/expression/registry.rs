//! The built-in kernels by name.

use super::fields::{Argument, Expressible};
use crate::{
    AnyKernel, Constant, Kernel, Linear, Matern12, Matern32, Matern52, Periodic, RationalQuadratic, Rbf, White,
};

/// Every kernel that an expression can name.
pub(super) const KERNELS: &[(&str, Builder)] = &[
    entry::<Rbf>(),
    entry::<Matern12>(),
    entry::<Matern32>(),
    entry::<Matern52>(),
    entry::<RationalQuadratic>(),
    entry::<Periodic>(),
    entry::<Linear>(),
    entry::<Constant>(),
    entry::<White>(),
];

/// Makes a kernel from named arguments, or says which of them is wrong and why.
pub(super) type Builder = fn(Vec<(String, Argument)>) -> Result<AnyKernel, (usize, String)>;

const fn entry<K: Expressible + Kernel>() -> (&'static str, Builder) {
    (K::NAME, |arguments| {
        let mut kernel = K::default();
        let names: Vec<&str> = kernel.fields().iter().map(|(name, _)| *name).collect();
        for (index, (name, argument)) in arguments.into_iter().enumerate() {
            let unknown = || (index, format!("{} has no `{name}`; it takes {}", K::NAME, names.join(", ")));
            let field = names.iter().position(|known| *known == name).ok_or_else(unknown)?;
            kernel.fields_mut()[field].assign(argument).map_err(|reason| (index, format!("{name} {reason}")))?;
        }
        Ok(kernel.into())
    })
}
