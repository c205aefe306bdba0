//! Reads Weka's ARFF format, with dense or sparse rows.

use crate::column::DeclaredType;
use crate::error::excerpt;
use crate::grid::Format;
use crate::layout::Layout;
use crate::records::split_lines;
use crate::share::RowPartitioner;
use crate::{Cause, Column, ReadOptions, Result, Table, date, limits, number};
use std::borrow::Cow;
use std::collections::HashSet;

#[derive(PartialEq)]
enum Token<'a> {
    Word(Cow<'a, str>),
    OpenBrace,
    CloseBrace,
}

/// Splits a line at commas and white space, up to a `%` comment. Words may be in single or double quotes.
fn split_tokens(line: &str) -> Result<Vec<Token<'_>>, Cause> {
    let is_separator = |character: char| character == ',' || character.is_ascii_whitespace();
    let (mut tokens, mut rest) = (Vec::new(), line);
    loop {
        rest = rest.trim_start_matches(is_separator);
        let (token, length) = match rest.chars().next() {
            None | Some('%') => return Ok(tokens),
            Some('{') => (Token::OpenBrace, 1),
            Some('}') => (Token::CloseBrace, 1),
            Some(quote @ ('\'' | '"')) => unquote(rest, quote)?,
            Some(_) => {
                let length =
                    rest.find(|next| is_separator(next) || matches!(next, '{' | '}' | '%')).unwrap_or(rest.len());
                (Token::Word(rest[..length].into()), length)
            }
        };
        tokens.push(token);
        rest = &rest[length..];
    }
}

/// The quoted word at the start of `text`, and its length there.
fn unquote(text: &str, quote: char) -> Result<(Token<'static>, usize), Cause> {
    let (mut word, mut characters) = (String::new(), text.char_indices().skip(1));
    while let Some((index, character)) = characters.next() {
        word.push(match character {
            _ if character == quote => return Ok((Token::Word(word.trim().to_owned().into()), index + 1)),
            '\\' => match characters.next().ok_or(Cause::UnclosedQuote)?.1 {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                escaped => escaped,
            },
            _ => character,
        });
    }
    Err(Cause::UnclosedQuote)
}

fn list_words<'a>(tokens: &'a [Token]) -> Result<Vec<&'a str>, Cause> {
    let get_word = |token: &'a Token| match token {
        Token::Word(word) => Ok(&**word),
        _ => Err(Cause::Format("a brace is out of place; weights of rows, such as {2}, are not read".into())),
    };
    tokens.iter().map(get_word).collect()
}

enum AttributeType {
    Numeric,
    String,
    /// With its `strptime` format.
    Date(String),
    /// `first` is the value that a sparse row omits.
    Nominal {
        first: String,
        values: HashSet<String>,
    },
}

struct Attribute {
    name: String,
    value_type: AttributeType,
}

impl Attribute {
    /// Parses what follows `@attribute`.
    fn parse(tokens: &[Token]) -> Result<Self, Cause> {
        let (name, value_type) = match tokens {
            [Token::Word(name), Token::OpenBrace, values @ .., Token::CloseBrace] => {
                let values = list_words(values)?;
                let first = values.first().copied().unwrap_or_default().into();
                (name, AttributeType::Nominal { first, values: values.into_iter().map(String::from).collect() })
            }
            [Token::Word(name), Token::Word(keyword), rest @ ..] => match &*keyword.to_lowercase() {
                "numeric" | "real" | "integer" => (name, AttributeType::Numeric),
                "string" => (name, AttributeType::String),
                "date" => (name, AttributeType::Date(date::translate_java_pattern(&list_words(rest)?.join(" ")))),
                _ => {
                    let types = "numeric, real, integer, string, date or {values}";
                    return Err(Cause::Format(format!("expected the type {types}, found {:?}", excerpt(keyword))));
                }
            },
            _ => return Err(Cause::Format("expected a name and a type after @attribute".into())),
        };
        Ok(Self { name: name.to_string(), value_type })
    }

    fn get_declared_type(&self) -> DeclaredType {
        match self.value_type {
            AttributeType::Numeric | AttributeType::Date(_) => DeclaredType::None,
            AttributeType::String => DeclaredType::String,
            AttributeType::Nominal { .. } => DeclaredType::Nominal,
        }
    }

    /// Adds a value to `column`. It is `None` where a sparse row omits it.
    fn push_value(&self, value: Option<&str>, column: &mut Column) -> Result<(), Cause> {
        let reject = |text, expected| {
            Cause::Format(format!("{:?} in attribute {:?} is not {expected}", excerpt(text), self.name))
        };
        match (&self.value_type, value) {
            (_, Some("?")) => column.push_text(b"?"),
            (AttributeType::Numeric, None) => column.push_number(0.0),
            (AttributeType::Numeric, Some(text)) => {
                column.push_number(number::read_plain(text.as_bytes()).ok_or_else(|| reject(text, "a number"))?.1);
            }
            (AttributeType::Nominal { first, .. }, None) => column.push_text(first.as_bytes()),
            (AttributeType::Nominal { values, .. }, Some(text)) if !values.contains(text) => {
                return Err(reject(text, "among its declared values"));
            }
            (AttributeType::Date(format), Some(text)) => {
                column.push_text(date::convert_to_iso(text, format).as_deref().unwrap_or(text).as_bytes());
            }
            (_, text) => column.push_text(text.unwrap_or_default().as_bytes()),
        }
        Ok(())
    }
}

/// The lines that are neither blank nor comments.
fn split_statements(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> + Clone {
    split_lines(text).filter(|(_, line)| !line.is_empty() && !line.starts_with(b"%"))
}

pub(crate) fn is_arff(head: &[u8]) -> bool {
    let keyword = split_statements(head).next().and_then(|(_, line)| line.split(u8::is_ascii_whitespace).next());
    keyword.is_some_and(|keyword| keyword.eq_ignore_ascii_case(b"@relation"))
}

/// Reads the statements that follow `@relation`, up to and including `@data`.
fn read_attributes<'a>(statements: impl Iterator<Item = (usize, &'a [u8])>) -> Result<Vec<Attribute>> {
    let mut attributes = Vec::new();
    for (line, text) in statements {
        match &split_tokens(&String::from_utf8_lossy(text)).map_err(|cause| cause.at(line))?[..] {
            [Token::Word(keyword), rest @ ..] if keyword.eq_ignore_ascii_case("@attribute") => {
                attributes.push(Attribute::parse(rest).map_err(|cause| cause.at(line))?);
            }
            [Token::Word(keyword)] if keyword.eq_ignore_ascii_case("@data") => break,
            _ => return Err(Cause::Format("expected @attribute or @data".into()).at(line)),
        }
    }
    Ok(attributes)
}

/// The value of each of `width` attributes in a dense row, or in a sparse one like `{0 2.5, 3 red}`.
fn list_values<'a>(tokens: &'a [Token], width: usize) -> Result<Vec<Option<&'a str>>, Cause> {
    let [Token::OpenBrace, pairs @ .., Token::CloseBrace] = tokens else {
        let values: Vec<_> = list_words(tokens)?.into_iter().map(Some).collect();
        return if values.len() == width {
            Ok(values)
        } else {
            Err(Cause::RowLength { expected: width, found: values.len() })
        };
    };
    let mut values = vec![None; width];
    for pair in list_words(pairs)?.chunks(2) {
        match (pair[0].parse().ok().and_then(|index: usize| values.get_mut(index)), pair) {
            (Some(slot @ None), &[_, value]) => *slot = Some(value),
            _ => {
                let found = excerpt(&pair.join(" "));
                return Err(Cause::Format(format!("expected a new index below {width} and a value, found {found:?}")));
            }
        }
    }
    Ok(values)
}

pub(crate) fn read(text: &[u8], options: &ReadOptions, partitioner: &mut RowPartitioner) -> Result<Table> {
    let mut statements = split_statements(text).skip(1);
    let attributes = read_attributes(statements.by_ref())?;
    let (row_count, stored_count) = statements.clone().fold((0, 0), |(row_count, stored_count), (_, row)| {
        (row_count + 1, stored_count + 1 + memchr::memchr_iter(b',', row).count())
    });
    limits::check_dense((row_count, attributes.len()), stored_count, partitioner.share.count.get())?;
    let (names, types) = attributes.iter().map(|it| (it.name.clone(), it.get_declared_type())).unzip();
    let layout = Layout::from_schema(names, types);
    let grid = partitioner.collect_rows(&layout, statements, |row, columns| {
        let row = String::from_utf8_lossy(row);
        let tokens = split_tokens(&row)?;
        let mut cells = attributes.iter().zip(list_values(&tokens, attributes.len())?).zip(columns);
        cells.try_for_each(|((attribute, value), column)| attribute.push_value(value, column))
    })?;
    grid.finish(layout, Format::for_programs("ARFF", false), options)
}
