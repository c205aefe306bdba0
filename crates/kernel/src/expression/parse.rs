//! ```text
//! sum      = product { "+" product }
//! product  = atom { "*" atom }
//! atom     = ( "(" sum ")" | name [ "(" name "=" argument, ... ")" ] ) [ "[" column, ... "]" ]
//! argument = value | "[" value, ... "]"
//! value    = ( number | "fixed(" number ")" | "auto" ) [ "~" prior ] | prior
//! prior    = "lognormal(" number "," number ")"
//! ```

use sparsegp_core::{Error, LogNormal, Param, Result};

use super::fields::Argument;
use super::registry::KERNELS;
use crate::AnyKernel;

const DEEPEST_NESTING: usize = 32;
const MAX_KERNELS: usize = 64;

/// Reads an expression such as `rbf(lengthscale=[0.7, 1.3]) * periodic(period=fixed(24))[0] + white`.
pub fn parse_kernel(text: &str) -> Result<AnyKernel> {
    parse_kernel_with_names(text, &[])
}

/// As [`parse_kernel`], where columns can also be given by these names: `periodic[hour, "day of year"]`.
pub fn parse_kernel_with_names(text: &str, names: &[&str]) -> Result<AnyKernel> {
    let mut parser = Parser { text, rest: text.trim_start(), names, kernels: 0, named_columns: 0 };
    let kernel = parser.sum(0)?;
    if parser.rest.is_empty() { Ok(kernel) } else { Err(parser.expected("`+`, `*` or the end")) }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: &'a [&'a str],
    kernels: usize,
    /// How many columns have been given by name so far.
    named_columns: usize,
}

impl<'a> Parser<'a> {
    fn error_at(&self, rest: &str, reason: impl Into<String>) -> Error {
        let position = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        Error::Expression { position, reason: reason.into() }
    }

    fn expected(&self, what: &str) -> Error {
        let found = self.rest.chars().next().map_or("the end".into(), |next| format!("{next:?}"));
        self.error_at(self.rest, format!("expected {what}, found {found}"))
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest.trim_start();
        taken
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|next| !belongs(next)).unwrap_or(self.rest.len()))
    }

    fn word(&mut self) -> String {
        self.take_while(|next| next.is_alphanumeric() || next == '_').to_lowercase()
    }

    fn accept(&mut self, token: &str) -> bool {
        let found = self.rest.get(..token.len()).is_some_and(|start| start.eq_ignore_ascii_case(token));
        if found {
            self.advance(token.len());
        }
        found
    }

    fn require(&mut self, token: &str) -> Result<()> {
        self.accept(token).ok_or_else(|| self.expected(&format!("`{token}`")))
    }

    /// Items separated by commas, up to and including `close`.
    fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        loop {
            let comma = self.accept(",");
            if self.accept(close) {
                return Ok(items);
            } else if !comma {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
    }

    fn sum(&mut self, depth: usize) -> Result<AnyKernel> {
        let mut kernel = self.product(depth)?;
        while self.accept("+") {
            kernel = kernel + self.product(depth)?;
        }
        Ok(kernel)
    }

    fn product(&mut self, depth: usize) -> Result<AnyKernel> {
        let mut kernel = self.atom(depth)?;
        while self.accept("*") {
            kernel = kernel * self.atom(depth)?;
        }
        Ok(kernel)
    }

    fn atom(&mut self, depth: usize) -> Result<AnyKernel> {
        if depth > DEEPEST_NESTING {
            return Err(self.error_at(self.rest, format!("parentheses nest more than {DEEPEST_NESTING} deep")));
        }
        let (start, named_before) = (self.rest, self.named_columns);
        let kernel = if self.accept("(") {
            let inner = self.sum(depth + 1)?;
            self.require(")")?;
            inner
        } else {
            self.leaf()?
        };
        if !self.accept("[") {
            return Ok(kernel);
        }
        if self.named_columns > named_before {
            // The inner list would count within the outer one, where the names no longer apply.
            return Err(self.error_at(start, "columns given by name cannot lie inside another column list"));
        }
        Ok(kernel.on(self.list("]", Self::column)?))
    }

    fn leaf(&mut self) -> Result<AnyKernel> {
        let start = self.rest;
        self.kernels += 1;
        if self.kernels > MAX_KERNELS {
            return Err(self.error_at(start, format!("an expression can hold at most {MAX_KERNELS} kernels")));
        }
        let name = self.word();
        let Some((_, build)) = KERNELS.iter().find(|(known, _)| *known == name) else {
            let known = KERNELS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            let unknown = || self.error_at(start, format!("`{name}` is not a kernel; use {known}"));
            return Err(if name.is_empty() { self.expected(&format!("a kernel ({known})")) } else { unknown() });
        };
        let (mut positions, mut arguments) = (Vec::new(), Vec::<(String, Argument)>::new());
        if self.accept("(") && !self.accept(")") {
            self.list(")", |parser| {
                let position = parser.rest;
                if !position.starts_with(char::is_alphabetic) {
                    return Err(parser.expected("a name and a value, such as `variance=1.5`"));
                }
                let name = parser.word();
                if arguments.iter().take(MAX_KERNELS).any(|(earlier, _)| *earlier == name) {
                    return Err(parser.error_at(position, format!("`{name}` is given twice")));
                }
                parser.require("=")?;
                positions.push(position);
                arguments.push((name, parser.argument()?));
                Ok(())
            })?;
        }
        build(arguments).map_err(|(index, reason)| self.error_at(positions[index], reason))
    }

    fn argument(&mut self) -> Result<Argument> {
        Ok(if self.accept("[") { self.list("]", Self::value)?.into() } else { self.value()?.into() })
    }

    fn value(&mut self) -> Result<Param> {
        if self.accept("lognormal") {
            return self.prior().map(|prior| Param::log_normal(prior.median, prior.sigma));
        }
        let param = if self.accept("auto") {
            Param::default()
        } else if self.accept("fixed") {
            self.require("(")?;
            let value = self.number()?;
            self.require(")")?;
            Param::fixed(value)
        } else {
            self.number()?.into()
        };
        if !self.accept("~") {
            return Ok(param);
        }
        self.require("lognormal")?;
        Ok(param.with_prior(self.prior()?))
    }

    fn prior(&mut self) -> Result<LogNormal> {
        self.require("(")?;
        let median = self.number()?;
        self.require(",")?;
        let sigma = self.number()?;
        self.require(")")?;
        Ok(LogNormal { median, sigma })
    }

    fn number(&mut self) -> Result<f64> {
        let start = self.rest;
        let number = self.take_while(|next| next.is_ascii_digit() || "+-.eE".contains(next)).parse::<f64>();
        number.ok().filter(|number| number.is_finite()).ok_or_else(|| self.error_at(start, "expected a finite number"))
    }

    fn column(&mut self) -> Result<usize> {
        let start = self.rest;
        let name = if let Some(quote) = start.chars().next().filter(|next| "\"'".contains(*next)) {
            let length = start[1..].find(quote).ok_or_else(|| self.error_at(start, "this quote is never closed"))?;
            &self.advance(length + 2)[1..=length]
        } else {
            let name = self.take_while(|next| !",]".contains(next)).trim_end();
            if let Ok(number) = name.parse() {
                return Ok(number);
            }
            name
        };
        self.named_columns += 1;
        let exact = self.names.iter().position(|known| *known == name);
        let mut alike = (0..self.names.len()).filter(|&k| self.names[k].trim().to_lowercase() == name.to_lowercase());
        exact.or_else(|| alike.next().filter(|_| alike.next().is_none())).ok_or_else(|| {
            let names =
                if self.names.is_empty() { String::new() } else { format!(", or one of {}", self.names.join(", ")) };
            self.error_at(start, format!("{name:?} is not a column; give its number, counted from 0{names}"))
        })
    }
}
