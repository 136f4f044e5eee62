//! The number that a pipeline reads from each bucket.

use serde::{Deserialize, Serialize};
use shoal_base::{Options, cancel, one_or_many};

use crate::Result;
use crate::answer::{Body, Group};
use crate::error::refuse;
use crate::path::{Path, Step};

/// What becomes of a bucket that is empty, or lacks the number.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Gaps {
    Skip,
    InsertZeros,
    /// Skips only if the number is lacking.
    KeepValues,
}

impl Gaps {
    pub fn parse(options: &mut Options) -> Result<Self> {
        let policies = [
            ("skip", Self::Skip),
            ("insert_zeros", Self::InsertZeros),
            ("keep_values", Self::KeepValues),
        ];
        Ok(options.choice("gap_policy", &policies)?.unwrap_or(Self::Skip))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Input {
    pub path: Path,
    pub gaps: Gaps,
}

impl Input {
    pub fn parse(options: &mut Options, gaps: Gaps) -> Result<Self> {
        match one_or_many(options.required("buckets_path")?) {
            [serde_json::Value::String(path)] => Ok(Self { path: Path::parse(path)?, gaps }),
            _ => refuse!("[buckets_path] of [{}] takes one path", options.owner),
        }
    }

    /// The number that the path, from step `from` on, leads to in a bucket; `None` to skip it.
    pub fn read(&self, group: &Group, from: usize) -> Option<f64> {
        cancel::check();
        let steps = &self.path.steps[from..];
        let number = Some(follow(group, steps)).filter(|number| number.is_finite());
        let empty = group.count == 0 && steps.first().is_some_and(|step| step.name != "_count");
        match self.gaps {
            Gaps::Skip => number.filter(|_| !empty),
            Gaps::InsertZeros => number.filter(|_| !empty).or(Some(0.0)),
            Gaps::KeepValues => number,
        }
    }
}

fn follow(group: &Group, steps: &[Step]) -> f64 {
    let Some((step, rest)) = steps.split_first().filter(|(step, _)| step.name != "_count") else {
        return group.count as f64;
    };
    cancel::check_for(group.answers.len());
    let Some(answer) = group.answers.iter().find(|answer| answer.name == step.name) else {
        return group.key.number().filter(|_| step.name == "_key").unwrap_or(f64::NAN);
    };
    match (&answer.body, step.bucket()) {
        (Body::Metric(_), _) => answer.number(step.key.as_deref()),
        (Body::Single(inner), _) => follow(inner, rest),
        (Body::Many(many), Some(key)) => many
            .groups
            .iter()
            .inspect(|_| cancel::check())
            .find(|inner| inner.name() == key)
            .map_or(f64::NAN, |inner| follow(inner, rest)),
        (Body::Many(many), None) => many.groups.len() as f64,
    }
}
