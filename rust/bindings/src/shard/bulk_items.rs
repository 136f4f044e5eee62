//! The `items` of the answer to `_bulk`, written here so that no Python runs for an item.

use std::collections::HashMap;

use serde_json::Value;
use shoal_shard::{Batch, Effect, Error, Item, ItemResult, Outcome, Refusal, Stamp};

/// `copies` is how many copies a shard of each index should have.
pub fn items_json(batch: &Batch, copies: &HashMap<String, u32>, forced_refresh: bool) -> Vec<u8> {
    let mut json = Json(Vec::with_capacity(200 * batch.len()));
    // Neighbouring items mostly share their index, which is then looked up once.
    let (mut last_index, mut total) = (None, 1);
    json.raw("[");
    for position in 0..batch.len() as u32 {
        let (item, result) = (batch.item(position), batch.result(position));
        let has_id = !item.automatic_id || matches!(result, ItemResult::Done { .. });
        json.raw(if position == 0 { "{\"" } else { ",{\"" }).raw(item.action.name());
        json.text(r#"":{"_index":"#, item.index);
        json.text(r#","_id":"#, has_id.then_some(item.operation.id));
        match result {
            ItemResult::Done { outcome, copies: holding } => {
                if item.index != last_index {
                    last_index = item.index;
                    total = item.index.and_then(|name| copies.get(name)).copied().unwrap_or(1);
                }
                json.outcome(&item, outcome, total, holding.into(), forced_refresh);
            }
            ItemResult::Dropped => {
                json.raw(r#","_version":-3,"result":"noop""#).shards(0, 0).raw(r#","status":200"#);
            }
            ItemResult::Failed(refusal) => json.refusal(&item, refusal),
            ItemResult::Pending => {
                let unsent = Error::Failed("the item was never sent to it".into());
                json.refusal(&item, &(&unsent).into());
            }
        }
        json.raw("}}");
    }
    json.raw("]");
    json.0
}

/// Writes JSON piece by piece, which is several times quicker than building a tree of it.
struct Json(Vec<u8>);

impl Json {
    fn raw(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// `before` ends with the text's key.
    fn text<'a>(&mut self, before: &str, text: impl Into<Option<&'a str>>) -> &mut Self {
        serde_json::to_writer(&mut self.raw(before).0, &text.into())
            .expect("memory takes any write");
        self
    }

    /// `before` ends with the number's key.
    fn number(&mut self, before: &str, number: impl Into<u64>) -> &mut Self {
        serde_json::to_writer(&mut self.raw(before).0, &number.into())
            .expect("memory takes any write");
        self
    }

    fn shards(&mut self, total: u32, successful: u32) -> &mut Self {
        self.number(r#","_shards":{"total":"#, total).number(r#","successful":"#, successful);
        self.raw(r#","failed":0}"#)
    }

    fn seq_no_and_term(&mut self, before: &str, stamp: Stamp) -> &mut Self {
        self.raw(before).number(r#""_seq_no":"#, stamp.seq_no);
        self.number(r#","_primary_term":"#, stamp.primary_term)
    }

    /// The shard should have `total` copies, and `holding` of them hold the write.
    fn outcome(
        &mut self,
        item: &Item,
        outcome: &Outcome,
        total: u32,
        holding: u32,
        forced_refresh: bool,
    ) {
        let Outcome { effect, stamp, ref source } = *outcome;
        self.number(r#","_version":"#, stamp.version).text(r#","result":"#, effect.name());
        if forced_refresh && effect != Effect::Noop {
            self.raw(r#","forced_refresh":true"#);
        }
        // Unlike an update on its own, a no-op in a bulk counts its shard's copies.
        self.shards(total.max(holding), holding).seq_no_and_term(",", stamp);
        if let Some(source) = source {
            self.seq_no_and_term(r#","get":{"#, stamp);
            if let Some(routing) = item.operation.routing {
                self.text(r#","_routing":"#, routing);
            }
            self.raw(r#","found":true,"_source":"#).0.extend_from_slice(source);
            self.raw("}");
        }
        self.raw(match effect {
            Effect::Created => r#","status":201"#,
            Effect::NotFound => r#","status":404"#,
            Effect::Updated | Effect::Deleted | Effect::Noop => r#","status":200"#,
        });
    }

    fn refusal(&mut self, item: &Item, refusal: &Refusal) {
        let mut details = refusal.details.clone();
        if let (Some(index), 404 | 409) = (item.index, refusal.status) {
            details.entry("index").or_insert_with(|| Value::from(index));
        }
        self.number(r#","status":"#, refusal.status);
        self.text(r#","error":{"type":"#, &*refusal.kind).text(r#","reason":"#, &*refusal.reason);
        for (key, value) in &details {
            self.text(",", key.as_str()).raw(":").raw(&value.to_string());
        }
        self.raw("}");
    }
}
