//! `cumulative_sum`, `derivative` and `serial_diff`: a value for each bucket of a histogram.

use serde::{Deserialize, Serialize};
use shoal_query::Options;
use shoal_search::calendar::{Unit, duration};

use super::{Gaps, Input};
use crate::Result;
use crate::answer::{Group, Object};
use crate::bucket::Histogram;
use crate::format::Format;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Series {
    pub input: Input,
    step: Step,
    format: Format,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Step {
    Accumulate,
    /// With the milliseconds to give the change for, besides that between buckets.
    Derive(Option<i64>),
    /// Subtracts the value of this many buckets before.
    Lag(usize),
}

impl Series {
    pub fn parse(options: &mut Options) -> Result<Self> {
        let (step, gaps) = match options.owner {
            "cumulative_sum" => (Step::Accumulate, Gaps::InsertZeros),
            "derivative" => {
                let length =
                    |text: &str| Unit::calendar(text).map(Unit::length).or_else(|_| duration(text));
                (
                    Step::Derive(options.text("unit")?.map(|it| length(&it)).transpose()?),
                    Gaps::parse(options)?,
                )
            }
            _ => (Step::Lag(options.count("lag", 1)?.unwrap_or(1) as usize), Gaps::parse(options)?),
        };
        Ok(Self { input: Input::parse(options, gaps)?, step, format: Format::of_numbers(options)? })
    }

    pub fn check(&self, histogram: &Histogram) -> Result<(), &'static str> {
        if histogram.min_count > 0 {
            Err("needs a histogram whose [min_doc_count] is 0")
        } else {
            Ok(())
        }
    }

    pub fn type_name(&self) -> &str {
        if let Step::Derive(_) = self.step { "derivative" } else { "simple_value" }
    }

    /// The result for each bucket that has one.
    pub fn run(&self, groups: &[Group]) -> Vec<Option<Object>> {
        let numbers: Vec<f64> =
            groups.iter().map(|it| self.input.read(it, 0).unwrap_or(f64::NAN)).collect();
        let mut total = 0.0;
        let results = (0..groups.len()).map(|at| {
            let value = match self.step {
                Step::Accumulate => {
                    total += numbers[at];
                    total
                }
                Step::Derive(_) => numbers[at] - numbers[at.checked_sub(1)?],
                Step::Lag(lag) => {
                    Some(numbers[at] - numbers[at.checked_sub(lag)?]).filter(|it| !it.is_nan())?
                }
            };
            let mut fields = Object::new();
            self.format.put(&mut fields, "value", value);
            if let Step::Derive(Some(unit)) = self.step {
                let distance = groups[at].key.number()? - groups[at - 1].key.number()?;
                self.format.put(&mut fields, "normalized_value", value / (distance / unit as f64));
            }
            Some(fields)
        });
        results.collect()
    }
}
