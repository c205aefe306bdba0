//! Class labels, predicted probabilities and their scores.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sparsegp_core::faer::Mat;
use sparsegp_core::{AsMatrix, Error, Result};

use crate::likelihood::{AnyLikelihood, MAX_CLASSES, Probit, Softmax, Target};

/// Bins of equal width in which calibration is judged.
const BINS: usize = 10;

/// The names of the classes, in the order of the numbers that models use for them.
///
/// From [`Labels::encode`], the order is that of the labels' values if all are numbers and alphabetical otherwise, so it
/// does not depend on the order of the rows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Labels(Vec<String>);

fn key(label: &str) -> String {
    if label.chars().count() > 1 { label.to_lowercase() } else { label.into() }
}

impl Labels {
    /// The distinct labels, and each row's class. Words that differ only in letter case are one class, under the first
    /// spelling; single letters are not.
    pub fn encode<S: AsRef<str>>(rows: impl IntoIterator<Item = S>) -> Result<(Self, Vec<f64>)> {
        let (mut seen, mut names, mut arrivals) = (HashMap::new(), Vec::<String>::new(), Vec::new());
        for label in rows {
            arrivals.push(*seen.entry(key(label.as_ref())).or_insert_with(|| {
                names.push(label.as_ref().into());
                names.len() - 1
            }));
            if seen.len() > MAX_CLASSES {
                return Err(Error::setting("labels", format!("there are more than {MAX_CLASSES} different ones")));
            }
        }
        names.sort_by_cached_key(|name| (name.to_lowercase(), name.clone()));
        let number = |name: &String| name.replace(',', ".").parse::<f64>().ok();
        if names.iter().all(|name| number(name).is_some()) {
            names.sort_by(|a, b| number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)));
        }
        match &names[..] {
            [] => return Err(Error::Empty { what: "labels" }),
            [only] => return Err(Error::setting("labels", format!("every row is {only:?}, and classes need two"))),
            _ => {}
        }
        let mut class_of = vec![0.0; names.len()];
        names.iter().enumerate().for_each(|(class, name)| class_of[seen[&key(name)]] = class as f64);
        Ok((Self(names), arrivals.into_iter().map(|arrival| class_of[arrival]).collect()))
    }

    /// Labels that the caller has numbered already. There must be from 2 to [`MAX_CLASSES`], all different.
    pub fn from_names(names: Vec<String>) -> Result<Self> {
        let count = names.len();
        if !(2..=MAX_CLASSES).contains(&count) {
            let noun = if count == 1 { "class" } else { "classes" };
            return Err(Error::setting("labels", format!("must have 2 to {MAX_CLASSES} classes, got {count} {noun}")));
        }
        match (1..count).find(|&class| names[..class].contains(&names[class])) {
            Some(class) => Err(Error::setting("labels", format!("two classes are written {:?}", names[class]))),
            None => Ok(Self(names)),
        }
    }

    /// The label of each class.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    /// The class with this label or, failing that, with it in another letter case.
    pub fn class(&self, label: &str) -> Option<usize> {
        let in_any_case = || self.0.iter().position(|name| name.to_lowercase() == label.to_lowercase());
        self.0.iter().position(|name| name == label).or_else(in_any_case)
    }

    /// The usual likelihood for these classes: probit for two, and softmax for more.
    pub fn likelihood(&self) -> Result<AnyLikelihood> {
        Ok(if self.0.len() == 2 { Probit.into() } else { Softmax::new(self.0.len())?.into() })
    }

    /// `likelihood` for this many classes; `None` if it cannot fit them.
    pub fn adapt_likelihood(&self, likelihood: &AnyLikelihood) -> Option<AnyLikelihood> {
        match likelihood.target().classes()? {
            0 => Softmax::new(self.0.len()).ok().map(Into::into),
            count => (count == self.0.len()).then(|| likelihood.clone()),
        }
    }
}

/// The probability of each class at some queries.
#[derive(Clone, Debug, PartialEq)]
pub struct ClassPrediction {
    /// The logarithms, which stay finite where a probability underflows: a row per query and a column per class.
    pub log_probabilities: Mat<f64>,
}

/// How well class probabilities match the true classes, averaged over rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ClassScores {
    /// The fraction of rows whose likeliest class is wrong.
    pub error: f64,
    /// Mean negative log probability of the true class, in nats.
    pub nlpd: f64,
    /// The expected calibration error: the mean gap between confidence and accuracy, over ten bins of confidence.
    pub calibration_error: f64,
}

/// The rows whose likeliest class has about the same probability.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CalibrationBin {
    /// How many there are.
    pub rows: usize,
    /// The mean of that probability.
    pub confidence: f64,
    /// The fraction of them in which that class is the true one.
    pub accuracy: f64,
}

impl ClassPrediction {
    /// The number of queries.
    pub fn rows(&self) -> usize {
        self.log_probabilities.nrows()
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.log_probabilities.ncols()
    }

    /// The probability of one class at each query.
    ///
    /// # Panics
    /// If there is no such class.
    pub fn probabilities(&self, class: usize) -> Vec<f64> {
        self.log_probabilities.col(class).iter().map(|log| log.exp()).collect()
    }

    /// The likeliest class at each query; of equals, the first.
    pub fn likeliest(&self) -> Vec<usize> {
        let rows = self.log_probabilities.row_iter();
        rows.map(|row| (0..row.ncols()).fold(0, |best, c| if row[c] > row[best] { c } else { best })).collect()
    }

    /// The entropy of each query's probabilities, in nats.
    pub fn entropy(&self) -> Vec<f64> {
        let term = |log: &f64| if log.is_finite() { (log * log.exp()).abs() } else { 0.0 };
        self.log_probabilities.row_iter().map(|row| row.iter().map(term).sum()).collect()
    }

    fn true_classes(&self, y: &(impl AsMatrix + ?Sized)) -> Result<Vec<usize>> {
        let y = y.as_matrix();
        if y.nrows() != self.rows() {
            return Err(Error::RowCount { what: "targets", expected: self.rows(), found: y.nrows() });
        }
        sparsegp_core::check_inputs("targets", y)?;
        Target::Classes(self.classes()).check(y)?;
        Ok(y.col(0).iter().map(|&y| Target::class_of(y)).collect())
    }

    /// Accuracy against confidence, in those of ten equal bins that have rows.
    pub fn calibration(&self, y: &(impl AsMatrix + ?Sized)) -> Result<Vec<CalibrationBin>> {
        let (mut bins, least) = ([CalibrationBin::default(); BINS], 1.0 / self.classes() as f64);
        for (row, (truth, guess)) in self.true_classes(y)?.into_iter().zip(self.likeliest()).enumerate() {
            let confidence = self.log_probabilities[(row, guess)].exp();
            let bin = &mut bins[((BINS as f64 * (confidence - least) / (1.0 - least)) as usize).min(BINS - 1)];
            bin.rows += 1;
            bin.confidence += (confidence - bin.confidence) / bin.rows as f64;
            bin.accuracy += (f64::from(truth == guess) - bin.accuracy) / bin.rows as f64;
        }
        Ok(bins.into_iter().filter(|bin| bin.rows > 0).collect())
    }

    /// Scores against the true classes.
    pub fn score(&self, y: &(impl AsMatrix + ?Sized)) -> Result<ClassScores> {
        let (truth, rows) = (self.true_classes(y)?, self.rows() as f64);
        let wrong = truth.iter().zip(self.likeliest()).filter(|(truth, guess)| *truth != guess).count();
        let surprise: f64 = truth.iter().enumerate().map(|(row, &class)| -self.log_probabilities[(row, class)]).sum();
        let gaps = self.calibration(y)?.into_iter().map(|bin| bin.rows as f64 * (bin.confidence - bin.accuracy).abs());
        Ok(ClassScores {
            error: wrong as f64 / rows,
            nlpd: surprise / rows,
            calibration_error: gaps.sum::<f64>() / rows,
        })
    }
}
