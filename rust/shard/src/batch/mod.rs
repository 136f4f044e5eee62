//! Operations in bulk and, once they are written, their results.
//!
//! Bodies stay in the bytes that they came in, and ids share one string, so that an item costs
//! no allocation of its own.

mod bulk;
mod export;
mod lines;
mod metadata;
mod records;
mod results;
mod write;

use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
pub use lines::find_member;
pub use results::{ItemResult, ResultCounts};
use serde_json::{Map, Value};
use shoal_base::ApiError;
use shoal_base::memory::Reservation;
use shoal_mapping::SourceFilter;
pub use write::Stopped;

use crate::{Action, Condition, Error, Operation, Outcome};

type Data = Box<dyn AsRef<[u8]> + Send + Sync>;
type Hasher = foldhash::fast::RandomState;

/// Methods that take positions panic on one that is not below [`len`](Self::len).
pub struct Batch {
    data: Data,
    /// Ids and routings.
    names: String,
    entries: Vec<Entry>,
    states: Vec<State>,
    destinations: IndexSet<Destination, Hasher>,
    /// The names that results give.
    indices: IndexSet<String, Hasher>,
    source_filter: Option<SourceFilter>,
    /// The reservation for the sources that updates return.
    memory: Reservation,
}

struct Entry {
    action: Action,
    automatic_id: bool,
    line: u32,
    destination: u32,
    index: Option<u32>,
    id: Range<usize>,
    /// The range is empty if the item has no routing.
    routing: Range<usize>,
    body: Range<usize>,
    extras: Option<Box<Extras>>,
}

/// The options that few items have, kept apart so that an [`Entry`] stays small.
#[derive(Default)]
struct Extras {
    condition: Condition,
    source_filter: Option<SourceFilter>,
    replaced_body: Option<Vec<u8>>,
    /// See [`Batch::mark_in_doubt`].
    replaces_itself: bool,
}

enum State {
    Pending,
    Dropped,
    /// The number is how many copies hold the write. The source is kept only if it was asked for.
    Done(Outcome, u16),
    Failed(Arc<Refusal>),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Destination {
    index: Option<String>,
    require_alias: Option<bool>,
    pipeline: Option<String>,
}

/// Why an item failed.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    /// Elasticsearch's name for the error, as [`Error::kind`] gives it.
    pub kind: String,
    pub reason: String,
    /// Further facts from the caller of [`Batch::fail`], which the shard does not read.
    pub details: Map<String, Value>,
}

impl From<&Error> for Refusal {
    fn from(error: &Error) -> Self {
        let (kind, reason) = (error.kind().into(), error.to_string());
        Self { status: error.status(), kind, reason, details: Map::new() }
    }
}

impl State {
    fn failed(error: &Error) -> Self {
        Self::Failed(Arc::new(error.into()))
    }
}

/// Items that go to one name in the same way.
pub struct Target<'a> {
    pub index: Option<&'a str>,
    pub require_alias: Option<bool>,
    pub pipeline: Option<&'a str>,
    pub routed: bool,
    /// A plain delete makes no index.
    pub may_create: bool,
    pub positions: Vec<u32>,
}

pub struct Item<'a> {
    pub operation: Operation<'a>,
    /// The action as it was asked for. After [`Batch::mark_in_doubt`] the operation may have another.
    pub action: Action,
    pub index: Option<&'a str>,
    pub automatic_id: bool,
    /// Where it starts in the input, from 1.
    pub line: u32,
}

impl Batch {
    fn empty() -> Self {
        let (names, entries, states, destinations, indices) = Default::default();
        Self {
            data: Box::new([]),
            names,
            entries,
            states,
            destinations,
            indices,
            source_filter: None,
            memory: Reservation::default(),
        }
    }

    fn push(&mut self, entry: Entry, checked: crate::Result<()>) {
        self.entries.push(entry);
        self.states.push(checked.map_or_else(|error| State::failed(&error), |()| State::Pending));
    }

    /// Adds to `names` whatever `append` does.
    fn add_name(&mut self, append: impl FnOnce(&mut String)) -> Range<usize> {
        let start = self.names.len();
        append(&mut self.names);
        start..self.names.len()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline]
    fn operation(&self, position: u32) -> Operation<'_> {
        let entry = &self.entries[position as usize];
        let extras = entry.extras.as_deref();
        let replaced = extras.and_then(|extras| extras.replaced_body.as_deref());
        let replaces_itself = extras.is_some_and(|extras| extras.replaces_itself);
        Operation {
            action: if replaces_itself { Action::Index } else { entry.action },
            id: &self.names[entry.id.clone()],
            routing: Some(&self.names[entry.routing.clone()]).filter(|routing| !routing.is_empty()),
            body: replaced.unwrap_or_else(|| &(*self.data).as_ref()[entry.body.clone()]),
            condition: extras.map_or(Condition::None, |extras| match extras.condition {
                // No other record has this id, unless a pipeline gives it one.
                Condition::NotOlder(_) if entry.automatic_id => Condition::None,
                condition => condition,
            }),
        }
    }

    #[inline]
    pub fn item(&self, position: u32) -> Item<'_> {
        let entry = &self.entries[position as usize];
        let given = || self.destinations[entry.destination as usize].index.as_deref();
        Item {
            operation: self.operation(position),
            action: entry.action,
            index: entry.index.map(|index| &*self.indices[index as usize]).or_else(given),
            automatic_id: entry.automatic_id,
            line: entry.line,
        }
    }

    /// The items that have no result yet.
    pub fn targets(&self) -> Vec<Target<'_>> {
        let mut groups = IndexMap::<_, Vec<u32>, Hasher>::default();
        for (position, (entry, state)) in (0..).zip(self.entries.iter().zip(&self.states)) {
            if let State::Pending = state {
                let condition = entry.extras.as_ref().map(|extras| extras.condition);
                let versioned = matches!(
                    condition,
                    Some(
                        Condition::External(_) | Condition::ExternalGte(_) | Condition::NotOlder(_)
                    )
                );
                let may_create = entry.action != Action::Delete || versioned;
                let key = (entry.destination, !entry.routing.is_empty(), may_create);
                groups.entry(key).or_default().push(position);
            }
        }
        // An index that some items make must be there for the deletes among them.
        groups.sort_by_key(|&(.., may_create), _| !may_create);
        let target = |((destination, routed, may_create), positions): ((u32, _, _), _)| {
            let Destination { index, require_alias, pipeline } =
                &self.destinations[destination as usize];
            let (index, pipeline) = (index.as_deref(), pipeline.as_deref());
            Target { index, require_alias: *require_alias, pipeline, routed, may_create, positions }
        };
        groups.into_iter().map(target).collect()
    }

    /// Sets the index that results name.
    pub fn set_index(&mut self, positions: &[u32], name: &str) {
        let index = Some(self.indices.insert_full(name.to_owned()).0 as u32);
        positions.iter().for_each(|&position| self.entries[position as usize].index = index);
    }

    /// Gives a routing to those of the items that have none.
    pub fn set_routing(&mut self, positions: &[u32], routing: &str) {
        let routing = self.add_name(|names| names.push_str(routing));
        for &position in positions {
            let entry = &mut self.entries[position as usize];
            if entry.routing.is_empty() {
                entry.routing = routing.clone();
            }
        }
    }

    /// Sets what is returned of the source after the updates that do not say.
    pub fn set_source_filter(&mut self, filter: SourceFilter) {
        self.source_filter = Some(filter);
    }

    /// Each item's routing or else its id, end to end, and one offset more than there are items.
    pub fn routing_keys(&self) -> (Vec<u8>, Vec<u32>) {
        let (mut keys, mut offsets) = (Vec::with_capacity(self.names.len()), vec![0]);
        for entry in &self.entries {
            let key = if entry.routing.is_empty() { &entry.id } else { &entry.routing };
            keys.extend_from_slice(self.names[key.clone()].as_bytes());
            offsets.push(keys.len() as u32);
        }
        (keys, offsets)
    }

    /// Changes an item, as a pipeline does.
    pub fn replace(&mut self, position: u32, id: &str, routing: Option<&str>, body: Vec<u8>) {
        let same_id = self.operation(position).id == id;
        let id = self.add_name(|names| names.push_str(id));
        let routing = self.add_name(|names| names.push_str(routing.unwrap_or_default()));
        let entry = &mut self.entries[position as usize];
        (entry.id, entry.routing) = (id, routing);
        entry.automatic_id &= same_id;
        entry.extras.get_or_insert_default().replaced_body = Some(body);
    }

    /// Settles an item as a no-op without writing it.
    pub fn drop_item(&mut self, position: u32) {
        self.states[position as usize] = State::Dropped;
    }

    /// Refuses items, whatever results they had.
    pub fn fail(&mut self, positions: &[u32], refusal: Refusal) {
        let refusal = Arc::new(refusal);
        for &position in positions {
            self.states[position as usize] = State::Failed(refusal.clone());
        }
    }
}

/// Each line of `data` without the white space around it, and its number from 1.
fn lines(data: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut start = if data.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
    let unended = data.last().is_some_and(|&last| last != b'\n').then_some(data.len());
    (1..).zip(memchr::memchr_iter(b'\n', data).chain(unended)).map(move |(number, end)| {
        let line = data[std::mem::replace(&mut start, end + 1)..end].trim_ascii_start();
        let first = end - line.len();
        (number, first..first + line.trim_ascii_end().len())
    })
}
