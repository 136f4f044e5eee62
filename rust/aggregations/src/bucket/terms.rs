//! `terms` and `multi_terms`: the request, and the merging of the shards' best buckets.

use serde_json::Value;
use shoal_base::Options;

use super::include::Include;
use super::keys::KeySource;
use super::top_terms::TopTerms;
use crate::Result;
use crate::answer::{Body, Many, Object, object};
use crate::error::{finish, refuse};
use crate::format::Format;
use crate::key::{Key, Kind};
use crate::part::{Part, parts_of};
use crate::reduce::{Reduce, Reducer, merge_buckets};
use crate::scope::{Parsed, Scope};
use crate::source::{Needs, Source};
use crate::spec::{Level, Order, Spec, Terms};

pub(crate) fn terms(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let mut keys = KeySource::new(Source::parse(options, scope, Needs::Keys)?, None);
    keys.include = Include::parse(options, &keys.source, scope)?;
    options.choice("execution_hint", &[("map", ()), ("global_ordinals", ())])?;
    let type_name = match keys.kind() {
        Kind::Long | Kind::Unsigned => "lterms",
        Kind::Double => "dterms",
        Kind::Bytes => "sterms",
    };
    parse(options, type_name, vec![keys])
}

pub(crate) fn multi_terms(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let Some(terms) = options.required("terms")?.as_array().filter(|terms| terms.len() > 1) else {
        refuse!("[multi_terms] needs a list of two or more [terms]; for one field use [terms]");
    };
    let mut sources = Vec::new();
    for term in terms {
        let mut options = Options::new("multi_terms", term)?;
        let mut keys = KeySource::new(Source::parse(&mut options, scope, Needs::Keys)?, None);
        keys.include = Include::parse(&mut options, &keys.source, scope)?;
        sources.push(keys);
        finish(&options)?;
    }
    parse(options, "multi_terms", sources)
}

fn parse(options: &mut Options, type_name: &str, sources: Vec<KeySource>) -> Result<Parsed> {
    options.choice("collect_mode", &[("depth_first", ()), ("breadth_first", ())])?;
    let size = options.count("size", 1)?.unwrap_or(10) as usize;
    let spec = Terms {
        type_name: type_name.into(),
        formats: sources.iter().map(|keys| keys.source.format.clone()).collect(),
        order: Order::parse(options)?.unwrap_or_else(Order::by_count),
        size,
        min_count: options.count("min_doc_count", 0)?.unwrap_or(1).into(),
        show_error: options.flag("show_term_doc_count_error")?.unwrap_or(false),
    };
    let shard_size = options.count("shard_size", 1)?;
    let plan = TopTerms {
        sources,
        size: shard_size.map_or(size + size / 2 + 10, |given| size.max(given as usize)),
        exact: shard_size.is_none(),
        min_count: spec.min_count.min(options.count("shard_min_doc_count", 0)?.unwrap_or(0).into()),
        with_unmatched: spec.min_count == 0,
    };
    Ok((Spec::Terms(spec), Box::new(plan)))
}

impl Terms {
    fn key_fields(&self, key: &Key) -> Object {
        let Key::Tuple(members) = key else { return self.formats[0].key_fields(key) };
        let shown = members.iter().zip(&self.formats).map(|(key, format)| match format {
            Format::Boolean => format.formatted(key).to_string().into(),
            _ => format.formatted(key),
        });
        let shown: Vec<Value> = shown.collect();
        let texts = shown
            .iter()
            .map(|member| member.as_str().map_or_else(|| member.to_string(), Into::into));
        let text = texts.collect::<Vec<_>>().join("|");
        object([("key", shown.into()), ("key_as_string", text.into())])
    }
}

impl Reduce for Terms {
    fn type_name(&self) -> &str {
        &self.type_name
    }

    fn reduce<'s>(
        &self,
        parts: Vec<Part>,
        below: &'s Level,
        reducer: &Reducer,
    ) -> Result<Body<'s>> {
        let shards = || parts_of!(&parts, Part::Buckets(buckets) => buckets);
        let mut other: u64 = shards().map(|buckets| buckets.other).sum();
        let cutoffs: Option<u64> = shards().map(|buckets| buckets.cutoff).sum();
        let alone = parts.len() == 1;
        let error = |covered: u64| match cutoffs {
            Some(_) if alone => 0,
            Some(all) => (all - covered) as i64,
            None => -1,
        };

        let mut merged = merge_buckets(parts)?;
        merged.retain(|bucket| bucket.count >= self.min_count);
        reducer.expect(merged.len().min(self.size))?;
        other += merged.iter().map(|bucket| bucket.count).sum::<u64>();
        let mut groups = Vec::new();
        for bucket in self.order.arrange(merged, self.size, below)? {
            other -= bucket.count;
            let mut fields = self.key_fields(&bucket.key);
            if self.show_error {
                fields.insert("doc_count_error_upper_bound".into(), error(bucket.covered).into());
            }
            groups.push(reducer.group(bucket, fields, below)?);
        }
        let head = object([
            ("doc_count_error_upper_bound", error(0).into()),
            ("sum_other_doc_count", other.into()),
        ]);
        Ok(Body::Many(Many { head, groups, keyed: false }))
    }
}
