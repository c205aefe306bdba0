//! Input names in kernel expressions, where a categorical input stands for all its indicators.

use sparsegp_core::Result;
use sparsegp_kernel::{AnyKernel, parse_kernel, parse_kernel_with_names};

use super::Schema;
use crate::Gp;

/// Splits the first item from a column list, as the kernel parser does: in quotes, or up to `,` or `]`.
fn split_item(list: &str) -> (&str, &str) {
    let start = list.len() - list.trim_start().len();
    let quote = list[start..].chars().next().filter(|first| matches!(first, '"' | '\''));
    let end = match quote {
        Some(quote) => list[start + 1..].find(quote).map(|length| start + length + 2),
        None => list.find([',', ']']),
    };
    list.split_at(end.unwrap_or(list.len()))
}

impl Gp {
    /// Sets the kernel from what a user typed: `auto`, or an expression for [`Schema::parse_kernel`].
    pub fn parse_kernel(self, text: &str, schema: &Schema) -> Result<Self> {
        let is_automatic = text.trim().eq_ignore_ascii_case("auto");
        Ok(if is_automatic { self.auto_kernel() } else { self.kernel(schema.parse_kernel(text)?) })
    }
}

impl Schema {
    /// Parses a kernel expression in which inputs can go by their names. The name of a categorical input selects all
    /// its indicators, and a number selects one column of `x`.
    pub fn parse_kernel(&self, expression: &str) -> Result<AnyKernel> {
        // Errors come from the text as it was typed, so that their positions are right.
        let names: Vec<&str> = self.inputs.iter().map(|input| &*input.name).collect();
        let kernel = parse_kernel_with_names(expression, &names)?;
        if self.list_indicator_groups().is_empty() { Ok(kernel) } else { parse_kernel(&self.replace_names(expression)) }
    }

    /// A valid expression, with the columns of `x` in place of each name.
    fn replace_names(&self, expression: &str) -> String {
        let (mut replaced, mut rest, mut is_in_list) = (String::new(), expression, false);
        while let Some(index) = rest.find(['[', ',', ']']) {
            let (before, after) = rest.split_at(index + 1);
            is_in_list = before.ends_with('[') || (is_in_list && before.ends_with(','));
            let (item, after) = if is_in_list { split_item(after) } else { ("", after) };
            replaced += before;
            replaced += self.list_named_columns(item.trim()).as_deref().unwrap_or(item);
            rest = after;
        }
        replaced + rest
    }

    /// The columns of the input that `item` names, separated by commas.
    fn list_named_columns(&self, item: &str) -> Option<String> {
        let is_quoted = item.starts_with(['"', '\'']);
        (!item.is_empty() && item.parse::<usize>().is_err()).then_some(())?;
        let input =
            super::Column::find_by_name(&self.inputs, if is_quoted { item.get(1..item.len() - 1)? } else { item })?;
        Some(self.list_input_columns()[input].clone().map(|column| column.to_string()).collect::<Vec<_>>().join(","))
    }
}
