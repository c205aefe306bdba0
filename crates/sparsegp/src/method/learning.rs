//! The options of learning, which every method takes.

use std::ops::Bound::{Excluded, Included, Unbounded};

use sparsegp_model::Learning;

use super::{LabelRule, OptionDescriptor, OptionKind, OptionValue};

/// A field of [`Learning`], by name.
#[derive(Debug)]
pub struct LearningOption {
    /// The option's name, type and help text.
    pub descriptor: OptionDescriptor,
    /// Stores a validated value.
    pub(crate) apply: fn(&mut Learning, &OptionValue),
}

const fn describe(name: &'static str, kind: OptionKind, help: &'static str, default: &'static str) -> OptionDescriptor {
    OptionDescriptor {
        name,
        kind,
        help,
        default,
        requires_learning: false,
        label_rule: LabelRule::WhenGiven,
        format_label: OptionValue::to_string,
    }
}

/// Every field of [`Learning`].
pub static LEARNING_OPTIONS: &[LearningOption] = &[
    LearningOption {
        descriptor: describe(
            "restarts",
            OptionKind::Integer(0, 10_000),
            "Starting points to try, the given one among them",
            "5",
        ),
        apply: |learning, value| learning.restarts = value.as_integer().unwrap_or(learning.restarts),
    },
    LearningOption {
        descriptor: describe(
            "max_evals",
            OptionKind::Integer(0, usize::MAX),
            "The most evaluations of the objective in one fit, screening included",
            "no limit",
        ),
        apply: |learning, value| learning.max_evals = value.as_integer(),
    },
    LearningOption {
        descriptor: describe(
            "budget",
            OptionKind::Real(Excluded(0.0), Unbounded),
            "Floating-point operations that a fit aims to stay within; the default is about a minute on two cores",
            "3.5e12",
        ),
        apply: |learning, value| learning.budget = value.as_real().unwrap_or(learning.budget),
    },
    LearningOption {
        descriptor: describe(
            "noise_floor",
            OptionKind::Real(Included(1e-30), Included(1.0)),
            "The least noise that can be learnt, as a fraction of the targets' variance",
            "1e-8",
        ),
        apply: |learning, value| learning.noise_floor = value.as_real().unwrap_or(learning.noise_floor),
    },
    LearningOption {
        descriptor: describe(
            "size_tolerance",
            OptionKind::Real(Included(0.0), Unbounded),
            "An automatic m stops when doubling it gains less than this per row",
            "0.005",
        ),
        apply: |learning, value| learning.size_tolerance = value.as_real().unwrap_or(learning.size_tolerance),
    },
    LearningOption {
        descriptor: describe(
            "keep_duplicates",
            OptionKind::Flag,
            "Count a row each time that it is repeated exactly",
            "false",
        ),
        apply: |learning, value| learning.keep_duplicates = *value == OptionValue::Flag(true),
    },
    LearningOption {
        descriptor: describe(
            "drop_duplicates",
            OptionKind::Flag,
            "Count a repeated row once even in a fit that learns nothing",
            "false",
        ),
        apply: |learning, value| learning.drop_duplicates = *value == OptionValue::Flag(true),
    },
];
