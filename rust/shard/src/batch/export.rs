//! Sending some of a batch's items to another node, and their results back.
//!
//! ```text
//! items   = postcard([SentItem]) body*
//! results = postcard([SentResult])
//! ```

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use shoal_mapping::SourceFilter;

use super::{Batch, Destination, Entry, Extras, Refusal, State};
use crate::{Action, Condition, Error, Outcome, Result};

#[derive(Serialize, Deserialize)]
struct SentItem<'a> {
    action: Action,
    automatic_id: bool,
    id: &'a str,
    routing: &'a str,
    condition: Condition,
    /// The whole source comes back, and is filtered at home.
    wants_source: bool,
    body_length: usize,
}

#[derive(Serialize, Deserialize)]
enum SentResult {
    Pending,
    Dropped,
    Done(Outcome),
    /// The details are JSON, since postcard cannot hold a value of unknown type.
    Failed {
        status: u16,
        kind: String,
        reason: String,
        details: String,
    },
}

fn unreadable(problem: impl std::fmt::Display) -> Error {
    Error::illegal_argument(format!("an exported batch cannot be read: {problem}"))
}

impl Batch {
    /// The items at these positions, for [`from_export`](Self::from_export).
    pub fn export(&self, positions: &[u32]) -> Vec<u8> {
        let sent = |&position: &u32| {
            let item = self.item(position);
            SentItem {
                action: item.operation.action,
                automatic_id: item.automatic_id,
                id: item.operation.id,
                routing: item.operation.routing.unwrap_or_default(),
                condition: item.operation.condition,
                wants_source: self.source_filter_of(position).is_some(),
                body_length: item.operation.body.len(),
            }
        };
        let sent: Vec<_> = positions.iter().map(sent).collect();
        let mut bytes = postcard::to_allocvec(&sent).expect("plain data goes to memory");
        bytes.reserve(sent.iter().map(|item| item.body_length).sum());
        positions.iter().for_each(|&at| bytes.extend_from_slice(self.operation(at).body));
        bytes
    }

    /// The exported items in their order, without results, and all for one target.
    pub fn from_export(data: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self> {
        let (sent, bodies) =
            postcard::take_from_bytes::<Vec<SentItem>>(data.as_ref()).map_err(unreadable)?;
        let (mut batch, length) = (Self::empty(), data.as_ref().len());
        batch.destinations.insert(Destination::default());
        let mut start = length - bodies.len();
        for (line, item) in (1..).zip(sent) {
            let end = start.checked_add(item.body_length).filter(|&end| end <= length);
            let end = end.ok_or_else(|| unreadable("it is cut short"))?;
            let source_filter = item.wants_source.then(SourceFilter::default);
            let has_extras = item.wants_source || item.condition != Condition::None;
            let extras = Extras { condition: item.condition, source_filter, ..Extras::default() };
            let entry = Entry {
                action: item.action,
                automatic_id: item.automatic_id,
                line,
                destination: 0,
                index: None,
                id: batch.add_name(|names| names.push_str(item.id)),
                routing: batch.add_name(|names| names.push_str(item.routing)),
                body: std::mem::replace(&mut start, end)..end,
                extras: has_extras.then(|| Box::new(extras)),
            };
            batch.push(entry, Ok(()));
        }
        Ok(Self { data: Box::new(data), ..batch })
    }

    /// Every item's result, for [`import_results`](Self::import_results).
    pub fn export_results(&self) -> Vec<u8> {
        let sent = |state: &State| match state {
            State::Pending => SentResult::Pending,
            State::Dropped => SentResult::Dropped,
            State::Done(outcome, _) => SentResult::Done(outcome.clone()),
            State::Failed(refusal) => SentResult::Failed {
                status: refusal.status,
                kind: refusal.kind.clone(),
                reason: refusal.reason.clone(),
                details: serde_json::Value::from(refusal.details.clone()).to_string(),
            },
        };
        let results: Vec<_> = self.states.iter().map(sent).collect();
        postcard::to_allocvec(&results).expect("plain data goes to memory")
    }

    /// Gives the items that were exported from these positions the results that they had there.
    pub fn import_results(&mut self, positions: &[u32], results: &[u8]) -> Result<()> {
        let results: Vec<SentResult> = postcard::from_bytes(results).map_err(unreadable)?;
        if results.len() != positions.len() {
            let (found, expected) = (results.len(), positions.len());
            return Err(unreadable(format!("it has {found} results for {expected} items")));
        }
        for (&position, result) in positions.iter().zip(results) {
            self.states[position as usize] = match result {
                SentResult::Pending => State::Pending,
                SentResult::Dropped => State::Dropped,
                SentResult::Done(outcome) => self.state_after(position, Ok(outcome)),
                SentResult::Failed { status, kind, reason, details } => {
                    let details = serde_json::from_str(&details).map_err(unreadable)?;
                    State::Failed(Arc::new(Refusal { status, kind, reason, details }))
                }
            };
        }
        Ok(())
    }

    /// Records how many copies hold the items that were written.
    pub fn set_copies(&mut self, positions: &[u32], count: u16) {
        for &position in positions {
            if let State::Done(_, copies) = &mut self.states[position as usize] {
                *copies = count;
            }
        }
    }

    /// Readies items for another try, when the last one may have been applied. One with an
    /// automatic id will then replace its own document, and still count as having created it.
    pub fn mark_in_doubt(&mut self, positions: &[u32]) {
        for &position in positions {
            self.states[position as usize] = State::Pending;
            let entry = &mut self.entries[position as usize];
            if entry.automatic_id {
                entry.extras.get_or_insert_default().replaces_itself = true;
            }
        }
    }
}
