//! `nested` and `reverse_nested`: from rows to those nested in them, and back.
//!
//! A row's nested rows come just before it, so both are short walks along a set of rows.

use shoal_base::{Options, cancel};
use shoal_index::{BitSet, DocId, END, SegmentReader};
use shoal_mapping::NESTED_PATH;

use super::single::{Rows, Selector, SingleCollector};
use crate::Result;
use crate::block::{Block, grow};
use crate::collector::{BoxedCollector, Node, Plan, Shard};
use crate::error::refuse;
use crate::scope::{Parsed, Scope};
use crate::spec::Single;

pub(crate) fn nested(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    let path = options.required_text("path")?.into_owned();
    check(&path, scope)?;
    let outer = scope.nested.replace(path.clone());
    if let Some(outer) = outer.as_ref().filter(|outer| !is_inside(&path, outer)) {
        refuse!(
            "the nested path [{path}] does not lie inside [{outer}]: go back with [reverse_nested] first"
        );
    }
    Single::parsed("nested", Down { outer, path })
}

pub(crate) fn reverse_nested(options: &mut Options, scope: &mut Scope) -> Result<Parsed> {
    if !scope.ancestors.contains(&"nested") {
        refuse!("[reverse_nested] must be inside a [nested] aggregation");
    }
    let path = options.text("path")?.map(String::from);
    if let Some(path) = &path {
        check(path, scope)?;
        if scope.nested.as_ref().is_none_or(|inner| inner != path && !is_inside(inner, path)) {
            refuse!(
                "[reverse_nested] cannot go back to [{path}], which is not around the current rows"
            );
        }
    }
    scope.nested.clone_from(&path);
    Single::parsed("reverse_nested", Up(path))
}

fn check(path: &str, scope: &Scope) -> Result<()> {
    let mapping = scope.context.mapping;
    if !mapping.is_nested(path) && (mapping.is_object(path) || mapping.field(path).is_some()) {
        refuse!("[{path}] is not a field of type [nested]");
    }
    Ok(())
}

fn is_inside(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.starts_with('.'))
}

/// The rows of a nested path, or else the documents, be they deleted or not.
fn rows_of(segment: &SegmentReader, path: Option<&str>) -> Result<BitSet> {
    let max_doc = segment.max_doc();
    let Some(path) = path else {
        let mut documents = BitSet::full(max_doc);
        if let Some(nested) =
            segment.segment().nested_rows().map(|rows| rows.present()).transpose()?.flatten()
        {
            documents
                .words_mut()
                .iter_mut()
                .enumerate()
                .for_each(|(at, word)| *word &= !nested.word(at));
        }
        return Ok(documents);
    };
    let mut rows = BitSet::empty(max_doc);
    if let Some(field) = segment.segment().field(NESTED_PATH)
        && let Some(info) = field.term_info(path.as_bytes())?
    {
        field.postings(info)?.union_into(&mut rows);
    }
    Ok(rows)
}

struct Down {
    outer: Option<String>,
    path: String,
}

impl Plan for Down {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let (stops, rows) = (BitSet::empty(0), BitSet::empty(0));
        SingleCollector::boxed(Children { plan: self, stops, rows }, node, shard)
    }
}

struct Children<'a> {
    plan: &'a Down,
    /// The rows at the parents' level, one of which ends the rows of the one before.
    stops: BitSet,
    rows: BitSet,
}

impl<'a> Selector<'a> for Children<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.stops = rows_of(segment, self.plan.outer.as_deref())?;
        self.rows = rows_of(segment, Some(&self.plan.path))?;
        Ok(())
    }

    fn select(&mut self, block: &Block, out: &mut Rows) -> Result<()> {
        let mut owners = block.owners;
        for same in block.docs.chunk_by(|a, b| a == b) {
            let (parent, (here, rest)) = (same[0], owners.split_at(same.len()));
            let start =
                (0..parent).rev().find(|&row| self.stops.contains(row)).map_or(0, |stop| stop + 1);
            for child in (start..parent).filter(|&row| self.rows.contains(row)) {
                here.iter().for_each(|&owner| out.push(child, owner));
            }
            cancel::check();
            owners = rest;
        }
        Ok(())
    }
}

struct Up(Option<String>);

impl Plan for Up {
    fn collector<'a>(&'a self, node: &'a Node, shard: Shard<'a>) -> Result<BoxedCollector<'a>> {
        let parents = Parents { path: self.0.as_deref(), rows: BitSet::empty(0), last: Vec::new() };
        SingleCollector::boxed(parents, node, shard)
    }
}

struct Parents<'a> {
    path: Option<&'a str>,
    rows: BitSet,
    /// The parent that each owner was last given.
    last: Vec<DocId>,
}

impl<'a> Selector<'a> for Parents<'a> {
    fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        self.rows = rows_of(segment, self.path)?;
        self.last.fill(END);
        Ok(())
    }

    fn select(&mut self, block: &Block, out: &mut Rows) -> Result<()> {
        grow(&mut self.last, block.owner_count, &END);
        for (&doc, &owner) in block.docs.iter().zip(block.owners) {
            let Some(parent) = self.rows.next(doc) else { continue };
            if std::mem::replace(&mut self.last[owner as usize], parent) != parent {
                out.push(parent, owner);
            }
        }
        Ok(())
    }
}
