//! `percentiles` and `percentile_ranks`.

use serde_json::Value;
use shoal_base::{Options, cancel, one_or_many};
use shoal_index::SegmentReader;
use shoal_search::expression::float;

use super::order_statistics::{Observations, ObservationsPlan};
use crate::Result;
use crate::answer::{Body, Object, object};
use crate::block::{Block, Ordinal, grow};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard, Target};
use crate::error::{finish, refuse};
use crate::format::Format;
use crate::part::{Part, parts_of};
use crate::reduce::{Reduce, Reducer};
use crate::scope::{Parsed, Scope};
use crate::sketch::{Digest, Precision};
use crate::source::{Needs, Reader, Source};
use crate::spec::{Level, Percentiles, Spec};

pub(crate) fn percentiles(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let source = Source::parse(options, scope, Needs::Doubles)?;
    let ranks = options.owner == "percentile_ranks";
    let (name, format) =
        if ranks { ("values", &source.format) } else { ("percents", &Format::Raw) };
    let mut asked = match if ranks { Some(options.required(name)?) } else { options.get(name) } {
        Some(list) => one_or_many(list)
            .iter()
            .inspect(|_| cancel::check())
            .map(|value| format.read(value, scope.context.now))
            .collect::<Result<_>>()?,
        None => vec![1.0, 5.0, 25.0, 50.0, 75.0, 95.0, 99.0],
    };
    asked.sort_by(f64::total_cmp);
    if asked.is_empty()
        || asked.windows(2).any(|pair| pair[0] == pair[1])
        || asked.iter().any(|number| number.is_infinite())
    {
        refuse!("[{name}] needs one or more finite numbers, each once");
    }
    if !ranks && asked.iter().any(|percent| !(0.0..=100.0).contains(percent)) {
        refuse!("[percents] must be between 0 and 100");
    }
    let (precision, keyed) = (precision(options)?, options.flag("keyed")?.unwrap_or(true));
    let format = if ranks { Format::Raw } else { source.format.clone() };
    let spec = Percentiles { ranks, asked, precision, keyed, format };
    let plan: Box<dyn Plan> = match precision {
        Some(precision) => Box::new(DigestPlan { source, precision }),
        None => Box::new(ObservationsPlan(source)),
    };
    Ok((Spec::Percentiles(spec), plan))
}

fn precision(options: &mut Options) -> Result<Option<Precision>> {
    let exact = options.flag("exact")? == Some(true);
    let mut method = match (options.get("tdigest"), options.get("hdr")) {
        (None, None) if exact => return Ok(None),
        _ if exact => refuse!("[{}] takes no [tdigest] or [hdr] with [exact]", options.owner),
        (Some(_), Some(_)) => refuse!("[{}] takes [tdigest] or [hdr], not both", options.owner),
        (None, Some(hdr)) => Options::new("hdr", hdr)?,
        (Some(tdigest), None) => Options::new("tdigest", tdigest)?,
        (None, None) => Options::empty("tdigest"),
    };
    let precision = if method.owner == "hdr" {
        let digits =
            method.number("number_of_significant_value_digits", "from 0 to 5", |digits| {
                (0.0..=5.0).contains(&digits)
            })?;
        Precision::Digits(digits.unwrap_or(3.0) as u32)
    } else {
        method.choice("execution_hint", &[("default", ()), ("high_accuracy", ())])?;
        let compression = method
            .number("compression", "from 0 to 1000000", |given| (0.0..=1e6).contains(&given))?;
        Precision::Compression(compression.unwrap_or(100.0).max(10.0))
    };
    finish(&method).map(|()| Some(precision))
}

impl Percentiles {
    /// The result for each of `asked`.
    fn measure<'p>(&self, parts: impl IntoIterator<Item = &'p Part>, asked: &[f64]) -> Vec<f64> {
        let Some(precision) = self.precision else {
            let all =
                Observations(parts_of!(parts, Part::Observations(codes) => &codes[..]).collect());
            let exact = |&asked: &f64| match self.ranks {
                true => 100.0 * all.rank(asked),
                false => all.quantile(asked / 100.0),
            };
            return asked.iter().map(exact).collect();
        };
        let mut all = Digest::default();
        parts_of!(parts, Part::Digest(digest) => digest).for_each(|digest| all.merge(digest));
        all.settle(precision);
        asked.iter().map(|&asked| self.estimate(&all, precision, asked)).collect()
    }

    fn estimate(&self, digest: &Digest, precision: Precision, asked: f64) -> f64 {
        cancel::check_for(digest.point_count());
        match (self.ranks, precision) {
            (false, Precision::Compression(_)) => digest.quantile(asked / 100.0),
            (false, Precision::Digits(_)) => digest.nearest_rank(asked / 100.0),
            (true, Precision::Compression(_)) => 100.0 * digest.rank(asked),
            (true, Precision::Digits(_)) => 100.0 * digest.share_up_to(asked),
        }
    }
}

impl Reduce for Percentiles {
    fn type_name(&self) -> &str {
        match (self.ranks, self.precision) {
            (false, None | Some(Precision::Compression(_))) => "tdigest_percentiles",
            (false, Some(Precision::Digits(_))) => "hdr_percentiles",
            (true, None | Some(Precision::Compression(_))) => "tdigest_percentile_ranks",
            (true, Some(Precision::Digits(_))) => "hdr_percentile_ranks",
        }
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        _below: &'s Level,
        _reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let results = self.asked.iter().copied().zip(self.measure(&parts, &self.asked));
        let results = results.inspect(|_| cancel::check());
        let values: Value = if self.keyed {
            let mut values = Object::new();
            results.for_each(|(asked, result)| self.format.put(&mut values, &float(asked), result));
            values.into()
        } else {
            let entries = results.map(|(asked, result)| {
                let mut entry = object([("key", asked.into())]);
                self.format.put(&mut entry, "value", result);
                entry
            });
            entries.collect()
        };
        Ok(Body::Metric(object([("values", values)])))
    }

    fn has_number(&self, name: Option<&str>) -> bool {
        name.and_then(|name| name.parse().ok()).is_some_and(|number| self.asked.contains(&number))
    }

    fn number(&self, parts: &[&Part], name: Option<&str>) -> f64 {
        let asked = name.and_then(|name| name.parse().ok());
        asked.map_or(f64::NAN, |asked| self.measure(parts.iter().copied(), &[asked])[0])
    }
}

struct DigestPlan {
    source: Source,
    precision: Precision,
}

impl Plan for DigestPlan {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let (reader, precision) = (Reader::new(&self.source, shard)?, self.precision);
        let (numbers, owners, digests) = Default::default();
        Ok(Box::new(DigestCollector { reader, precision, numbers, owners, digests }))
    }

    /// An estimate would depend on the number of slices, and so on the machine.
    fn can_slice(&self, _node: &Node, _target: &Target) -> bool {
        false
    }
}

struct DigestCollector<'a> {
    reader: Reader<'a>,
    precision: Precision,
    numbers: Vec<f64>,
    owners: Vec<Ordinal>,
    digests: Vec<Digest>,
}

impl<'a> Collector<'a> for DigestCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.reader.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        self.reader.read_numbers(block, &mut self.numbers)?;
        grow(&mut self.digests, block.owner_count, &Digest::default());
        let owners = self.reader.values.per_code(block.owners, &mut self.owners);
        let rows = owners.iter().zip(&self.numbers).filter(|(_, number)| number.is_finite());
        rows.for_each(|(&owner, &number)| self.digests[owner as usize].add(number, self.precision));
        Ok(())
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        Ok(Part::Digest(self.digests.get(owner as usize).cloned().unwrap_or_default()))
    }
}
