//! Rows grouped over repeats, for one data set and kernel.

use std::collections::BTreeMap;

use sparsegp_chart::Style;

use super::methods::{assign_styles, get_baseline_name};
use crate::config::Protocol;
use crate::results::{Detail, Extrapolation, Problem, ProblemId, Results, Row, Variant, machines};
use crate::stats::Spread;
use sparsegp::format;

/// A column of `results.csv`, or something made from them.
pub type Column = fn(&Row) -> Option<f64>;

/// The repeats of one method at one m and n.
pub struct Group<'a> {
    pub label: &'a str,
    pub m: Option<usize>,
    pub rows: Vec<&'a Row>,
}

impl Group<'_> {
    pub fn label_and_size(&self) -> String {
        self.m.map_or(self.label.into(), |m| format!("{}, m = {m}", self.label))
    }

    /// Over the repeats that worked.
    pub fn spread(&self, column: Column) -> Option<Spread> {
        Spread::of(self.rows.iter().filter(|row| row.is_ok()).filter_map(|row| column(row)))
    }

    pub fn median(&self, column: Column) -> Option<f64> {
        self.spread(column).map(|spread| spread.median)
    }

    pub fn all_worked(&self) -> bool {
        self.rows.iter().all(|row| row.is_ok())
    }

    /// Whether a repeat worked and did not converge.
    pub fn has_unconverged_run(&self) -> bool {
        self.rows.iter().any(|row| row.is_ok() && row.converged == Some(false))
    }

    /// Whether the medians of `mean_error` and `kl` are both within the tolerance.
    pub fn meets(&self, tolerance: f64) -> bool {
        let within = |column: Column| self.median(column).is_some_and(|error| error <= tolerance);
        self.all_worked() && within(|row| row.mean_error) && within(|row| row.kl)
    }
}

/// One method's groups, by rising m.
pub struct Curve<'a> {
    pub variant: &'a Variant,
    pub style: Style,
    pub groups: Vec<Group<'a>>,
}

/// The results for one data set, kernel and n.
pub struct View<'a> {
    pub results: &'a Results,
    /// The first split's.
    pub problem: &'a Problem,
    pub exact: Group<'a>,
    pub curves: Vec<Curve<'a>>,
    /// The mean and the linear model.
    pub references: Vec<Group<'a>>,
}

/// For each data set and kernel, a view per n, rising.
pub fn all(results: &Results) -> Vec<Vec<View<'_>>> {
    let firsts = results.manifest.problems.iter().filter(|problem| problem.split == 1);
    let mut studies: Vec<Vec<View>> = Vec::new();
    for problem in firsts {
        let same = |study: &&mut Vec<View>| {
            let problem_id = &study[0].problem.id;
            problem_id.dataset == problem.id.dataset && problem_id.kernel == problem.id.kernel
        };
        match studies.last_mut().filter(same) {
            Some(study) => study.push(View::new(results, problem)),
            None => studies.push(vec![View::new(results, problem)]),
        }
    }
    studies
}

impl<'a> View<'a> {
    fn new(results: &'a Results, problem: &'a Problem) -> Self {
        let rows: Vec<&Row> = results.rows.iter().filter(|row| problem.id.matches(row)).collect();
        let variants = &results.manifest.methods;
        let curve = |(variant, style): (&'a Variant, Style)| {
            let mut by_m: BTreeMap<usize, Vec<&Row>> = BTreeMap::new();
            for (m, row) in rows.iter().filter(|row| row.label == variant.label).filter_map(|row| Some((row.m?, *row)))
            {
                by_m.entry(m).or_default().push(row);
            }
            let groups = by_m.into_iter().map(|(m, rows)| Group { label: &variant.label, m: Some(m), rows });
            Curve { variant, style, groups: groups.collect() }
        };
        let curves =
            variants.iter().zip(assign_styles(variants)).map(curve).filter(|curve| !curve.groups.is_empty()).collect();
        let exact = rows.into_iter().filter(|row| row.m.is_none()).collect();
        let label = &variants[0].label;
        let mut references: Vec<Group> = Vec::new();
        for row in results.references.iter().filter(|row| problem.id.matches(row)) {
            match references.iter_mut().find(|group| group.label == row.label) {
                Some(group) => group.rows.push(row),
                None => references.push(Group { label: &row.label, m: None, rows: vec![row] }),
            }
        }
        Self { results, problem, curves, references, exact: Group { label, m: None, rows: exact } }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group<'a>> + Clone {
        self.curves.iter().flat_map(|curve| &curve.groups)
    }

    /// Each method's group at its largest m, with its style.
    pub fn list_largest_groups(&self) -> impl Iterator<Item = (&Group<'a>, Style)> {
        self.curves.iter().filter_map(|curve| Some((curve.groups.last()?, curve.style)))
    }

    /// What errors are measured against, as it reads within a sentence.
    pub fn baseline(&self) -> String {
        get_baseline_name(&self.results.manifest.methods[0].name)
    }

    pub fn has_classes(&self) -> bool {
        self.problem.labels.is_some()
    }

    pub fn has_exact(&self) -> bool {
        self.exact.rows.iter().any(|row| row.is_ok())
    }

    pub fn learns(&self) -> bool {
        self.results.manifest.protocol == Protocol::Own
    }

    pub fn extrapolation(&self) -> Option<&'a Extrapolation> {
        self.problem.exact_extrapolated.as_ref()
    }

    pub fn detail(&self, group: &Group) -> Option<&'a Detail> {
        let is_it = |detail: &&Detail| {
            detail.problem_id == self.problem.id && detail.label == group.label && detail.m == group.m
        };
        self.results.details.iter().find(is_it)
    }

    /// The data set's name, and the kernel's if there are several.
    pub fn name(&self) -> String {
        self.results.manifest.name(&self.problem.id)
    }

    pub fn name_and_size(&self) -> String {
        format!("{}, n = {}", self.name(), format::count(self.problem.id.n))
    }

    /// A figure's heading.
    pub fn heading(&self, subject: &str) -> String {
        format!("{}: {subject}", self.name_and_size())
    }

    /// A sentence on where the hyperparameters came from.
    pub fn protocol(&self) -> String {
        let rows = self.problem.hyperparameters.as_ref().and_then(|values| values.learnt_from_rows);
        let rows = rows.map(|rows| format!(" on {} rows", format::count(rows))).unwrap_or_default();
        match self.results.manifest.protocol {
            Protocol::Own => "Each run learns its own hyperparameters, and its time includes that.".into(),
            Protocol::Fixed => "Hyperparameters are fixed.".into(),
            Protocol::Shared => format!("Hyperparameters are shared, learnt once{rows}."),
        }
    }

    /// A warning for wherever times are shown, if they were not all taken on one kind of machine.
    pub fn unlike_machines(&self) -> &'static str {
        let ProblemId { dataset, kernel, .. } = &self.problem.id;
        let rows = self.results.rows.iter().filter(|row| row.dataset == *dataset && row.kernel == *kernel);
        if machines(rows).len() > 1 { " Times come from unlike machines, and are not comparable." } else { "" }
    }

    pub fn count_splits(&self) -> usize {
        self.results.manifest.problems.iter().filter(|problem| problem.id == self.problem.id).count()
    }

    /// The greatest number of repeats in any group.
    pub fn repeats(&self) -> usize {
        self.groups().map(|group| group.rows.len()).max().unwrap_or(1)
    }
}
