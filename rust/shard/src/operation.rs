//! One write, the conditions that it may carry, and how it ends.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Error, Result};

const MAX_ID_BYTES: usize = 512;
const MAX_VERSION: u64 = i64::MAX as u64;
/// A version further ahead of the clock than this is not a time.
const MAX_CLOCK_SKEW: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Index,
    Create,
    Update,
    Delete,
}

impl Action {
    pub fn from_name(name: &str) -> Option<Self> {
        let all = [Self::Index, Self::Create, Self::Update, Self::Delete];
        all.into_iter().find(|action| action.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Index => "index",
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Condition {
    #[default]
    None,
    /// The document's last write had this sequence number and primary term.
    Unchanged { seq_no: u64, primary_term: u64 },
    /// This version is above the document's, and replaces it.
    External(u64),
    /// This version is at least the document's, and replaces it.
    ExternalGte(u64),
    /// The document's version is no later time than this one, in nanoseconds since the epoch. The
    /// version becomes this time, or goes up by one if that is more.
    ///
    /// Times are compared in whole microseconds, since each plain write adds one to a version. A
    /// version that another writer chose, and that cannot be a time, never stands in the way.
    NotOlder(u64),
}

impl Condition {
    /// Reads the options of a request.
    pub fn new(
        if_seq_no: Option<u64>,
        if_primary_term: Option<u64>,
        version: Option<u64>,
        version_type: Option<&str>,
    ) -> Result<Self> {
        let external = match version_type {
            None | Some("internal") => None,
            Some("external" | "external_gt") => Some(Self::External as fn(u64) -> Self),
            Some("external_gte") => Some(Self::ExternalGte as fn(u64) -> Self),
            Some(other) => {
                let reason =
                    format!("version_type is internal, external or external_gte, not [{other}]");
                return Err(Error::illegal_argument(reason));
            }
        };
        let problem = match (if_seq_no, if_primary_term, version, external) {
            (None, None, None, None) => return Ok(Self::None),
            (Some(seq_no), Some(primary_term @ 1..), None, None) => {
                return Ok(Self::Unchanged { seq_no, primary_term });
            }
            (None, None, Some(version @ ..=MAX_VERSION), Some(with)) => return Ok(with(version)),
            (None, None, Some(_), Some(_)) => "a version is below 2^63",
            (None, None, ..) => {
                "version goes with an external version_type; \
                 to compare and set, use if_seq_no and if_primary_term"
            }
            (.., None, None) => "if_seq_no goes with an if_primary_term of 1 or more",
            _ => "give either a version or if_seq_no, not both",
        };
        Err(Error::validation(problem))
    }

    /// This condition or, if there is none, the one that came in the body of an update.
    pub(crate) fn or(self, other: Self) -> Self {
        if self == Self::None { other } else { self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub action: Action,
    pub id: &'a str,
    pub routing: Option<&'a str>,
    /// The source, or the body of an `_update`. A delete has none.
    pub body: &'a [u8],
    pub condition: Condition,
}

impl Operation<'_> {
    /// Refuses an operation that contradicts itself.
    pub(crate) fn validate(&self) -> Result<()> {
        if !(1..=MAX_ID_BYTES).contains(&self.id.len()) {
            let reason = format!("an id has from 1 to {MAX_ID_BYTES} bytes, not {}", self.id.len());
            return Err(Error::validation(reason));
        }
        match (self.action, self.condition) {
            (_, Condition::None) | (Action::Index | Action::Delete, _) => Ok(()),
            (Action::Update, Condition::Unchanged { .. }) => Ok(()),
            (Action::Update, _) => {
                Err(Error::validation("an update takes if_seq_no, not a version"))
            }
            (Action::Create, _) => {
                Err(Error::validation("a version or if_seq_no needs the op_type index"))
            }
        }
    }

    /// The version that this gives the document, unless it conflicts with the last write to it.
    #[inline]
    pub(crate) fn next_version(&self, last: Option<Stamp>) -> Result<u64> {
        let live = last.filter(|last| last.deleted_at.is_none());
        let version = last.map(|last| last.version);
        let reason = match (self.condition, live, version) {
            (_, Some(live), _) if self.action == Action::Create => {
                format!("the document exists already, at version [{}]", live.version)
            }
            (Condition::Unchanged { seq_no, primary_term }, live, _)
                if live.map(|last| (last.seq_no, last.primary_term))
                    != Some((seq_no, primary_term)) =>
            {
                let found = live.map_or("there is no such document".into(), |last| {
                    format!("the document has [{}] and [{}]", last.seq_no, last.primary_term)
                });
                format!("expected seq_no [{seq_no}] and primary_term [{primary_term}], but {found}")
            }
            (Condition::External(new), _, Some(old)) if new <= old => {
                format!("version [{new}] is not above the current one, [{old}]")
            }
            (Condition::ExternalGte(new), _, Some(old)) if new < old => {
                format!("version [{new}] is below the current one, [{old}]")
            }
            (Condition::NotOlder(new), _, Some(old)) if new / 1000 < old / 1000 && is_time(old) => {
                format!("the record's time, [{new}], is before the document's, [{old}]")
            }
            (Condition::External(new) | Condition::ExternalGte(new), ..) => return Ok(new),
            (.., Some(MAX_VERSION)) => "the document has the highest version there is".into(),
            (Condition::NotOlder(new), ..) => return Ok(new.max(version.map_or(1, |old| old + 1))),
            _ => return Ok(version.map_or(1, |version| version + 1)),
        };
        Err(Error::Conflict { id: self.id.into(), reason })
    }
}

fn is_time(version: u64) -> bool {
    UNIX_EPOCH + Duration::from_nanos(version) < SystemTime::now() + MAX_CLOCK_SKEW
}

/// What identifies one write to a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub version: u64,
    pub seq_no: u64,
    pub primary_term: u64,
    /// The time of a delete, in milliseconds since the epoch.
    pub(crate) deleted_at: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    Created,
    Updated,
    Deleted,
    NotFound,
    Noop,
}

impl Effect {
    /// The `result` of an answer.
    pub fn name(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Updated => "updated",
            Self::Deleted => "deleted",
            Self::NotFound => "not_found",
            Self::Noop => "noop",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub effect: Effect,
    /// A no-op has the stamp of the write before it.
    pub stamp: Stamp,
    /// After an update, the whole source.
    pub source: Option<Vec<u8>>,
}

#[derive(Debug)]
pub enum Written {
    Done(Outcome),
    /// Nothing was written. Merge this update into the mapping, and try again.
    NeedsMapping(Value),
}

/// A document as it was last written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    pub stamp: Stamp,
    pub routing: Option<String>,
    /// The source is empty if the mapping stores none.
    pub source: Vec<u8>,
    /// A JSON object of arrays, or empty.
    pub stored_fields: Vec<u8>,
}
