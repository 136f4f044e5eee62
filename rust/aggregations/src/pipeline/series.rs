//! `cumulative_sum`, `derivative` and `serial_diff`: a value for each bucket of a histogram.

use serde::{Deserialize, Serialize};
use shoal_base::calendar::Unit;
use shoal_base::units::parse_millis;
use shoal_base::{Options, cancel};

use super::{Gaps, Input};
use crate::Result;
use crate::answer::{Group, Object};
use crate::format::Format;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Series {
    pub input: Input,
    step: Step,
    format: Format,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Step {
    Accumulate,
    /// Subtracts the value of the bucket before. With a `unit` in milliseconds, it also gives the
    /// change for each unit.
    Derive(Option<i64>),
    /// Subtracts the value of this many buckets before.
    Lag(usize),
}

impl Series {
    pub fn parse(options: &mut Options) -> Result<Self> {
        let (step, gaps) = match options.owner {
            "cumulative_sum" => (Step::Accumulate, Gaps::InsertZeros),
            "derivative" => {
                let length = |text: &str| {
                    Unit::calendar(text).map(Unit::length).or_else(|_| parse_millis(text))
                };
                (
                    Step::Derive(options.text("unit")?.map(|unit| length(&unit)).transpose()?),
                    Gaps::parse(options)?,
                )
            }
            _ => (Step::Lag(options.count("lag", 1)?.unwrap_or(1) as usize), Gaps::parse(options)?),
        };
        Ok(Self { input: Input::parse(options, gaps)?, step, format: Format::of_numbers(options)? })
    }

    pub fn type_name(&self) -> &str {
        if let Step::Derive(_) = self.step { "derivative" } else { "simple_value" }
    }

    /// The result for each bucket that has one.
    pub fn run(&self, groups: &[Group]) -> Vec<Option<Object>> {
        let numbers: Vec<f64> =
            groups.iter().map(|group| self.input.read(group, 0).unwrap_or(f64::NAN)).collect();
        let mut total = 0.0;
        let results = (0..groups.len()).map(|at| {
            cancel::check();
            let value = match self.step {
                Step::Accumulate => {
                    total += numbers[at];
                    total
                }
                Step::Derive(_) => numbers[at] - numbers[at.checked_sub(1)?],
                Step::Lag(lag) => Some(numbers[at] - numbers[at.checked_sub(lag)?])
                    .filter(|change| !change.is_nan())?,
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
