//! The statistics that follow from `Moments`. Metrics and sibling pipelines both show them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_base::Options;

use crate::Result;
use crate::answer::{Object, object};
use crate::format::Format;
use crate::part::Moments;

const BASIC: [&str; 4] = ["min", "max", "avg", "sum"];

const DISPERSION: [&str; 7] = [
    "sum_of_squares",
    "variance",
    "variance_population",
    "variance_sampling",
    "std_deviation",
    "std_deviation_population",
    "std_deviation_sampling",
];
const BOUNDS: [&str; 6] =
    ["upper", "lower", "upper_population", "lower_population", "upper_sampling", "lower_sampling"];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Statistic {
    Min,
    Max,
    Sum,
    Avg,
    Count,
    Basic,
    /// `extended_stats`, with the number of standard deviations between the mean and each bound.
    Extended(f64),
}

impl Statistic {
    /// Reads the statistic of this name, and its options.
    pub fn parse(name: &str, options: &mut Options) -> Result<Option<Self>> {
        Ok(Some(match name {
            "min" => Self::Min,
            "max" => Self::Max,
            "sum" => Self::Sum,
            "avg" => Self::Avg,
            "value_count" => Self::Count,
            "stats" => Self::Basic,
            "extended_stats" => {
                let sigma = options
                    .number("sigma", "a number that is not negative", |sigma| sigma >= 0.0)?;
                Self::Extended(sigma.unwrap_or(2.0))
            }
            _ => return Ok(None),
        }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stats {
    pub statistic: Statistic,
    pub format: Format,
}

impl Stats {
    pub fn name(&self) -> &str {
        match self.statistic {
            Statistic::Min => "min",
            Statistic::Max => "max",
            Statistic::Sum => "sum",
            Statistic::Avg => "avg",
            Statistic::Count => "value_count",
            Statistic::Basic => "stats",
            Statistic::Extended(_) => "extended_stats",
        }
    }

    /// Whether the result has a number called `name`. `None` asks for its only number.
    pub fn shows(&self, name: Option<&str>) -> bool {
        let basic = |name| name == "count" || BASIC.contains(&name);
        match (self.statistic, name) {
            (Statistic::Basic, Some(name)) => basic(name),
            (Statistic::Extended(_), Some(name)) => {
                basic(name)
                    || DISPERSION.contains(&name)
                    || name.strip_prefix("std_").is_some_and(|bound| BOUNDS.contains(&bound))
            }
            (Statistic::Basic | Statistic::Extended(_), None) => false,
            (_, name) => matches!(name, None | Some("value")),
        }
    }

    /// A number by its name in a path. NaN stands for none.
    pub fn measure(&self, moments: &Moments, name: &str) -> f64 {
        let (count, sum) = (moments.count as f64, moments.sum.value());
        let variance = |sampling: bool| {
            let variance =
                moments.squares_about_mean() / if sampling { count - 1.0 } else { count };
            if variance < 0.0 { 0.0 } else { finite(variance) }
        };
        let sampling = name.ends_with("_sampling");
        let sigma = if let Statistic::Extended(sigma) = self.statistic { sigma } else { 0.0 };
        match name.strip_suffix("_sampling").or(name.strip_suffix("_population")).unwrap_or(name) {
            "count" | "value_count" => count,
            "min" => finite(moments.min),
            "max" => finite(moments.max),
            "sum" => sum,
            "avg" => sum / count,
            "sum_of_squares" if moments.count > 0 => moments.squares.value(),
            "variance" => variance(sampling),
            "std_deviation" => variance(sampling).sqrt(),
            "std_upper" | "upper" => sum / count + sigma * variance(sampling).sqrt(),
            "std_lower" | "lower" => sum / count - sigma * variance(sampling).sqrt(),
            _ => f64::NAN,
        }
    }

    pub fn render(&self, moments: &Moments) -> Object {
        let mut out = Object::new();
        match self.statistic {
            Statistic::Count => return object([("value", moments.count.into())]),
            Statistic::Basic | Statistic::Extended(_) => {
                out.insert("count".into(), moments.count.into())
            }
            _ => {
                self.format.put(&mut out, "value", self.measure(moments, self.name()));
                return out;
            }
        };
        let format = if moments.count > 0 { &self.format } else { &Format::Raw };
        BASIC.iter().for_each(|name| format.put(&mut out, name, self.measure(moments, name)));
        if let Statistic::Extended(_) = self.statistic {
            DISPERSION
                .iter()
                .for_each(|name| format.put(&mut out, name, self.measure(moments, name)));
            let bounds = BOUNDS.map(|name| (name, self.measure(moments, name)));
            out.insert("std_deviation_bounds".into(), bounds.into_iter().collect());
            if format.show(0.0).is_some() {
                let shown = bounds.map(|(name, bound)| {
                    (name, Value::from(format.show(bound).filter(|_| bound.is_finite())))
                });
                out.insert("std_deviation_bounds_as_string".into(), shown.into_iter().collect());
            }
        }
        out
    }
}

fn finite(value: f64) -> f64 {
    if value.is_finite() { value } else { f64::NAN }
}
