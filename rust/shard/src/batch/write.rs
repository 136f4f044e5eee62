//! Writing the parts of a batch to their shards.

use std::sync::Arc;

use serde_json::Value;
use shoal_mapping::SourceFilter;

use super::{Batch, State};
use crate::shard::Stop;
use crate::{Effect, Outcome, Result, Runtime, Shard};

/// A shard stopped at a document that needs new fields.
pub struct Stopped {
    /// The index of the stopped shard among the parts.
    pub part: usize,
    pub mapping_update: Value,
    /// The positions that are left, that document first.
    pub remaining: Vec<u32>,
}

impl Runtime {
    /// Applies the items at the given positions to each shard, in order, and shards side by side.
    ///
    /// Results stay in the batch, and a shard that cannot write fails its items. With `sync`, it
    /// returns when they are as durable as the settings ask.
    pub fn write(&self, batch: &mut Batch, parts: &[(&Shard, &[u32])], sync: bool) -> Vec<Stopped> {
        let written = self
            .shared
            .map(parts.to_vec(), |(shard, positions)| batch.write_part(shard, positions, sync));
        let mut stopped = Vec::new();
        for (part, ((states, stop), (_, positions))) in written.into_iter().zip(parts).enumerate() {
            for (state, &position) in states.into_iter().zip(*positions) {
                batch.states[position as usize] = state;
            }
            stopped.extend(stop.map(|Stop { at, mapping_update }| Stopped {
                part,
                mapping_update,
                remaining: positions[at..].to_vec(),
            }));
        }
        stopped
    }
}

impl Batch {
    /// The results of the items before the stop, or of all.
    fn write_part(
        &self,
        shard: &Shard,
        positions: &[u32],
        sync: bool,
    ) -> (Vec<State>, Option<Stop>) {
        let mut states = Vec::with_capacity(positions.len());
        let stop = shard.0.write_all(
            positions.len(),
            |at| self.operation(positions[at]),
            |at| self.admit(positions[at]),
            |at, result| states.push(self.state_after(positions[at], result)),
        );
        let stop = stop.unwrap_or_else(|error| {
            let refusal = Arc::new((&error).into());
            states.resize_with(positions.len(), || State::Failed(Arc::clone(&refusal)));
            None
        });
        if let Err(error) =
            if sync { shard.0.sync_if_durable() } else { shard.0.ensure_not_failed() }
        {
            let refusal = Arc::new((&error.after_applying()).into());
            for state in states.iter_mut().filter(|state| matches!(state, State::Done(..))) {
                *state = State::Failed(Arc::clone(&refusal));
            }
        }
        (states, stop)
    }

    /// What an update returns of the source, if anything.
    pub(super) fn source_filter_of(&self, position: u32) -> Option<&SourceFilter> {
        let extras = self.entries[position as usize].extras.as_ref();
        let own = extras.and_then(|extras| extras.source_filter.as_ref());
        own.or(self.source_filter.as_ref()).filter(|filter| !filter.is_disabled())
    }

    /// Refuses an update that would return a source while the memory budget is used up.
    fn admit(&self, position: u32) -> Result<()> {
        self.source_filter_of(position).map_or(Ok(()), |_| Ok(self.memory.add(0)?))
    }

    #[inline]
    pub(super) fn state_after(&self, position: u32, result: Result<Outcome>) -> State {
        match result {
            Err(error) => State::failed(&error),
            Ok(Outcome { effect, stamp, source }) => {
                let source =
                    source.and_then(|source| Some(self.source_filter_of(position)?.apply(&source)));
                if let Some(source) = &source {
                    // It is copied into the items of the answer, and those into the whole.
                    self.memory.force(3 * source.len());
                }
                let extras = self.entries[position as usize].extras.as_ref();
                let is_new = extras.is_some_and(|extras| extras.replaces_itself);
                let effect = if is_new { Effect::Created } else { effect };
                State::Done(Outcome { effect, stamp, source }, 1)
            }
        }
    }
}
