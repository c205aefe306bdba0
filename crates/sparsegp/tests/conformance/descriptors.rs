//! The descriptors agree with each other, and with the estimators' own defaults.

use std::collections::HashSet;
use std::ops::Bound;

use sparsegp::method::{LEARNING_OPTIONS, OptionDescriptor, OptionKind};
use sparsegp::*;

use crate::list_gaussian_cases;

/// The default, if it is a value and not a phrase.
fn get_default(option: &OptionDescriptor) -> Option<OptionValue> {
    let is_flag = matches!(option.kind, OptionKind::Flag);
    if is_flag { Some(false.into()) } else { option.validate(&OptionValue::parse(option.default)).ok() }
}

#[test]
fn names_labels_and_styles_are_distinct() {
    let (mut texts, mut styles) = (HashSet::new(), HashSet::new());
    for &method in Method::ALL {
        let descriptor = method.descriptor();
        assert_eq!(descriptor.name.to_uppercase().parse(), Ok(method));
        assert!(texts.insert(descriptor.name) && texts.insert(descriptor.label), "{method}");
        assert!(descriptor.plot_style.is_none_or(|style| styles.insert(style)), "{method}");
        assert!((1..=file::VERSION).contains(&descriptor.format_version), "{method}");
    }
}

#[test]
fn an_option_has_one_type_and_range_in_every_method() {
    for option in Method::list_options() {
        assert!(LEARNING_OPTIONS.iter().all(|learning| learning.descriptor.name != option.name));
        for other in Method::ALL.iter().filter_map(|method| method.descriptor().get_option(option.name)) {
            assert_eq!((other.kind.to_string(), other.help), (option.kind.to_string(), option.help));
        }
    }
}

#[test]
fn a_value_out_of_range_or_of_another_type_is_named() {
    for option in Method::list_options().into_iter().chain(LEARNING_OPTIONS.iter().map(|it| &it.descriptor)) {
        let invalid: Vec<OptionValue> = match option.kind {
            OptionKind::Flag | OptionKind::Boolean => vec![1.into(), "yes".into()],
            OptionKind::Integer(min, max) => {
                let outside = [min.checked_sub(1), max.checked_add(1)].into_iter().flatten().map(OptionValue::from);
                outside.chain([2.5.into(), (-1.0).into(), "many".into()]).collect()
            }
            OptionKind::Real(Bound::Included(lower), _) => vec![lower.next_down().into(), f64::NAN.into(), true.into()],
            OptionKind::Real(Bound::Excluded(lower), _) => vec![lower.into(), f64::NAN.into(), true.into()],
            OptionKind::Real(Bound::Unbounded, _) | OptionKind::Choice(_) => vec!["neither".into(), true.into()],
        };
        for value in invalid {
            let message = option.validate(&value).unwrap_err().to_string();
            assert!(message.starts_with(option.name) && message.contains(&value.to_string()), "{message}");
        }
    }
}

#[test]
fn a_stated_default_is_the_real_one() {
    for option in LEARNING_OPTIONS.iter().map(|option| &option.descriptor) {
        let Some(value) = get_default(option) else { continue };
        assert_eq!(Gp::default().option(option.name, value).unwrap().settings.learning, Learning::default());
    }
    for case in list_gaussian_cases().filter(|case| !case.descriptor.options.is_empty()) {
        let mut gp = case.build_gp().restarts(1).max_evals(12);
        gp.options = Default::default();
        let set_default = |gp: Gp, option: &OptionDescriptor| match get_default(option) {
            Some(value) => gp.option(option.name, value).unwrap(),
            None => gp,
        };
        let explicit = case.descriptor.options.iter().fold(gp.clone(), set_default);
        let [found, expected] = [explicit, gp].map(|gp| gp.fit(&case.x, &case.y).unwrap());
        assert_eq!(found.report().objective, expected.report().objective, "{case}");
        assert_eq!(found.predict(&case.queries), expected.predict(&case.queries), "{case}");
    }
}

#[test]
fn the_cost_is_positive_and_grows_with_the_rows() {
    for method in Method::ALL {
        let [small, large] = [1000, 8000].map(|rows| Gp::new(*method).cost(rows, 1));
        assert!(small.bytes > 0.0 && small.query_operations > 0.0 && small.operations > 0.0, "{method}");
        assert!(large.operations >= small.operations, "{method}");
    }
}
