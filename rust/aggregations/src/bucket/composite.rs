//! `composite`: every combination of keys, a page at a time.
//!
//! A shard drops the tuples up to `after`, and those past the last of the best page so far. So it
//! keeps little more than a page of buckets, however many there are in all.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use shoal_index::SegmentReader;
use shoal_query::Options;

use super::keyed::Keyed;
use super::keys::{Interval, KeySource};
use super::order::is_descending;
use crate::Result;
use crate::answer::{Body, Many, Object, object};
use crate::block::{Block, Ordinal};
use crate::collector::{BoxedCollector, Collector, Node, Plan, Shard};
use crate::error::refuse;
use crate::format::Format;
use crate::part::{Buckets, Key, Part, directed};
use crate::reduce::{Reducer, merge_buckets};
use crate::request::{Parsed, Scope, finish};
use crate::shape::{Level, Reduce, Spec};
use crate::source::{Kind, Needs, Origin, Source, number_code};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Composite {
    members: Vec<Member>,
    size: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Member {
    name: String,
    format: Format,
    descending: bool,
    null_last: bool,
}

impl Member {
    /// Directs `order`, in which null is the least, given whether just one of the two is null.
    #[inline]
    fn direct(&self, order: Ordering, one_is_null: bool) -> Ordering {
        directed(order, if one_is_null { self.null_last } else { self.descending })
    }
}

pub(crate) fn composite(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    if let Some(parent) =
        scope.ancestors.iter().find(|it| !matches!(**it, "filter" | "nested" | "reverse_nested"))
    {
        refuse!("[composite] cannot be inside [{parent}]");
    }
    let (mut members, mut sources) = (Vec::<Member>::new(), Vec::new());
    for entry in options.required("sources")?.as_array().into_iter().flatten() {
        let (name, typed) = Options::new("sources", entry)?.field()?;
        if members.iter().any(|other| other.name == name) {
            refuse!("two [sources] of [composite] are called [{name}]");
        }
        let (kind, body) = Options::new(name, typed)?.field()?;
        let (member, source) = member(name, &mut Options::new(kind, body)?, scope)?;
        members.push(member);
        sources.push(source);
    }
    if members.is_empty() {
        refuse!("[composite] needs a list of one or more [sources]");
    }
    let after = options.get("after").map(|after| after_keys(after, &members, &sources, scope));
    let spec = Composite { members, size: options.count("size", 1)?.unwrap_or(10) as usize };
    Ok((Spec::Composite(spec.clone()), Box::new(Page { spec, after: after.transpose()?, sources })))
}

fn member(name: &str, options: &mut Options, scope: &mut Scope) -> Result<(Member, KeySource)> {
    let mut keys = match options.owner {
        "terms" => KeySource::new(Source::parse(options, scope, Needs::Keys)?, None),
        "histogram" => KeySource::new(
            Source::parse(options, scope, Needs::Numbers)?,
            Some(Interval::of_numbers(options)?),
        ),
        "date_histogram" => {
            let source = Source::parse(options, scope, Needs::Dates)?;
            let interval = Interval::of_dates(options, &source)?;
            KeySource::new(source, Some(interval))
        }
        other => refuse!(
            "[{other}] is not a source of [composite]: use terms, histogram or date_histogram"
        ),
    };
    keys.keep_missing = options.flag("missing_bucket")?.unwrap_or(false);
    let descending = options.get("order").map_or(Ok(false), is_descending)?;
    let null_last = options
        .choice(
            "missing_order",
            &[("first", Some(false)), ("last", Some(true)), ("default", None)],
        )?
        .flatten();
    if null_last.is_some() && !keys.keep_missing {
        refuse!("[missing_order] needs [missing_bucket] to be true");
    }
    // Dates are shown as numbers unless a format is asked for.
    let format = match keys.source.format.clone() {
        Format::Date(..) if options.get("format").is_none() => Format::Raw,
        format => format,
    };
    finish(options)?;
    Ok((
        Member {
            name: name.into(),
            format,
            descending,
            null_last: null_last.unwrap_or(descending),
        },
        keys,
    ))
}

fn after_keys(
    after: &Value,
    members: &[Member],
    sources: &[KeySource],
    scope: &Scope,
) -> Result<Vec<Key>> {
    if after.as_object().is_none_or(|it| it.len() != members.len()) {
        refuse!("[after] must have a value for each of the [sources], and no others");
    }
    let keys =
        members.iter().zip(sources).map(|(Member { name, .. }, keys)| match after.get(name) {
            Some(Value::Null) if keys.keep_missing => Ok(Key::Null),
            None | Some(Value::Null) => refuse!("[after] has no value for [{name}]"),
            Some(value) => match (keys.source.key(value, scope.context.now)?, keys.kind()) {
                (Key::Long(whole), Kind::Double) => Ok(Key::double(whole as f64)),
                (_, Kind::Bytes)
                    if !value.is_string() && !matches!(keys.source.origin, Origin::Unmapped) =>
                {
                    refuse!("[after] needs a string for [{name}], not {value}")
                }
                (key @ Key::Double(_), Kind::Long) => {
                    match key.number().filter(|it| it.fract() == 0.0) {
                        Some(whole) => Ok(Key::Long(whole as i64)),
                        None => refuse!("[after] needs a whole number for [{name}], not {value}"),
                    }
                }
                (key, _) => Ok(key),
            },
        });
    keys.collect()
}

impl Reduce for Composite {
    fn type_name(&self) -> &str {
        "composite"
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        below: &'s Level,
        reducer: &Reducer,
    ) -> Result<Body<'s>> {
        reducer.expect(self.size)?;
        let mut merged = merge_buckets(parts)?;
        merged.sort_by(|a, b| {
            let pairs = a.key.members().iter().zip(b.key.members()).zip(&self.members);
            let mut orders = pairs
                .map(|((a, b), it)| it.direct(a.cmp(b), (*a == Key::Null) != (*b == Key::Null)));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        let mut groups = Vec::new();
        for bucket in merged.into_iter().take(self.size) {
            let members = self.members.iter().zip(bucket.key.members());
            let key =
                members.map(|(it, key)| (it.name.clone(), it.format.formatted(key))).collect();
            groups.push(reducer.group(bucket, object([("key", key)]), below)?);
        }
        let head = groups
            .last()
            .map_or_else(Object::new, |last| object([("after_key", last.fields["key"].clone())]));
        Ok(Body::Many(Many { head, groups, keyed: false }))
    }
}

struct Page {
    spec: Composite,
    sources: Vec<KeySource>,
    after: Option<Vec<Key>>,
}

/// The codes of a tuple's keys.
type Codes = Vec<Option<u64>>;

impl Plan for Page {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let mut keyed = Keyed::new(&self.sources, node, shard)?;
        let after = self.after.as_ref().map(|keys| {
            let codes = keys.iter().zip(&mut keyed.readers).map(|(key, keys)| match key {
                Key::Bytes(text) => keys.reader.strings.intern(text).map(Some),
                key => Ok(number_code(key)),
            });
            codes.collect::<Result<Codes, _>>()
        });
        let (after, best) = (after.transpose()?, Vec::new());
        Ok(Box::new(PageCollector { spec: &self.spec, keyed, after, last: None, best, ranked: 0 }))
    }
}

/// Only aggregations with one bucket may be around a composite, so there is only one owner.
struct PageCollector<'a> {
    spec: &'a Composite,
    keyed: Keyed<'a>,
    after: Option<Codes>,
    /// The last tuple of `best`, once that is a whole page.
    last: Option<Codes>,
    /// The first page of the first `ranked` buckets, in order.
    best: Vec<Ordinal>,
    ranked: usize,
}

impl Composite {
    #[inline]
    fn compare(
        &self,
        keyed: &Keyed,
        a: impl Fn(usize) -> Option<u64>,
        b: impl Fn(usize) -> Option<u64>,
    ) -> Ordering {
        let mut orders = self.members.iter().enumerate().map(|(at, member)| {
            let (a, b) = (a(at), b(at));
            member.direct(keyed.readers[at].compare(a, b), a.is_none() != b.is_none())
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl PageCollector<'_> {
    fn rank(&mut self) {
        let Self { spec, keyed, best, .. } = self;
        best.extend(self.ranked as Ordinal..keyed.len() as Ordinal);
        best.sort_by(|&a, &b| spec.compare(keyed, |at| keyed.code(a, at), |at| keyed.code(b, at)));
        best.truncate(spec.size);
        self.ranked = keyed.len();
        let last = best.get(spec.size - 1);
        self.last =
            last.map(|&last| (0..spec.members.len()).map(|at| keyed.code(last, at)).collect());
    }
}

impl<'a> Collector<'a> for PageCollector<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.keyed.enter(segment)
    }

    fn collect(&mut self, block: &Block) -> Result<()> {
        self.keyed.read(block)?;
        let Self { spec, keyed, after, last, .. } = self;
        if after.is_some() || last.is_some() {
            // The codes of numbers are in the order of their values.
            let [from, to] = [&*after, &*last].map(|bound| bound.as_ref().and_then(|it| it[0]));
            let (least, greatest) =
                if spec.members[0].descending { (to, from) } else { (from, to) };
            let within = (least.unwrap_or(0), greatest.unwrap_or(u64::MAX));
            let ordered = keyed.readers[0].plan.kind() != Kind::Bytes;
            keyed.retain(ordered.then_some(within), |keyed, tuple| {
                let against = |bound: &Codes| {
                    spec.compare(keyed, |at| keyed.member(tuple, at), |at| bound[at])
                };
                last.as_ref().is_none_or(|it| against(it).is_le())
                    && after.as_ref().is_none_or(|it| against(it).is_gt())
            });
        }
        keyed.assign(block)?;
        if self.keyed.len() > self.ranked + self.spec.size {
            self.rank();
        }
        Ok(())
    }

    fn part(&mut self, _owner: Ordinal) -> Result<Part> {
        self.rank();
        self.best
            .iter()
            .map(|&it| self.keyed.bucket(it))
            .collect::<Result<_>>()
            .map(Buckets::complete)
    }
}
