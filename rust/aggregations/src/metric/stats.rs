//! `min`, `max`, `sum`, `avg`, `value_count`, `stats` and `extended_stats`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_query::Options;

use super::moments::{Moments, MomentsCollector, Wanted, Whole};
use crate::Result;
use crate::answer::{Body, Object, object};
use crate::collector::{BoxedCollector, Node, Plan, Shard};
use crate::error::refuse;
use crate::format::Format;
use crate::part::{Part, parts_of};
use crate::reduce::Reducer;
use crate::request::{Parsed, Scope};
use crate::shape::{Level, Reduce, Spec};
use crate::source::{Kind, Needs, Source};

const BASIC: [&str; 4] = ["min", "max", "avg", "sum"];
const SPREAD: [&str; 7] = [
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
    /// With how many standard deviations the bounds are from the mean.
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
                let sigma =
                    options.number("sigma", "a number that is not negative", |it| it >= 0.0)?;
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

pub(crate) fn stats(
    statistic: Statistic,
    options: &mut Options,
    scope: &mut Scope,
) -> Result<Parsed> {
    use Statistic::*;
    let source = Source::parse(
        options,
        scope,
        if statistic == Count { Needs::Presence } else { Needs::Numbers },
    )?;
    let exact =
        matches!(statistic, Min | Max | Sum | Basic) && options.flag("exact")? == Some(true);
    let wanted = Wanted {
        whole: exact && (source.kind == Kind::Long || source.is_empty()),
        count: !matches!(statistic, Min | Max | Sum),
        sum: !matches!(statistic, Min | Max | Count),
        squares: matches!(statistic, Extended(_)),
        min: matches!(statistic, Min | Basic | Extended(_)),
        max: matches!(statistic, Max | Basic | Extended(_)),
    };
    Ok((
        Spec::Stats(Stats { statistic, format: source.format.clone() }),
        Box::new(StatsPlan(wanted, source)),
    ))
}

struct StatsPlan(Wanted, Source);

impl Plan for StatsPlan {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        Ok(Box::new(MomentsCollector::new(self.0, &self.1, shard)?))
    }
}

impl Stats {
    /// A number by its name in a path. NaN stands for none.
    fn measure(&self, moments: &Moments, name: &str) -> f64 {
        let (count, sum) = (moments.count as f64, moments.sum.value());
        let variance = |sampling: bool| {
            let squares = moments.squares.value() - sum * sum / count;
            let variance = squares / if sampling { count - 1.0 } else { count };
            if variance < 0.0 { 0.0 } else { finite(variance) }
        };
        let sampling = name.ends_with("_sampling");
        let sigma = if let Statistic::Extended(sigma) = self.statistic { sigma } else { 0.0 };
        match name.trim_end_matches("_sampling").trim_end_matches("_population") {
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
                self.format.put(&mut out, "value", self.measure(moments, self.type_name()));
                return out;
            }
        };
        let format = if moments.count > 0 { &self.format } else { &Format::Raw };
        BASIC.iter().for_each(|name| format.put(&mut out, name, self.measure(moments, name)));
        if let Statistic::Extended(_) = self.statistic {
            SPREAD.iter().for_each(|name| format.put(&mut out, name, self.measure(moments, name)));
            let bounds = BOUNDS.map(|name| (name, self.measure(moments, name)));
            out.insert("std_deviation_bounds".into(), bounds.into_iter().collect());
            if format.show(0.0).is_some() {
                let shown = bounds.map(|(name, it)| {
                    (name, Value::from(format.show(it).filter(|_| it.is_finite())))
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

fn merge<'p>(parts: impl IntoIterator<Item = &'p Part>) -> Moments {
    parts_of!(parts, Part::Moments(it) => it).fold(Moments::default(), Moments::merged)
}

impl Reduce for Stats {
    fn type_name(&self) -> &str {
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

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        _below: &'s Level,
        _reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let moments = merge(&parts);
        let mut out = self.render(&moments);
        if let Some(Whole { sum, min, max }) = moments.whole.filter(|it| it.min <= it.max) {
            for (name, value) in [("sum", sum), ("min", min.into()), ("max", max.into())] {
                if let Some(shown) =
                    out.get_mut(if name == self.type_name() { "value" } else { name })
                {
                    let Ok(value) = i64::try_from(value) else {
                        refuse!("the [exact] sum {value} is out of the range of a long")
                    };
                    *shown = value.into();
                }
            }
        }
        Ok(Body::Metric(out))
    }

    fn has_number(&self, name: Option<&str>) -> bool {
        let basic = |name| name == "count" || BASIC.contains(&name);
        match (self.statistic, name) {
            (Statistic::Basic, Some(name)) => basic(name),
            (Statistic::Extended(_), Some(name)) => {
                basic(name)
                    || SPREAD.contains(&name)
                    || name.strip_prefix("std_").is_some_and(|it| BOUNDS.contains(&it))
            }
            (Statistic::Basic | Statistic::Extended(_), None) => false,
            (_, name) => matches!(name, None | Some("value")),
        }
    }

    fn number(&self, parts: &[&Part], name: Option<&str>) -> f64 {
        let name = name.filter(|&name| name != "value").unwrap_or(self.type_name());
        // In an order, the extremes of no values are the infinities that they start from.
        match (merge(parts.iter().copied()), name) {
            (moments, "min") => moments.min,
            (moments, "max") => moments.max,
            (moments, _) => self.measure(&moments, name),
        }
    }
}
