//! One of several processes that divide a sweep's runs between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, bail, ensure, format_error};

/// Part `index` of `count`, written `I/N` and counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// The whole sweep.
    pub(super) const WHOLE: Self = Self { index: 1, count: 1 };

    /// Part `index` of `count`.
    pub fn new(index: usize, count: usize) -> Result<Self> {
        ensure!((1..=count).contains(&index), Config, "shards count from 1 to N, so there is no {index}/{count}");
        Ok(Self { index, count })
    }

    /// Which part it is, from 1.
    pub fn index(self) -> usize {
        self.index
    }

    /// How many parts there are.
    pub fn count(self) -> usize {
        self.count
    }

    /// This task's index in its Slurm job array; `None` outside one.
    pub fn from_slurm() -> Result<Option<Self>> {
        Self::from_array(|name| std::env::var(name).ok())
    }

    fn from_array(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        if variable("SLURM_ARRAY_TASK_ID").is_none_or(|id| id.is_empty()) {
            return Ok(None);
        }
        let number = |ending: &str| {
            let name = format!("SLURM_ARRAY_TASK_{ending}");
            let number = variable(&name).and_then(|text| text.parse::<u32>().ok());
            number
                .map(|number| number as usize)
                .ok_or_else(|| format_error!(Config, "{name} holds no number; give --shard I/N"))
        };
        let (id, first, last, count) = (number("ID")?, number("MIN")?, number("MAX")?, number("COUNT")?);
        ensure!(
            (first..=last).contains(&id),
            Config,
            "Slurm's task {id} is not within {first} to {last}; give --shard I/N"
        );
        // Slurm tells a task the ends of its array but not the tasks between, and gives a list a step of 1.
        let step = if count <= 2 { last - first } else { number("STEP")? }.max(1);
        if (last - first) / step + 1 != count {
            bail!(
                Config,
                "the {count} tasks of this Slurm array, {first} to {last}, are not one range, so task {id} cannot tell \
                 its index; use --array=1-{count}, or give --shard I/N"
            );
        }
        Self::new((id - first) / step + 1, count).map(Some)
    }

    /// The shard of each job: the most expensive first, each to the shard with the least load.
    ///
    /// Every shard works this out alone, so costs must not depend on the machine or on what is saved.
    pub(super) fn divide(self, costs: &[f64]) -> Vec<usize> {
        let mut jobs: Vec<usize> = (0..costs.len()).collect();
        jobs.sort_by(|&a, &b| costs[b].total_cmp(&costs[a]));
        let mut loads: BinaryHeap<_> =
            (1..=self.count.min(costs.len())).map(|shard| Reverse((0_u128, shard))).collect();
        let mut shards = vec![1; costs.len()];
        for job in jobs {
            if let Some(mut least) = loads.peek_mut() {
                let Reverse((load, shard)) = &mut *least;
                (*load, shards[job]) = (load.saturating_add(costs[job] as u128), *shard);
            }
        }
        shards
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
        let (index, count) = numbers.ok_or_else(|| format_error!(Config, "write a shard as I/N, such as 2/8"))?;
        Self::new(index, count)
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arrays_of_any_start_and_step_count_from_one() {
        let shard = |values: [usize; 5]| {
            let endings = ["ID", "MIN", "MAX", "COUNT", "STEP"];
            let variable = |name: &str| Some(values[endings.iter().position(|end| name.ends_with(end))?].to_string());
            Shard::from_array(variable).map(|shard| shard.unwrap().to_string())
        };
        assert_eq!(shard([0, 0, 3, 4, 1]).unwrap(), "1/4");
        assert_eq!(shard([4, 1, 4, 4, 1]).unwrap(), "4/4");
        assert_eq!(shard([20, 10, 30, 3, 10]).unwrap(), "2/3");
        assert_eq!(shard([7, 2, 7, 2, 1]).unwrap(), "2/2");
        assert_eq!(shard([3, 3, 3, 1, 1]).unwrap(), "1/1");
        assert!(shard([3, 1, 7, 3, 1]).unwrap_err().to_string().contains("--array=1-3"));
        assert_eq!(Shard::from_array(|_| None).unwrap(), None);
    }

    #[test]
    fn one_expensive_job_gets_a_shard_to_itself() {
        let divide = |count| Shard::new(1, count).unwrap().divide(&[1.0, 9.0, 2.0, 3.0, 3.0, 1.0]);
        assert_eq!(divide(3), [3, 1, 2, 2, 3, 3]);
        assert_eq!(divide(usize::MAX), [5, 1, 4, 2, 3, 6]);
    }
}
