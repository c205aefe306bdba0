//! Finds columns and sheets by what users call them.

use crate::Cause;
use crate::column::is_undecoded;
use crate::error::excerpt;
use std::collections::HashMap;

pub(crate) struct Names<'a> {
    what: &'static str,
    names: Vec<&'a str>,
    by_folded: HashMap<String, Vec<usize>>,
}

/// A name without letter case, and with its spaces and underscores made alike.
fn fold(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| c.is_whitespace() || c == '_').filter(|word| !word.is_empty()).collect();
    words.join(" ").to_lowercase()
}

impl<'a> Names<'a> {
    pub fn new(what: &'static str, names: impl Iterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.collect();
        let mut by_folded = HashMap::<_, Vec<_>>::new();
        names.iter().enumerate().for_each(|(index, name)| by_folded.entry(fold(name)).or_default().push(index));
        Self { what, names, by_folded }
    }

    pub fn has(&self, name: &str) -> bool {
        self.by_folded.contains_key(&fold(name))
    }

    /// An exact match wins over one that differs in case or spacing.
    pub fn by_name(&self, name: &str) -> Result<usize, Cause> {
        let alike = self.by_folded.get(&fold(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<_> = alike.iter().copied().filter(|&index| self.names[index] == name.trim()).collect();
        match *(if exact.is_empty() { alike } else { &exact }) {
            [index] => Ok(index),
            [first, _, ..] if is_undecoded(self.names[first]) => Err(Cause::Undecodable(excerpt(self.names[first]))),
            [first, second, ..] => Err(Cause::AmbiguousName(name.into(), first + 1, second + 1)),
            [] => Err(self.unknown(name)),
        }
    }

    /// A name that is itself a number wins over that position.
    pub fn by_name_or_number(&self, name: &str) -> Result<usize, Cause> {
        match name.trim().parse::<usize>() {
            Ok(number) if (1..=self.names.len()).contains(&number) && !self.has(name) => Ok(number - 1),
            _ => self.by_name(name),
        }
    }

    fn unknown(&self, name: &str) -> Cause {
        let expected = fold(&excerpt(name));
        // Decoding leaves the ASCII letters of a name as they are.
        let is_damaged_copy = |known: &&&str| {
            is_undecoded(known) && fold(known).bytes().filter(u8::is_ascii).eq(fold(name).bytes().filter(u8::is_ascii))
        };
        if let Some(known) = self.names.iter().find(is_damaged_copy) {
            return Cause::Undecodable(excerpt(known));
        }
        let scored =
            self.names.iter().rev().map(|known| (strsim::jaro_winkler(&expected, &fold(&excerpt(known))), *known));
        let nearest = scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0));
        Cause::UnknownName {
            what: self.what,
            name: name.into(),
            nearest: nearest.map(|(_, known)| known.into()),
            known: self.names.iter().map(|&known| known.into()).collect(),
        }
    }
}
