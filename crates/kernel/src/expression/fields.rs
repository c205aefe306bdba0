//! The named fields of a built-in kernel, and the implementations that follow from them.

use sparsegp_core::Param;

use crate::PerInput;

/// One value, or a list with one per input.
pub(crate) type Argument = PerInput;

/// A named setting of a kernel.
pub(crate) trait Field {
    /// Its value, unless it is the default.
    fn argument(&self) -> Option<Argument>;

    fn assign(&mut self, argument: Argument) -> Result<(), &'static str>;

    /// Its values, learnt or not.
    fn values(&self) -> &[Param] {
        self.learnt()
    }

    fn learnt(&self) -> &[Param] {
        &[]
    }

    fn learnt_mut(&mut self) -> &mut [Param] {
        &mut []
    }
}

impl Field for Param {
    fn argument(&self) -> Option<Argument> {
        self.is_set().then(|| (*self).into())
    }

    fn assign(&mut self, argument: Argument) -> Result<(), &'static str> {
        *self = if argument.shared { argument.values[0] } else { return Err("takes one number, not a list") };
        Ok(())
    }

    fn learnt(&self) -> &[Param] {
        std::slice::from_ref(self)
    }

    fn learnt_mut(&mut self) -> &mut [Param] {
        std::slice::from_mut(self)
    }
}

impl Field for PerInput {
    fn argument(&self) -> Option<Argument> {
        (!self.values.is_empty()).then(|| self.clone())
    }

    fn assign(&mut self, argument: Argument) -> Result<(), &'static str> {
        *self = argument;
        Ok(())
    }

    fn learnt(&self) -> &[Param] {
        &self.values
    }

    fn learnt_mut(&mut self) -> &mut [Param] {
        &mut self.values
    }
}

/// A kernel that is written as a name with arguments.
pub(crate) trait Expressible: Default {
    const NAME: &'static str;

    fn fields(&self) -> Vec<(&'static str, &dyn Field)>;

    /// The same fields in the same order.
    fn fields_mut(&mut self) -> Vec<&mut dyn Field>;
}

/// Implements [`Expressible`] from a list of fields.
macro_rules! leaf_fields {
    ($kernel:ty as $name:literal: $($field:ident),+) => {
        impl $crate::expression::Expressible for $kernel {
            const NAME: &'static str = $name;

            fn fields(&self) -> Vec<(&'static str, &dyn $crate::expression::Field)> {
                vec![$((stringify!($field), &self.$field)),+]
            }

            fn fields_mut(&mut self) -> Vec<&mut dyn $crate::expression::Field> {
                vec![$(&mut self.$field),+]
            }
        }
    };
}

/// Gives an [`Expressible`] its parameter list, its printed form, `+`, `*` and `on`.
macro_rules! leaf_kernel {
    ($kernel:ty $(, $generic:ident: $bound:ident)?) => {
        impl<$($generic: $bound)?> $kernel {
            /// The same kernel, seeing only these columns (counted from 0).
            pub fn on(self, columns: impl IntoIterator<Item = usize>) -> $crate::AnyKernel {
                $crate::AnyKernel::from(self).on(columns)
            }
        }

        impl<$($generic: $bound)?> $crate::Parameters for $kernel {
            fn params(&self) -> Vec<&$crate::Param> {
                $crate::expression::Expressible::fields(self).into_iter().flat_map(|(_, field)| field.learnt()).collect()
            }

            fn params_mut(&mut self) -> Vec<&mut $crate::Param> {
                $crate::expression::Expressible::fields_mut(self).into_iter().flat_map(|field| field.learnt_mut()).collect()
            }
        }

        impl<$($generic: $bound)?> std::fmt::Display for $kernel {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                use $crate::expression::{Expressible, write_leaf};
                write_leaf(f, <Self as Expressible>::NAME, &Expressible::fields(self))
            }
        }

        impl<R: Into<$crate::AnyKernel>, $($generic: $bound)?> std::ops::Add<R> for $kernel {
            type Output = $crate::AnyKernel;
            fn add(self, right: R) -> Self::Output {
                $crate::AnyKernel::from(self) + right
            }
        }

        impl<R: Into<$crate::AnyKernel>, $($generic: $bound)?> std::ops::Mul<R> for $kernel {
            type Output = $crate::AnyKernel;
            fn mul(self, right: R) -> Self::Output {
                $crate::AnyKernel::from(self) * right
            }
        }
    };
}

pub(crate) use leaf_fields;
pub(crate) use leaf_kernel;
