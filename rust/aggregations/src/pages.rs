//! Cutting one page of each `composite` out of results that were collected for several.

use shoal_base::cancel;
use shoal_query::Query;
use shoal_search::sort::SortInputs;

use crate::collector::Node;
use crate::key::{Key, Kind};
use crate::part::{Bucket, Buckets, Part};
use crate::spec::Spec;
use crate::{Aggregations, Partial};

/// The `after` of each `composite` that has one, in the order of the request.
#[derive(Default)]
pub struct PageStarts(Vec<Vec<Key>>);

/// What aggregations were resolved to, beyond what their text and one mapping decide.
#[derive(PartialEq)]
pub struct AggregationInputs {
    pub filters: Vec<Query>,
    sorts: Vec<SortInputs>,
    /// The kinds of the keys of each `composite`, which its `after` can change.
    kinds: Vec<Kind>,
}

/// Why results do not hold a page.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miss {
    /// The page starts within the results, and goes on past their end.
    RunsOut,
    /// The page starts before the results or after them.
    Elsewhere,
}

impl Aggregations {
    /// Whether any `composite` asks for a page after its first.
    pub fn continues(&self) -> bool {
        !continued(&self.nodes).is_empty()
    }

    pub fn page_starts(&self) -> PageStarts {
        let pages = continued(&self.nodes).into_iter().filter_map(|node| node.plan.continuation());
        PageStarts(pages.map(|page| page.after.to_vec()).collect())
    }

    pub fn inputs(&self) -> AggregationInputs {
        let pages = continued(&self.nodes).into_iter().filter_map(|node| node.plan.continuation());
        AggregationInputs {
            filters: self.filters.clone(),
            sorts: self.sorts.iter().map(|sort| sort.inputs()).collect(),
            kinds: pages.flat_map(|page| page.kinds).collect(),
        }
    }

    /// The results of this request, taken from those of one that differs only in its `starts` and
    /// was collected for `pages` pages.
    pub fn cut(&self, ahead: &Partial, starts: &PageStarts, pages: usize) -> Result<Partial, Miss> {
        let parts = cut_level(&self.nodes, &ahead.parts, &mut starts.0.iter(), pages)?;
        // Slices have no `composite` to cut.
        Ok(Partial { parts, later_slices: ahead.later_slices.clone(), ..self.empty() })
    }
}

impl Partial {
    /// The approximate bytes of the results.
    pub fn size(&self) -> usize {
        let parts = self.parts.iter().chain(self.later_slices.iter().flatten());
        parts.map(|part| size_of::<Part>() + part.held()).sum()
    }
}

/// The nodes that have an `after`. Only aggregations with one bucket are around them.
fn continued(nodes: &[Node]) -> Vec<&Node> {
    let within = |node| match Node::is_continued(node) {
        true => vec![node],
        false => continued(&node.children),
    };
    nodes.iter().flat_map(within).collect()
}

impl Node {
    fn is_continued(&self) -> bool {
        self.plan.continuation().is_some()
    }
}

fn cut_level(
    nodes: &[Node],
    parts: &[Part],
    starts: &mut std::slice::Iter<Vec<Key>>,
    pages: usize,
) -> Result<Vec<Part>, Miss> {
    let cut = |(node, part): (&Node, &Part)| {
        cancel::check();
        let Part::Buckets(buckets) = part else { return Ok(part.clone()) };
        let list = match (&node.named.spec, node.plan.continuation(), &buckets.list[..]) {
            (Spec::Composite(spec), Some(page), list) => {
                let start = starts.next().ok_or(Miss::Elsewhere)?;
                let order = |bucket: &Bucket| spec.order(bucket.key.members(), page.after);
                let is_all = list.len() < spec.size.saturating_mul(pages);
                let rest = &list[list.partition_point(|bucket| order(bucket).is_le())..];
                if spec.order(page.after, start).is_lt()
                    || !is_all && list.last().is_some_and(|last| order(last).is_lt())
                {
                    return Err(Miss::Elsewhere);
                }
                rest.get(..spec.size).or(is_all.then_some(rest)).ok_or(Miss::RunsOut)?.to_vec()
            }
            (Spec::Single(_), _, [Bucket { key, count, parts }]) => {
                let parts = cut_level(&node.children, parts, starts, pages)?;
                vec![Bucket { key: key.clone(), count: *count, parts }]
            }
            (.., list) => list.to_vec(),
        };
        Ok(Part::Buckets(Buckets { list, absent: buckets.absent.clone(), ..*buckets }))
    };
    nodes.iter().zip(parts).map(cut).collect()
}
