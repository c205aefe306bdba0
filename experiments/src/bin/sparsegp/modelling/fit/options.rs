//! The command-line options that come from the library's descriptors.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};
use sparsegp::method::{LEARNING_OPTIONS, OptionDescriptor, OptionKind};
use sparsegp::{Method, OptionValue};

/// The options of learning and of single methods that were given, by name.
pub struct NamedOptions(pub Vec<(&'static str, OptionValue)>);

fn build_argument(option: &'static OptionDescriptor, help: String) -> Arg {
    let argument = Arg::new(option.name).long(option.name.replace('_', "-")).help(help);
    let argument = if option.requires_learning { argument.conflicts_with("fixed") } else { argument };
    let parse = |text: &str| option.validate(&OptionValue::parse(text));
    match option.kind {
        OptionKind::Flag => argument.action(ArgAction::SetTrue),
        OptionKind::Boolean => argument.value_name("true|false").value_parser(parse),
        OptionKind::Integer(..) => argument.value_name("N").allow_negative_numbers(true).value_parser(parse),
        OptionKind::Real(..) => argument.value_name("NUMBER").allow_negative_numbers(true).value_parser(parse),
        OptionKind::Choice(list_names) => {
            let parser = PossibleValuesParser::new(list_names()).map(OptionValue::Choice);
            argument.value_name("NAME").ignore_case(true).value_parser(parser)
        }
    }
}

impl clap::Args for NamedOptions {
    fn augment_args(command: Command) -> Command {
        let learning = LEARNING_OPTIONS
            .iter()
            .map(|option| build_argument(&option.descriptor, option.descriptor.describe()).help_heading("Learning"));
        let of_methods = Method::list_options().into_iter().map(|option| {
            build_argument(option, Method::describe_option(option.name)).help_heading("Options of some methods")
        });
        command.args(learning.chain(of_methods))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for NamedOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let options = LEARNING_OPTIONS.iter().map(|option| &option.descriptor).chain(Method::list_options());
        let get_value = |option: &OptionDescriptor| match option.kind {
            OptionKind::Flag => matches.get_flag(option.name).then_some(OptionValue::Flag(true)),
            _ => matches.get_one(option.name).cloned(),
        };
        Ok(Self(options.filter_map(|option| Some((option.name, get_value(option)?))).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(Self::from_arg_matches(matches)?.0);
        Ok(())
    }
}

/// Parses a method's name, and lists each method with its summary in the long help.
pub fn build_method_parser() -> impl TypedValueParser<Value = Method> {
    let describe = |method: &Method| PossibleValue::new(method.name()).help(method.descriptor().summary);
    PossibleValuesParser::new(Method::ALL.iter().map(describe)).try_map(|name| name.parse::<Method>())
}

/// The help of `-m`: what it counts in each method.
pub fn describe_size() -> String {
    let mut groups: Vec<(&str, Vec<&str>)> = Vec::new();
    for (name, size) in Method::list_concrete().filter_map(|method| Some((method.name(), method.descriptor().size?))) {
        match groups.iter_mut().find(|(counts, _)| *counts == size.counts) {
            Some((_, names)) => names.push(name),
            None => groups.push((size.counts, vec![name])),
        }
    }
    let parts: Vec<String> = groups.iter().map(|(counts, names)| format!("{counts} ({})", names.join(", "))).collect();
    format!("The number of {}", parts.join(", "))
}
