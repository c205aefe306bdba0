//! Options that users pick by name, spelt alike in Rust strings, configs and on the command line.

use crate::{Error, Result};

/// Finds `text` among `choices`, ignoring letter case, hyphens and underscores.
pub fn parse_choice<T: Copy + std::fmt::Display>(what: &str, text: &str, choices: &[T]) -> Result<T> {
    let plain = |name: &str| name.trim().to_lowercase().replace(['-', '_'], "");
    choices.iter().copied().find(|choice| plain(&choice.to_string()) == plain(text)).ok_or_else(|| {
        let names: Vec<String> = choices.iter().map(T::to_string).collect();
        Error::setting(what, format!("{text:?} is not one of {}", names.join(", ")))
    })
}

/// Declares an enum of named options with `ALL`, `name`, `Display`, `FromStr` and serde.
#[macro_export]
macro_rules! choices {
    ($(#[$doc:meta])* $name:ident as $what:literal { $($(#[$about:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Every option.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The name used in configs and on the command line.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;
            fn from_str(text: &str) -> $crate::Result<Self> {
                $crate::parse_choice($what, text, Self::ALL)
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::Error;
            fn try_from(text: String) -> $crate::Result<Self> {
                text.parse()
            }
        }
    };
}
