//! Lines that are the records of a log, such as a Kafka topic.

use super::Batch;
use crate::{Action, Condition, Error, Result};

impl Batch {
    /// Makes the items of [`from_lines`](Self::from_lines) records. `times` has the time of each
    /// line, as [`Condition::NotOlder`] takes it, and `keys` the id of each, or is empty. The lines
    /// numbered in `tombstones` delete the documents of their keys.
    pub fn set_records(
        &mut self,
        times: &[u64],
        keys: &[String],
        tombstones: &[u32],
    ) -> Result<()> {
        let lines = self.entries.last().map_or(0, |entry| entry.line as usize);
        let needs_keys = !(keys.is_empty() && tombstones.is_empty());
        if times.len() < lines || (needs_keys && keys.len() < lines) {
            return Err(Error::validation("a record lacks its time or its key"));
        }
        if times.iter().any(|&time| i64::try_from(time).is_err()) {
            return Err(Error::validation("a record's time is below 2^63"));
        }
        let mut tombstones = tombstones.to_vec();
        tombstones.sort_unstable();
        for entry in &mut self.entries {
            let at = entry.line as usize - 1;
            if let Some(key) = keys.get(at) {
                entry.id = self.names.len()..self.names.len() + key.len();
                entry.automatic_id = false;
                self.names.push_str(key);
            }
            if tombstones.binary_search(&entry.line).is_ok() {
                (entry.action, entry.body) = (Action::Delete, 0..0);
            }
            // A create replaces nothing, so it needs no order.
            if entry.action != Action::Create {
                entry.extras.get_or_insert_default().condition = Condition::NotOlder(times[at]);
            }
        }
        Ok(())
    }
}
