//! Reading the `aggs` of a request.

mod pipelines;

use std::sync::Arc;

use serde_json::Value;
use shoal_base::{Options, cancel};

use crate::collector::Node;
use crate::error::{finish, refuse};
use crate::pipeline::Pipeline;
use crate::scope::{Parsed, Scope};
use crate::spec::{Level, NamedSpec, Spec};
use crate::statistic::Statistic;
use crate::{Error, Result, bucket, metric};

/// Collectors, merging and rendering all recurse, so depth is bounded to spare the stack.
const MAX_DEPTH: usize = 100;

impl<'a> Scope<'a> {
    /// Parses one `aggs` object, which belongs to `parent` or else to the request.
    pub fn level(&mut self, aggs: &'a Value, parent: Option<&Spec>) -> Result<(Vec<Node>, Level)> {
        let Value::Object(entries) = aggs else {
            return Err(Error::Malformed("[aggs] takes an object of named aggregations".into()));
        };
        if self.ancestors.len() >= MAX_DEPTH {
            refuse!("aggregations may be nested {MAX_DEPTH} deep at most");
        }
        let (mut nodes, mut level) = (Vec::new(), Level::default());
        for (name, definition) in entries {
            cancel::check();
            let definition = Definition::read(name, definition)?;
            let mut options = Options::new(definition.kind, definition.body)?;
            match Pipeline::parse(name, definition.meta, &mut options)? {
                Some(_) if definition.aggs.is_some() => return Err(definition.childless()),
                Some(pipeline) => level.pipelines.push(pipeline),
                None => {
                    let node = self.node(&definition, &mut options)?;
                    level.specs.push(node.named.clone());
                    nodes.push(node);
                }
            }
            finish(&options)?;
        }
        pipelines::arrange(&mut level, parent)?;
        Ok((nodes, level))
    }

    fn node(&mut self, definition: &Definition<'a>, options: &mut Options) -> Result<Node> {
        let outer = self.nested.clone();
        self.mapped = true;
        let (mut spec, plan) = self.aggregation(definition, options)?;
        let (mapped, mut children, mut below) = (self.mapped, Vec::new(), Level::default());
        if let Some(aggs) = definition.aggs {
            if !spec.has_many_buckets() && !matches!(spec, Spec::Single(_)) {
                return Err(definition.childless());
            }
            self.ancestors.push(definition.kind);
            (children, below) = self.level(aggs, Some(&spec))?;
            self.ancestors.pop();
        }
        self.nested = outer;
        match &mut spec {
            Spec::Terms(terms) => terms.order.resolve(&below)?,
            Spec::Histogram(histogram) => histogram.order.resolve(&below)?,
            _ => {}
        }
        let (name, meta) = (definition.name.to_owned(), definition.meta.cloned());
        Ok(Node { named: Arc::new(NamedSpec { name, meta, spec, mapped, below }), plan, children })
    }

    fn aggregation(&mut self, definition: &Definition, options: &mut Options) -> Result<Parsed> {
        if let Some(statistic) = Statistic::parse(definition.kind, options)? {
            return metric::stats(statistic, options, self);
        }
        match definition.kind {
            "adjacency_matrix" => bucket::adjacency_matrix(options, self),
            "composite" => bucket::composite(options, self),
            "date_histogram" => bucket::date_histogram(options, self),
            "date_range" | "range" => bucket::range(options, self),
            "filter" => {
                // The body is a query, whose parser refuses what it does not know.
                *options = Options::empty("filter");
                bucket::filter(definition.body, self)
            }
            "filters" => bucket::filters(options, self),
            "global" => bucket::global(self),
            "histogram" => bucket::histogram(options, self),
            "missing" => bucket::missing(options, self),
            "multi_terms" => bucket::multi_terms(options, self),
            "nested" => bucket::nested(options, self),
            "reverse_nested" => bucket::reverse_nested(options, self),
            "terms" => bucket::terms(options, self),
            "cardinality" => metric::cardinality(options, self),
            "percentile_ranks" | "percentiles" => metric::percentiles(options, self),
            "top_hits" => metric::top_hits(options, self),
            "weighted_avg" => metric::weighted_avg(options, self),
            other => Err(Error::Malformed(format!(
                "[{}] is of type [{other}], which is not an aggregation that shoal supports",
                definition.name
            ))),
        }
    }
}

/// One entry of an `aggs` object.
struct Definition<'a> {
    name: &'a str,
    kind: &'a str,
    body: &'a Value,
    aggs: Option<&'a Value>,
    meta: Option<&'a Value>,
}

impl<'a> Definition<'a> {
    fn read(name: &'a str, value: &'a Value) -> Result<Self> {
        let malformed =
            |problem: &str| Error::Malformed(format!("the aggregation [{name}] {problem}"));
        if name.is_empty() || name.contains(['[', ']', '>']) {
            return Err(malformed("needs a name without brackets or '>'"));
        }
        let entries = value.as_object().ok_or_else(|| malformed("must be an object"))?;
        let (mut typed, mut aggs, mut meta) = (None, None, None);
        for (key, value) in entries {
            let repeated = match key.as_str() {
                "aggs" | "aggregations" => aggs.replace(value).is_some(),
                "meta" if !value.is_object() => return Err(malformed("needs an object as [meta]")),
                "meta" => meta.replace(value).is_some(),
                kind => typed.replace((kind, value)).is_some(),
            };
            if repeated {
                return Err(malformed(&format!(
                    "takes one type and one [aggs], but also has [{key}]"
                )));
            }
        }
        let (kind, body) =
            typed.ok_or_else(|| malformed("has no type, such as [terms] or [sum]"))?;
        let aggs = aggs.filter(|aggs| aggs.as_object().is_none_or(|entries| !entries.is_empty()));
        Ok(Self { name, kind, body, aggs, meta })
    }

    fn childless(&self) -> Error {
        let Self { name, kind, .. } = self;
        Error::Argument(format!(
            "[{name}] is of type [{kind}], which has no buckets to hold [aggs]"
        ))
    }
}
