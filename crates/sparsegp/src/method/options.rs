//! Options by name: their types and ranges, and the values that a user gave.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, RangeBounds};
use std::str::FromStr;

use sparsegp_core::{Error, Result, parse_choice};

/// The value of an option.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(untagged)]
pub enum OptionValue {
    /// True or false.
    Flag(bool),
    /// A whole number.
    Integer(usize),
    /// Any number.
    Real(f64),
    /// A name.
    Choice(String),
}

impl From<bool> for OptionValue {
    fn from(value: bool) -> Self {
        Self::Flag(value)
    }
}

impl From<usize> for OptionValue {
    fn from(value: usize) -> Self {
        Self::Integer(value)
    }
}

impl From<f64> for OptionValue {
    fn from(value: f64) -> Self {
        Self::Real(value)
    }
}

impl From<&str> for OptionValue {
    fn from(value: &str) -> Self {
        Self::Choice(value.into())
    }
}

impl OptionValue {
    /// Reads text as a whole number, or else a number, or else a name.
    pub fn parse(text: &str) -> Self {
        text.parse().map(Self::Integer).or_else(|_| text.parse().map(Self::Real)).unwrap_or_else(|_| text.into())
    }

    /// The value, if it is a whole number.
    pub fn as_integer(&self) -> Option<usize> {
        if let Self::Integer(value) = *self { Some(value) } else { None }
    }

    /// The value, if it is a number.
    pub fn as_real(&self) -> Option<f64> {
        if let Self::Real(value) = *self { Some(value) } else { self.as_integer().map(|value| value as f64) }
    }
}

impl fmt::Display for OptionValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(value) => write!(f, "{value}"),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Real(value) if *value == 0.0 || (1e-4..1e7).contains(&value.abs()) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value:e}"),
            Self::Choice(name) => f.write_str(name),
        }
    }
}

/// The type and range of an option. It displays as a phrase, such as `an integer from 1 to 1000`.
#[derive(Clone, Copy, Debug)]
pub enum OptionKind {
    /// True or false; false is the same as unset.
    Flag,
    /// True or false, where either can differ from the default.
    Boolean,
    /// A whole number from the first value to the second.
    Integer(usize, usize),
    /// A number between a lower and an upper bound.
    Real(Bound<f64>, Bound<f64>),
    /// One of the names that the function lists.
    Choice(fn() -> Vec<&'static str>),
}

impl fmt::Display for OptionKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |bound, included: &str, excluded: &str| match bound {
            Bound::Included(value) => Some(format!("{included} {}", OptionValue::Real(value))),
            Bound::Excluded(value) => Some(format!("{excluded} {}", OptionValue::Real(value))),
            Bound::Unbounded => None,
        };
        match *self {
            Self::Flag | Self::Boolean => f.write_str("true or false"),
            Self::Integer(min, usize::MAX) => write!(f, "an integer of at least {min}"),
            Self::Integer(min, max) => write!(f, "an integer from {min} to {max}"),
            Self::Real(lower, upper) => {
                let bounds = [describe(lower, "of at least", "above"), describe(upper, "at most", "below")];
                write!(f, "a number {}", bounds.into_iter().flatten().collect::<Vec<_>>().join(" and "))
            }
            Self::Choice(list_names) => write!(f, "one of {}", list_names().join(", ")),
        }
    }
}

/// When an option is part of a method's label in a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LabelRule {
    /// Whenever it is given.
    WhenGiven,
    /// When it is given and differs from [`OptionDescriptor::default`].
    UnlessDefault,
    /// Always, with its default if it is not given.
    Always,
}

/// One option, as the library, the command line and configs all know it.
#[derive(Clone, Copy, Debug)]
pub struct OptionDescriptor {
    /// The name in configs and in [`Gp::option`](crate::Gp::option). The command line has `-` for `_`.
    pub name: &'static str,
    /// The type and range.
    pub kind: OptionKind,
    /// The help text, as a phrase without a full stop.
    pub help: &'static str,
    /// The default, as the help shows it.
    pub default: &'static str,
    /// Whether it is an error to set it where the hyperparameters are kept.
    pub requires_learning: bool,
    /// When labels name it.
    pub label_rule: LabelRule,
    /// How labels name a value.
    pub format_label: fn(&OptionValue) -> String,
}

impl OptionDescriptor {
    /// Checks `value` against the type and range, and returns it in canonical form.
    pub fn validate(&self, value: &OptionValue) -> Result<OptionValue> {
        let valid = match (self.kind, value) {
            (OptionKind::Flag, OptionValue::Flag(_)) => Some(value.clone()),
            (OptionKind::Flag, _) => None,
            (OptionKind::Boolean, _) => value.to_string().to_lowercase().parse().ok().map(OptionValue::Flag),
            (OptionKind::Integer(min, max), _) => {
                value.as_integer().filter(|value| (min..=max).contains(value)).map(OptionValue::Integer)
            }
            (OptionKind::Real(lower, upper), _) => {
                value.as_real().filter(|value| (lower, upper).contains(value)).map(OptionValue::Real)
            }
            (OptionKind::Choice(list_names), _) => {
                Some(parse_choice(self.name, &value.to_string(), &list_names())?.into())
            }
        };
        valid.ok_or_else(|| {
            let given = if let OptionValue::Choice(text) = value { format!("{text:?}") } else { value.to_string() };
            Error::setting(self.name, format!("must be {}, got {given}", self.kind))
        })
    }

    /// The help with the default.
    pub fn describe(&self) -> String {
        match self.kind {
            OptionKind::Flag => self.help.into(),
            _ => format!("{} [default: {}]", self.help, self.default),
        }
    }

    /// Returns true if giving `value` is the same as giving nothing, also in labels.
    pub fn is_redundant(&self, value: &OptionValue) -> bool {
        matches!((self.kind, value), (OptionKind::Flag, OptionValue::Flag(false)))
            || self.label_rule != LabelRule::WhenGiven && value.to_string() == self.default
    }
}

/// The validated options of one method, set through [`Gp::option`](crate::Gp::option).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(BTreeMap<&'static str, OptionValue>);

impl Options {
    pub(crate) fn set(&mut self, option: &OptionDescriptor, value: &OptionValue) -> Result<()> {
        self.0.insert(option.name, option.validate(value)?);
        Ok(())
    }

    /// The names and values that are set.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &OptionValue)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }

    /// Returns true if no option is set.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The value of an option, if it is set.
    pub fn get(&self, option: &OptionDescriptor) -> Option<&OptionValue> {
        self.0.get(option.name)
    }

    pub(crate) fn is_enabled(&self, option: &OptionDescriptor) -> bool {
        self.get(option) == Some(&OptionValue::Flag(true))
    }

    pub(crate) fn get_integer(&self, option: &OptionDescriptor) -> Option<usize> {
        self.get(option)?.as_integer()
    }

    pub(crate) fn get_real(&self, option: &OptionDescriptor) -> Option<f64> {
        self.get(option)?.as_real()
    }

    pub(crate) fn get_choice<T: FromStr>(&self, option: &OptionDescriptor) -> Option<T> {
        self.get(option)?.to_string().parse().ok()
    }
}
