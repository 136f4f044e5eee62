//! What a shard should hold: a list of writes, read from the end.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use shoal_shard::{Action, Condition};

pub const IDS: u32 = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub id: String,
    pub term: u64,
    pub version: u64,
    /// `None` for a delete.
    pub source: Option<Value>,
}

#[derive(Debug)]
pub struct Request {
    pub action: Action,
    pub id: String,
    pub condition: Condition,
    pub body: Value,
}

impl Request {
    pub fn bulk_lines(&self) -> String {
        let mut options = match self.condition {
            Condition::None => json!({}),
            Condition::Unchanged { seq_no, primary_term } => {
                json!({"if_seq_no": seq_no, "if_primary_term": primary_term})
            }
            Condition::External(version) => json!({"version": version, "version_type": "external"}),
            Condition::ExternalGte(version) => {
                json!({"version": version, "version_type": "external_gte"})
            }
            Condition::NotOlder(_) => unreachable!("a bulk has no way to write this condition"),
        };
        options["_id"] = self.id.clone().into();
        let action = json!({self.action.name(): options});
        if self.body.is_null() {
            format!("{action}\n")
        } else {
            format!("{action}\n{}\n", self.body)
        }
    }
}

/// A result with its version and sequence number, or the status of a refusal.
pub type Answer = Result<(String, u64, u64), u16>;

#[derive(Clone, Default)]
pub struct Model {
    /// By sequence number.
    pub log: Vec<Write>,
    pub term: u64,
    pub forgets_deletes: bool,
}

impl Model {
    fn last(&self, id: &str) -> Option<(u64, &Write)> {
        let seq_no = self.log.iter().rposition(|write| write.id == id)?;
        Some((seq_no as u64, &self.log[seq_no]))
    }

    /// The documents among the first `count` writes, by sequence number.
    pub fn documents(&self, count: usize) -> BTreeMap<u64, Write> {
        let by_id: BTreeMap<_, _> =
            (0..).zip(&self.log[..count]).map(|(at, write)| (&write.id, (at, write))).collect();
        let live = by_id.into_values().filter(|(_, write)| write.source.is_some());
        live.map(|(seq_no, write)| (seq_no, write.clone())).collect()
    }

    pub fn terms(&self) -> Vec<(u64, u64)> {
        let mut terms: Vec<_> = self.log.iter().map(|write| write.term).zip(0..).collect();
        terms.dedup_by_key(|(term, _)| *term);
        terms
    }

    pub fn random_request(&self, rng: &mut Rng) -> Request {
        let id = format!("doc-{}", rng.u32(..IDS));
        let (seq_no, term, version) =
            self.last(&id).map_or((0, 1, 0), |(seq_no, write)| (seq_no, write.term, write.version));
        let unchanged = Condition::Unchanged { seq_no: seq_no + rng.u64(..2), primary_term: term };
        let version = version + rng.u64(..3);
        let conditions = [unchanged, Condition::External(version), Condition::ExternalGte(version)];
        let condition = conditions.get(rng.usize(..9)).copied().unwrap_or_default();
        let words = if rng.u8(..20) == 0 { 4000 } else { 60 };
        let text = format!("w{} ", rng.u32(..50)).repeat(rng.usize(..words));
        let parts = vec![json!({"n": rng.u8(..)}); rng.usize(..3)];
        let source = json!({"text": text, "n": rng.u8(..2), "parts": parts});
        let change = json!({"n": rng.u8(..2)});
        let (action, condition, body) = match rng.u8(..12) {
            0 => (Action::Create, Condition::None, source),
            1 => (Action::Update, Condition::None, json!({"doc": change})),
            2 => (Action::Update, Condition::None, json!({"doc": change, "upsert": source})),
            3 => (Action::Index, Condition::None, json!({"n": "not a number"})),
            4 | 5 => (Action::Delete, condition, Value::Null),
            _ => (Action::Index, condition, source),
        };
        Request { action, id, condition, body }
    }

    pub fn apply(&mut self, request: &Request) -> Answer {
        let last = self.last(&request.id);
        let live = last.filter(|(_, write)| write.source.is_some());
        let known = if self.forgets_deletes { live } else { last }.map(|(_, write)| write.version);
        let source = match (request.action, live) {
            _ if request.body["n"].is_string() => return Err(400),
            (Action::Create, Some(_)) => return Err(409),
            (Action::Delete, _) => None,
            (Action::Update, None) => Some(request.body.get("upsert").ok_or(404u16)?.clone()),
            (Action::Update, Some((seq_no, write))) => {
                let mut source = write.source.clone().unwrap();
                source["n"] = request.body["doc"]["n"].clone();
                if write.source.as_ref() == Some(&source) {
                    return Ok(("noop".into(), write.version, seq_no));
                }
                Some(source)
            }
            _ => Some(request.body.clone()),
        };
        let version = match request.condition {
            Condition::Unchanged { seq_no, primary_term }
                if live.map(|(at, write)| (at, write.term)) != Some((seq_no, primary_term)) =>
            {
                return Err(409);
            }
            Condition::External(new) if known >= Some(new) => return Err(409),
            Condition::ExternalGte(new) if known > Some(new) => return Err(409),
            Condition::External(new) | Condition::ExternalGte(new) => new,
            _ => known.map_or(1, |version| version + 1),
        };
        let result = match (&source, live) {
            (Some(_), Some(_)) => "updated",
            (Some(_), None) => "created",
            (None, Some(_)) => "deleted",
            (None, None) => "not_found",
        };
        self.log.push(Write { id: request.id.clone(), term: self.term, version, source });
        Ok((result.into(), version, self.log.len() as u64 - 1))
    }
}
