//! The manual's tables of methods and options equal the descriptors.

use sparsegp::Method;
use sparsegp::method::{InputLayout, LEARNING_OPTIONS, Likelihoods, MethodDescriptor, ObjectiveKind, OptionKind};

fn format_method_row(descriptor: &MethodDescriptor) -> String {
    let capabilities = descriptor.capabilities;
    let likelihoods = match capabilities.likelihoods {
        Likelihoods::Gaussian => "Gaussian",
        Likelihoods::LogConcave => "log-concave",
        Likelihoods::Any => "any",
    };
    let layout = match capabilities.layout {
        InputLayout::Any => "any",
        InputLayout::Grid => "grid",
        InputLayout::OneInput => "one input",
        InputLayout::Series => "series",
    };
    let objective = match descriptor.objective {
        ObjectiveKind::Exact => "evidence",
        ObjectiveKind::Stochastic => "evidence or its estimate",
        ObjectiveKind::Subset => "evidence of the subset",
        ObjectiveKind::LowerBound => "lower bound",
        ObjectiveKind::Approximate => "approximate evidence",
        ObjectiveKind::None => "none",
    };
    let flags = [
        (capabilities.joint, "joint"),
        (capabilities.update, "update"),
        (capabilities.streaming_update, "streaming update"),
        (capabilities.leave_one_out, "leave-one-out"),
        (capabilities.mpi, "MPI"),
        (capabilities.stores_training_data, "stores rows"),
    ];
    let flags: Vec<&str> = flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name)).collect();
    let options: Vec<String> = descriptor.options.iter().map(|option| format!("`{}`", option.name)).collect();
    let (name, counts) = (descriptor.name, descriptor.size.map_or("", |size| size.counts));
    format!(
        "| `{name}` | {likelihoods} | {layout} | {counts} | {objective} | {} | {} |\n",
        options.join(", "),
        flags.join(", ")
    )
}

fn format_option_row(name: &str, kind: OptionKind, help: &str) -> String {
    format!("| `{name}` | {kind} | {}. |\n", help.replace(" [default: ", ". Default: ").replace(']', ""))
}

#[track_caller]
fn assert_has_table(page: &str, header: &str, rows: impl Iterator<Item = String>) {
    let rule = "|---".repeat(header.matches('|').count() - 1);
    let table = format!("{header}\n{rule}|\n{}\n", rows.collect::<String>());
    let text = std::fs::read_to_string(format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert!(text.replace('\r', "").contains(&table), "docs/{page} must have this table:\n\n{table}");
}

#[test]
fn the_table_of_methods_equals_the_descriptors() {
    let header = "| method | likelihoods | inputs | m counts | objective | options | capabilities |";
    assert_has_table("methods.md", header, Method::list_concrete().map(|it| format_method_row(it.descriptor())));
}

#[test]
fn the_tables_of_options_equal_the_descriptors() {
    let header = "| option | values | meaning |";
    let of_methods = Method::list_options().into_iter();
    assert_has_table(
        "methods.md",
        header,
        of_methods.map(|it| format_option_row(it.name, it.kind, &Method::describe_option(it.name))),
    );
    let of_learning = LEARNING_OPTIONS.iter().map(|option| &option.descriptor);
    assert_has_table("learning.md", header, of_learning.map(|it| format_option_row(it.name, it.kind, &it.describe())));
}
