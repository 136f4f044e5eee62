//! The terms that an automaton accepts, found by seeking past the ranges that it rejects.
//!
//! When a term leads to a dead state, the terms of its block that start alike are passed over. If
//! that ends the block, the least string above it that leads to a live state is worked out from the
//! states along its prefix, and the cursor seeks there.

use std::ops::ControlFlow;

use fst::Automaton;

use super::{BLOCK_TERMS, TermCursor, TermDictionary, common_prefix};
use crate::Result;

impl TermDictionary<'_> {
    /// Calls `visit` on each term that `automaton` accepts, in order, until it breaks. Returns
    /// about how many terms were read.
    pub fn intersect<A: Automaton>(
        &self,
        automaton: &A,
        mut visit: impl FnMut(&TermCursor) -> Result<ControlFlow<()>>,
    ) -> Result<u64> {
        // `states[n]` is the live state after `path[..n]`.
        let (mut path, mut states) = (Vec::new(), vec![automaton.start()]);
        let mut cursor = self.cursor();
        let mut on_term = cursor.advance()?;
        while on_term {
            let term = cursor.term();
            let shared = common_prefix(&path, term);
            path.truncate(shared);
            states.truncate(shared + 1);
            let mut fatal = None;
            for &byte in &term[shared..] {
                let state = automaton.accept(&states[path.len()], byte);
                if !automaton.can_match(&state) {
                    fatal = Some(byte);
                    break;
                }
                path.push(byte);
                states.push(state);
            }
            on_term = match fatal {
                Some(_) if cursor.skip_in_block(path.len() + 1) => true,
                Some(byte) => {
                    next_alive(automaton, &mut path, &mut states, byte) && cursor.seek(&path)?
                }
                None if automaton.is_match(&states[path.len()]) && visit(&cursor)?.is_break() => {
                    false
                }
                None => cursor.advance()?,
            };
        }
        Ok(cursor.blocks_read() * BLOCK_TERMS)
    }
}

/// Turns `path` into the least live string above everything that starts with `path` and `byte`.
fn next_alive<A: Automaton>(
    automaton: &A,
    path: &mut Vec<u8>,
    states: &mut Vec<A::State>,
    mut byte: u8,
) -> bool {
    loop {
        let from = &states[path.len()];
        let mut steps = (byte..u8::MAX).map(|below| (below + 1, automaton.accept(from, below + 1)));
        if let Some((byte, state)) = steps.find(|(_, state)| automaton.can_match(state)) {
            path.push(byte);
            states.push(state);
            return true;
        }
        let Some(last) = path.pop() else { return false };
        states.pop();
        byte = last;
    }
}
