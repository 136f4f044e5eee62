//! `filter`, `filters` and `adjacency_matrix`.

use serde_json::Value;
use shoal_base::{Options, cancel};
use shoal_index::{DocId, SegmentReader};
use shoal_search::Mask;
use shoal_search::columnar::Filter;

use super::listed::{Classifier, ListedCollector};
use super::single::{Rows, Selector, SingleCollector};
use crate::Result;
use crate::answer::{Object, object};
use crate::block::{Block, select};
use crate::collector::{BoxedCollector, Node, Plan, Shard};
use crate::error::refuse;
use crate::scope::{Parsed, Scope};
use crate::spec::{Listed, Single, Spec};

/// The pairs of an adjacency matrix grow with the square of this.
const MAX_ADJACENT: usize = 256;

pub(crate) fn filter(query: &Value, scope: &mut Scope) -> Result<Parsed> {
    Single::parsed("filter", OneFilter(scope.filter(query)?))
}

struct OneFilter(usize);

impl Plan for OneFilter {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        SingleCollector::boxed(
            Matching(Filter::new(&*shard.filters[self.0]), Vec::new()),
            node,
            shard,
        )
    }
}

struct Matching<'a>(Filter<'a>, Vec<u32>);

impl<'a> Selector<'a> for Matching<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        Ok(self.0.enter(segment)?)
    }

    fn select(&mut self, block: &Block, out: &mut Rows) -> Result<()> {
        let Self(filter, rows) = self;
        filter.test(block.docs);
        select(block.len(), rows, |row| filter.matches[row]);
        out.pick(block, rows);
        Ok(())
    }
}

pub(crate) fn filters(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let named = options.required("filters")?.is_object();
    let (mut names, filters) = queries(options, scope)?;
    let mut rules: Vec<Rule> = (0..names.len()).map(|at| Rule::Both(at, at)).collect();
    let other_key = options.text("other_bucket_key")?;
    if options.flag("other_bucket")?.unwrap_or(other_key.is_some()) {
        names.push(other_key.map_or("_other_".into(), Into::into));
        rules.push(Rule::NoneOfThem);
    }
    let keyed = options.flag("keyed")?.unwrap_or(true) && named;
    let entries = names.into_iter().map(|name| {
        let fields =
            if named && !keyed { object([("key", name.clone().into())]) } else { Object::new() };
        (name, fields)
    });
    let spec =
        Listed { type_name: "filters".into(), entries: entries.collect(), keyed, keep_empty: true };
    Ok((Spec::Listed(spec), Box::new(Filters { filters, rules })))
}

pub(crate) fn adjacency_matrix(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    if options.required("filters")?.as_object().is_none_or(|named| named.len() > MAX_ADJACENT) {
        refuse!("[adjacency_matrix] needs an object of at most {MAX_ADJACENT} named [filters]");
    }
    let (names, filters) = queries(options, scope)?;
    let separator = options.text("separator")?.unwrap_or("&".into());
    let mut pairs = Vec::new();
    for (a, first) in names.iter().enumerate() {
        pairs.push((first.clone(), Rule::Both(a, a)));
        let later = names.iter().enumerate().skip(a + 1);
        pairs.extend(
            later.map(|(b, second)| (format!("{first}{separator}{second}"), Rule::Both(a, b))),
        );
    }
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    let entry =
        |(name, rule): (String, Rule)| ((name.clone(), object([("key", name.into())])), rule);
    let (entries, rules) = pairs.into_iter().map(entry).unzip();
    let spec =
        Listed { type_name: "adjacency_matrix".into(), entries, keyed: false, keep_empty: false };
    Ok((Spec::Listed(spec), Box::new(Filters { filters, rules })))
}

/// The names of the `filters`, in order, and their places among the request's.
fn queries(options: &mut Options, scope: &mut Scope) -> Result<(Vec<String>, Vec<usize>)> {
    let mut queries: Vec<(String, &Value)> = match options.required("filters")? {
        Value::Object(named) => named.iter().map(|(name, query)| (name.clone(), query)).collect(),
        Value::Array(list) => {
            list.iter().enumerate().map(|(at, query)| (at.to_string(), query)).collect()
        }
        _ => Vec::new(),
    };
    if queries.is_empty() {
        refuse!("[{}] needs an object or a list of one or more [filters]", options.owner);
    }
    if options.required("filters")?.is_object() {
        queries.sort_by(|a, b| a.0.cmp(&b.0));
    }
    queries.into_iter().map(|(name, query)| Ok((name, scope.filter(query)?))).collect()
}

/// Which filters the documents of a bucket match.
enum Rule {
    Both(usize, usize),
    NoneOfThem,
}

struct Filters {
    filters: Vec<usize>,
    rules: Vec<Rule>,
}

impl Plan for Filters {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let filters =
            self.filters.iter().map(|&place| Filter::new(&*shard.filters[place])).collect();
        let classifier = FilterClassifier { filters, rules: &self.rules, rows: Vec::new() };
        ListedCollector::boxed(classifier, self.rules.len(), node, shard)
    }
}

struct FilterClassifier<'a> {
    filters: Vec<Filter<'a>>,
    rules: &'a [Rule],
    rows: Vec<u32>,
}

impl<'a> Classifier<'a> for FilterClassifier<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        Ok(self.filters.iter_mut().try_for_each(|filter| filter.enter(segment))?)
    }

    fn classify(
        &mut self,
        block: &Block,
        mut found: impl FnMut(usize, &[u32]) -> Result<()>,
    ) -> Result<()> {
        let Self { filters, rules, rows } = self;
        for filter in filters.iter_mut() {
            cancel::check();
            filter.test(block.docs);
        }
        for (place, rule) in rules.iter().enumerate() {
            match *rule {
                Rule::Both(a, b) => {
                    let (a, b) = (&filters[a].matches, &filters[b].matches);
                    select(block.len(), rows, |row| a[row] & b[row]);
                }
                Rule::NoneOfThem => select(block.len(), rows, |row| {
                    cancel::check_for(filters.len());
                    !filters.iter().any(|filter| filter.matches[row])
                }),
            }
            found(place, rows)?;
        }
        Ok(())
    }

    fn count_window(
        &mut self,
        base: DocId,
        mask: &Mask,
        mut found: impl FnMut(usize, u32),
    ) -> bool {
        let filters = self.filters.iter_mut().inspect(|_| cancel::check());
        let matches: Vec<Mask> = filters.map(|filter| filter.within(base, mask)).collect();
        for (place, rule) in self.rules.iter().enumerate() {
            let mut rows = mask.clone();
            match *rule {
                Rule::Both(a, b) => [a, b].into_iter().for_each(|at| rows.and(&matches[at])),
                Rule::NoneOfThem => matches.iter().for_each(|matches| rows.and_not(matches)),
            }
            found(place, rows.count());
        }
        true
    }
}
