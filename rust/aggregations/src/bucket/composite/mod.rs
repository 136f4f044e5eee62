//! `composite`: every combination of keys, a page at a time.
//!
//! `rows` finds the rows that a page needs, by the `ranks` of their keys, and `collect` makes its
//! buckets. `groups` lists them by column.

mod collect;
mod groups;
mod ranks;
mod rows;

use std::cmp::Ordering;

use collect::PageCollector;
use rows::PageRows;
use serde_json::Value;
use shoal_base::Options;
use shoal_search::Weight;

use super::keys::{KeySource, likely_keys};
use crate::Result;
use crate::answer::{Body, Many, Object, object};
use crate::collector::{BoxedCollector, Continuation, Node, Plan, Shard, Target};
use crate::direction::{directed, is_descending};
use crate::error::{finish, refuse};
use crate::format::Format;
use crate::key::{Key, Kind};
use crate::part::Part;
use crate::reduce::{Reduce, Reducer, merge_buckets};
use crate::scope::{Parsed, Scope};
use crate::source::{Needs, Origin, Source};
use crate::spec::{Composite, Interval, Level, Member, Spec};

impl Member {
    /// Applies the direction to `order`, in which null is the least, given whether just one of the two is null.
    #[inline]
    fn apply_direction(&self, order: Ordering, one_is_null: bool) -> Ordering {
        directed(order, if one_is_null { self.null_last } else { self.descending })
    }
}

pub(crate) fn composite(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    if let Some(parent) = scope
        .ancestors
        .iter()
        .find(|kind| !matches!(**kind, "filter" | "nested" | "reverse_nested"))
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
    let after = options.get("after").map(|after| after_keys(after, &members, &mut sources, scope));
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
    sources: &mut [KeySource],
    scope: &Scope,
) -> Result<Vec<Key>> {
    if after.as_object().is_none_or(|keys| keys.len() != members.len()) {
        refuse!("[after] must have a value for each of the [sources], and no others");
    }
    let keys =
        members.iter().zip(sources).map(|(Member { name, .. }, keys)| match after.get(name) {
            Some(Value::Null) if keys.keep_missing => Ok(Key::Null),
            None | Some(Value::Null) => refuse!("[after] has no value for [{name}]"),
            Some(value) => match (keys.source.key(value, scope.context.now)?, keys.kind()) {
                (key @ (Key::Long(_) | Key::Unsigned(_)), Kind::Double) => {
                    Ok(key.number().map_or(key, Key::double))
                }
                (_, Kind::Bytes)
                    if !value.is_string() && !matches!(keys.source.origin, Origin::Unmapped) =>
                {
                    refuse!("[after] needs a string for [{name}], not {value}")
                }
                // The fraction may be the key of another index, which has the field as doubles.
                (key @ Key::Double(_), Kind::Long | Kind::Unsigned) if keys.is_number_field() => {
                    keys.source.read_as_doubles();
                    Ok(key)
                }
                (key, kind) if kind.is_whole() && key.code(kind.encoding()).is_none() => {
                    refuse!("[after] needs a whole number of its type for [{name}], not {value}")
                }
                (key, _) => Ok(key),
            },
        });
    keys.collect()
}

impl Composite {
    /// Compares two tuples in the order of the buckets.
    pub fn order(&self, a: &[Key], b: &[Key]) -> Ordering {
        let mut orders = a.iter().zip(b).zip(&self.members).map(|((a, b), member)| {
            member.apply_direction(a.cmp(b), (*a == Key::Null) != (*b == Key::Null))
        });
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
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
        merged.sort_by(|a, b| self.order(a.key.members(), b.key.members()));
        let mut groups = Vec::new();
        for bucket in merged.into_iter().take(self.size) {
            let members = self.members.iter().zip(bucket.key.members());
            let key = members
                .map(|(member, key)| (member.name.clone(), member.format.formatted(key)))
                .collect();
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

impl Page {
    fn size(&self, target: &Target) -> usize {
        self.spec.size.saturating_mul(if self.after.is_some() { target.pages } else { 1 })
    }

    /// Whether searching for the page's rows would cost more than collecting all of them.
    fn needs_most_rows(&self, target: &Target) -> bool {
        /// Finding a tuple costs about what collecting this many rows for a table does. Buckets
        /// are dearer than a table's groups, so making one for every key does not pay.
        const ROWS_PER_TUPLE: u64 = 64;
        const FEW_TUPLES: u64 = 1024;
        let size = self.size(target) as u64;
        let holds_all =
            likely_keys(&self.sources, target.segments).is_some_and(|keys| keys <= size);
        (holds_all && self.after.is_none())
            || (target.as_table
                && size > FEW_TUPLES
                && size.saturating_mul(ROWS_PER_TUPLE) >= target.rows())
    }
}

impl Plan for Page {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        Ok(Box::new(PageCollector::new(self, node, shard)?))
    }

    fn needed_rows<'a>(&'a self, target: &'a Target) -> Option<Box<dyn Weight + 'a>> {
        let rows = PageRows { page: self, size: self.size(target), matches: target.matches };
        (!self.needs_most_rows(target)).then(|| Box::new(rows) as _)
    }

    fn can_slice(&self, _node: &Node, target: &Target) -> bool {
        /// Merging a group costs about what collecting this many rows does.
        const ROWS_PER_GROUP: u64 = 64;
        let is_few = |keys: u64| keys.saturating_mul(ROWS_PER_GROUP) <= target.rows();
        target.as_table
            && self.needs_most_rows(target)
            && likely_keys(&self.sources, target.segments).is_none_or(is_few)
    }

    fn continuation(&self) -> Option<Continuation<'_>> {
        let after = self.after.as_deref()?;
        Some(Continuation { after, kinds: self.sources.iter().map(KeySource::kind).collect() })
    }
}
