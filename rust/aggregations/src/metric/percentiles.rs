//! `percentiles` and `percentile_ranks`.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_index::SegmentReader;
use shoal_query::{Options, one_or_many};
use shoal_search::columnar::Budget;
use shoal_search::expression::float;

use crate::Result;
use crate::answer::{Body, Object, object};
use crate::block::{Block, Ordinal};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::error::refuse;
use crate::format::Format;
use crate::part::{Part, parts_of};
use crate::reduce::Reducer;
use crate::request::{Parsed, Scope, finish};
use crate::shape::{Level, Reduce, Spec};
use crate::sketch::{Digest, Precision};
use crate::source::{Needs, Reader, Source};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Percentiles {
    /// Whether `asked` are values to find the percentages of, and not the reverse.
    ranks: bool,
    asked: Vec<f64>,
    precision: Precision,
    keyed: bool,
    format: Format,
}

pub(crate) fn percentiles(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let source = Source::parse(options, scope, Needs::Numbers)?;
    let ranks = options.owner == "percentile_ranks";
    let (name, format) =
        if ranks { ("values", &source.format) } else { ("percents", &Format::Raw) };
    let mut asked = match if ranks { Some(options.required(name)?) } else { options.get(name) } {
        Some(list) => one_or_many(list)
            .iter()
            .map(|it| format.read(it, scope.context.now))
            .collect::<Result<_>>()?,
        None => vec![1.0, 5.0, 25.0, 50.0, 75.0, 95.0, 99.0],
    };
    asked.sort_by(f64::total_cmp);
    if asked.is_empty()
        || asked.windows(2).any(|pair| pair[0] == pair[1])
        || asked.iter().any(|it| it.is_infinite())
    {
        refuse!("[{name}] needs one or more finite numbers, each once");
    }
    if !ranks && asked.iter().any(|percent| !(0.0..=100.0).contains(percent)) {
        refuse!("[percents] must be between 0 and 100");
    }
    let (precision, keyed) = (precision(options)?, options.flag("keyed")?.unwrap_or(true));
    let format = if ranks { Format::Raw } else { source.format.clone() };
    let spec = Percentiles { ranks, asked, precision, keyed, format };
    Ok((Spec::Percentiles(spec), Box::new(DigestPlan { source, precision })))
}

fn precision(options: &mut Options) -> Result<Precision> {
    let mut method = match (options.get("tdigest"), options.get("hdr")) {
        (Some(_), Some(_)) => refuse!("[{}] takes [tdigest] or [hdr], not both", options.owner),
        (None, Some(hdr)) => Options::new("hdr", hdr)?,
        (Some(tdigest), None) => Options::new("tdigest", tdigest)?,
        (None, None) => Options::empty("tdigest"),
    };
    let precision = if method.owner == "hdr" {
        let digits = method.number("number_of_significant_value_digits", "from 0 to 5", |it| {
            (0.0..=5.0).contains(&it)
        })?;
        Precision::Digits(digits.unwrap_or(3.0) as u32)
    } else {
        method.choice("execution_hint", &[("default", ()), ("high_accuracy", ())])?;
        let compression =
            method.number("compression", "from 0 to 1000000", |it| (0.0..=1e6).contains(&it))?;
        Precision::Compression(compression.unwrap_or(100.0).max(10.0))
    };
    finish(&method).map(|()| precision)
}

impl Percentiles {
    fn merge<'p>(&self, parts: impl IntoIterator<Item = &'p Part>) -> Digest {
        let mut all = Digest::default();
        parts_of!(parts, Part::Digest(it) => it).for_each(|digest| all.merge(digest));
        all.settle(self.precision);
        all
    }

    fn measure(&self, digest: &Digest, asked: f64) -> f64 {
        match (self.ranks, self.precision) {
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
            (false, Precision::Compression(_)) => "tdigest_percentiles",
            (false, Precision::Digits(_)) => "hdr_percentiles",
            (true, Precision::Compression(_)) => "tdigest_percentile_ranks",
            (true, Precision::Digits(_)) => "hdr_percentile_ranks",
        }
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        _below: &'s Level,
        _reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let digest = self.merge(&parts);
        let results = self.asked.iter().map(|&asked| (asked, self.measure(&digest, asked)));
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
        asked.map_or(f64::NAN, |asked| self.measure(&self.merge(parts.iter().copied()), asked))
    }
}

struct DigestPlan {
    source: Source,
    precision: Precision,
}

impl Plan for DigestPlan {
    fn collector<'a>(&'a self, _node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let (reader, precision, budget) =
            (Reader::new(&self.source, shard)?, self.precision, shard.budget);
        let (numbers, owners, digests) = Default::default();
        Ok(Box::new(DigestCollector { reader, precision, budget, numbers, owners, digests }))
    }
}

struct DigestCollector<'a> {
    reader: Reader<'a>,
    precision: Precision,
    budget: &'a Budget,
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
        self.budget.grow(&mut self.digests, block.owner_count, &Digest::default())?;
        let owners = self.reader.values.spread(block.owners, &mut self.owners);
        let rows = owners.iter().zip(&self.numbers).filter(|(_, number)| number.is_finite());
        let grown = rows.map(|(&owner, &it)| self.digests[owner as usize].add(it, self.precision));
        Ok(self.budget.charge(grown.sum())?)
    }

    fn part(&mut self, owner: Ordinal) -> Result<Part> {
        Ok(Part::Digest(self.digests.get(owner as usize).cloned().unwrap_or_default()))
    }
}
