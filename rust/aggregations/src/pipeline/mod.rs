//! Aggregations over the merged results of other aggregations.
//!
//! A parent pipeline runs over the buckets of the aggregation that it is in (`series`, `sort`).
//! A sibling pipeline sums up the buckets of one beside it (`summary`).

mod input;
mod series;
mod sort;
mod summary;

use input::{Gaps, Input};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use series::Series;
use shoal_base::Options;
use sort::BucketSort;
use summary::Summary;

use crate::Result;
use crate::answer::{Answer, Body, Group, Object};
use crate::statistic::Statistic;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pipeline {
    pub name: String,
    #[serde(with = "shoal_base::json_text")]
    meta: Option<Value>,
    pub operation: Operation,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Operation {
    Series(Series),
    Sort(BucketSort),
    Summary(Summary),
}

impl Pipeline {
    /// `None` if the options are not those of a pipeline.
    pub fn parse(name: &str, meta: Option<&Value>, options: &mut Options) -> Result<Option<Self>> {
        let operation = match (options.owner, options.owner.strip_suffix("_bucket")) {
            ("cumulative_sum" | "derivative" | "serial_diff", _) => {
                Operation::Series(Series::parse(options)?)
            }
            ("bucket_sort", _) => Operation::Sort(BucketSort::parse(options)?),
            (_, Some(name)) => match Statistic::parse(name, options)? {
                None | Some(Statistic::Count) => return Ok(None),
                Some(statistic) => Operation::Summary(Summary::parse(statistic, options)?),
            },
            _ => return Ok(None),
        };
        Ok(Some(Self { name: name.into(), meta: meta.cloned(), operation }))
    }

    /// Runs a parent pipeline.
    pub fn run_over<'s>(&'s self, groups: &mut Vec<Group<'s>>) {
        match &self.operation {
            Operation::Series(series) => {
                for (fields, group) in series.run(groups).into_iter().zip(groups) {
                    group
                        .answers
                        .extend(fields.map(|fields| self.answer(series.type_name(), fields)));
                }
            }
            Operation::Sort(sort) => sort.run(groups),
            Operation::Summary(_) => {}
        }
    }

    /// Runs a sibling pipeline.
    pub fn run_beside<'s>(&'s self, answers: &mut Vec<Answer<'s>>) {
        if let Operation::Summary(summary) = &self.operation {
            let fields = summary.run(answers);
            answers.push(self.answer(summary.type_name(), fields));
        }
    }

    fn answer<'s>(&'s self, type_name: &'s str, fields: Object) -> Answer<'s> {
        Answer { name: &self.name, type_name, meta: self.meta.as_ref(), body: Body::Metric(fields) }
    }

    pub fn inputs(&self) -> Vec<&Input> {
        match &self.operation {
            Operation::Series(series) => vec![&series.input],
            Operation::Sort(sort) => sort.keys.iter().map(|(input, _)| input).collect(),
            Operation::Summary(summary) => vec![&summary.input],
        }
    }

    /// Whether the pipeline's result has a number called `name`. `None` asks for its only number.
    pub fn has_number(&self, name: Option<&str>) -> bool {
        match &self.operation {
            Operation::Series(_) => matches!(name, None | Some("value" | "normalized_value")),
            Operation::Sort(_) => false,
            Operation::Summary(summary) => summary.has_number(name),
        }
    }
}
