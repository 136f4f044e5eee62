//! The results of a batch.

use super::{Batch, Refusal, State};
use crate::{Effect, Outcome};

#[derive(Debug)]
pub enum ItemResult<'a> {
    /// The item has not been written.
    Pending,
    /// See [`Batch::drop_item`].
    Dropped,
    /// The outcome has a source only if the item asked for one. `copies` hold the write.
    Done {
        outcome: &'a Outcome,
        copies: u16,
    },
    Failed(&'a Refusal),
}

/// How many items succeeded with each effect.
#[derive(Default)]
pub struct ResultCounts<'a> {
    pub created: usize,
    pub updated: usize,
    pub deleted: usize,
    pub not_found: usize,
    /// Dropped items are among these.
    pub noops: usize,
    /// The indices where some item had an effect other than a no-op.
    pub written_indices: Vec<&'a str>,
}

impl Batch {
    #[inline]
    pub fn result(&self, position: u32) -> ItemResult<'_> {
        match &self.states[position as usize] {
            State::Pending => ItemResult::Pending,
            State::Dropped => ItemResult::Dropped,
            State::Done(outcome, copies) => ItemResult::Done { outcome, copies: *copies },
            State::Failed(refusal) => ItemResult::Failed(refusal),
        }
    }

    pub fn succeeded(&self) -> usize {
        self.states.iter().filter(|state| matches!(state, State::Done(..) | State::Dropped)).count()
    }

    /// The items that have failed, in order.
    pub fn failures(&self) -> impl Iterator<Item = (u32, &Refusal)> {
        (0..).zip(&self.states).filter_map(|(position, state)| match state {
            State::Failed(refusal) => Some((position, &**refusal)),
            _ => None,
        })
    }

    pub fn result_counts(&self) -> ResultCounts<'_> {
        let (mut counts, mut written) = (ResultCounts::default(), vec![false; self.indices.len()]);
        for (entry, state) in self.entries.iter().zip(&self.states) {
            let effect = match state {
                State::Done(outcome, _) => outcome.effect,
                State::Dropped => Effect::Noop,
                State::Pending | State::Failed(_) => continue,
            };
            *match effect {
                Effect::Created => &mut counts.created,
                Effect::Updated => &mut counts.updated,
                Effect::Deleted => &mut counts.deleted,
                Effect::NotFound => &mut counts.not_found,
                Effect::Noop => &mut counts.noops,
            } += 1;
            if let Some(index) = entry.index {
                written[index as usize] |= effect != Effect::Noop;
            }
        }
        let names = self.indices.iter().zip(written);
        counts.written_indices =
            names.filter_map(|(name, written)| written.then_some(&**name)).collect();
        counts
    }
}
