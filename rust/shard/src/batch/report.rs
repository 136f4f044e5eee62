//! The results of a batch.

use std::collections::HashMap;

use serde::Serialize;

use super::{Batch, Item, Refusal, State};
use crate::{Effect, Error, Outcome, Stamp};

/// Writes JSON piece by piece, which is several times quicker than building a tree of it.
struct Json(Vec<u8>);

impl Json {
    fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// `before` ends with the value's key.
    fn value(&mut self, before: &str, value: impl Serialize) -> &mut Self {
        serde_json::to_writer(&mut self.raw(before).0, &value).expect("plain data goes to memory");
        self
    }

    fn shards(&mut self, total: u32, successful: u32) -> &mut Self {
        self.value(r#","_shards":{"total":"#, total).value(r#","successful":"#, successful);
        self.raw(r#","failed":0}"#)
    }

    fn place(&mut self, before: &str, stamp: Stamp) -> &mut Self {
        self.raw(before).value(r#""_seq_no":"#, stamp.seq_no);
        self.value(r#","_primary_term":"#, stamp.primary_term)
    }

    /// `copies` is how many there should be, and how many hold the write.
    fn outcome(
        &mut self,
        item: &Item,
        outcome: &Outcome,
        copies: (u32, u32),
        forced_refresh: bool,
    ) {
        let Outcome { effect, stamp, ref source } = *outcome;
        self.value(r#","_version":"#, stamp.version).value(r#","result":"#, effect.name());
        if forced_refresh && effect != Effect::Noop {
            self.raw(r#","forced_refresh":true"#);
        }
        // Unlike an update on its own, a no-op in a bulk counts its shard's copies.
        self.shards(copies.0.max(copies.1), copies.1).place(",", stamp);
        if let Some(source) = source {
            self.place(r#","get":{"#, stamp);
            if let Some(routing) = item.operation.routing {
                self.value(r#","_routing":"#, routing);
            }
            self.raw(r#","found":true,"_source":"#).0.extend_from_slice(source);
            self.raw("}");
        }
        self.raw(match effect {
            Effect::Created => r#","status":201"#,
            Effect::NotFound => r#","status":404"#,
            _ => r#","status":200"#,
        });
    }

    fn refusal(&mut self, item: &Item, refusal: &Refusal) {
        let mut error = refusal.error.clone();
        if let (Some(error), Some(index), 404 | 409) =
            (error.as_object_mut(), item.index, refusal.status)
        {
            error.entry("index").or_insert_with(|| index.into());
        }
        self.value(r#","status":"#, refusal.status).value(r#","error":"#, error);
    }
}

impl Batch {
    pub fn succeeded(&self) -> usize {
        self.states.iter().filter(|it| matches!(it, State::Done(..) | State::Dropped)).count()
    }

    /// The items that have failed, in order.
    pub fn failures(&self) -> impl Iterator<Item = (u32, &Refusal)> {
        (0..).zip(&self.states).filter_map(|(position, state)| match state {
            State::Failed(refusal) => Some((position, &**refusal)),
            _ => None,
        })
    }

    /// The `items` of the answer to `_bulk`. `copies` is how many a shard of each index should have.
    pub fn items_json(&self, copies: &HashMap<String, u32>, forced_refresh: bool) -> Vec<u8> {
        let copies: Vec<_> = self.indices.iter().map(|name| copies.get(name).copied()).collect();
        let mut json = Json(Vec::with_capacity(200 * self.len()));
        json.raw("[");
        for (position, (entry, state)) in (0..).zip(self.entries.iter().zip(&self.states)) {
            let item = self.item(position);
            let has_id = !item.automatic_id || matches!(state, State::Done(..));
            json.raw(if position == 0 { "{\"" } else { ",{\"" }).raw(entry.action.name());
            json.value(r#"":{"_index":"#, item.index);
            json.value(r#","_id":"#, has_id.then_some(item.operation.id));
            match state {
                State::Done(outcome, holding) => {
                    let copies = entry.index.and_then(|index| copies[index as usize]);
                    let copies = (copies.unwrap_or(1), u32::from(*holding));
                    json.outcome(&item, outcome, copies, forced_refresh);
                }
                State::Dropped => {
                    json.raw(r#","_version":-3,"result":"noop""#)
                        .shards(0, 0)
                        .raw(r#","status":200"#);
                }
                State::Failed(refusal) => json.refusal(&item, refusal),
                State::Pending => {
                    let unsent = Error::Failed("the item was never sent to it".into());
                    json.refusal(&item, &(&unsent).into());
                }
            }
            json.raw("}}");
        }
        json.raw("]");
        json.0
    }
}
