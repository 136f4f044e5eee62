//! `min_bucket`, `max_bucket`, `sum_bucket`, `avg_bucket`, `stats_bucket` and `extended_stats_bucket`.

use serde::{Deserialize, Serialize};
use shoal_base::{Options, cancel};

use super::{Gaps, Input};
use crate::Result;
use crate::answer::{Answer, Body, Group, Object};
use crate::format::Format;
use crate::part::Moments;
use crate::statistic::{Statistic, Stats};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub input: Input,
    stats: Stats,
}

impl Summary {
    pub fn parse(statistic: Statistic, options: &mut Options) -> Result<Self> {
        let (gaps, format) = (Gaps::parse(options)?, Format::of_numbers(options)?);
        Ok(Self { input: Input::parse(options, gaps)?, stats: Stats { statistic, format } })
    }

    pub fn type_name(&self) -> &str {
        match self.stats.statistic {
            Statistic::Min | Statistic::Max => "bucket_metric_value",
            Statistic::Basic => "stats_bucket",
            Statistic::Extended(_) => "extended_stats_bucket",
            _ => "simple_value",
        }
    }

    pub fn has_number(&self, name: Option<&str>) -> bool {
        self.stats.shows(name)
    }

    pub fn run(&self, answers: &[Answer]) -> Object {
        let (groups, from) = self.buckets(answers).unwrap_or_default();
        let numbers =
            || groups.iter().filter_map(|group| Some((group, self.input.read(group, from)?)));
        let mut moments = Moments::default();
        numbers().for_each(|(_, number)| moments.add(number));
        let mut fields = self.stats.render(&moments);
        let extreme = match self.stats.statistic {
            Statistic::Min => moments.min,
            Statistic::Max => moments.max,
            _ => return fields,
        };
        fields.insert(
            "keys".into(),
            numbers().filter(|entry| entry.1 == extreme).map(|entry| entry.0.name()).collect(),
        );
        fields
    }

    /// The buckets that the path passes through, and the step at which it goes on inside them.
    fn buckets<'a, 's>(&self, mut answers: &'a [Answer<'s>]) -> Option<(&'a [Group<'s>], usize)> {
        for (at, step) in self.input.path.steps.iter().enumerate() {
            cancel::check_for(answers.len());
            answers = match (
                &answers.iter().find(|answer| answer.name == step.name)?.body,
                step.bucket(),
            ) {
                (Body::Many(many), None) => return Some((&many.groups, at + 1)),
                (Body::Many(many), Some(key)) => {
                    cancel::check_for(many.groups.len());
                    &many.groups.iter().find(|group| group.name() == key)?.answers
                }
                (Body::Single(group), _) => &group.answers,
                (Body::Metric(_), _) => return None,
            };
        }
        None
    }
}
