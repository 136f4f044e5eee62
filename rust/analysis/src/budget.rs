//! The bound on what analysis may make of one text.
//!
//! Parts that add tokens or characters multiply each other, so a few bytes could fill all memory.
//! Each states its `growth`: the most by which it multiplies the weight of what it is given. A text
//! too short to reach the budget at that rate needs no check, and any other gets a trial run.

use crate::token::Token;

pub const BUDGET: usize = 128 << 20;
/// What a token weighs besides its text.
pub const TOKEN: usize = 64;
/// The most that a byte of text weighs after a tokenizer or a character filter of no growth.
pub const BYTE: usize = 256;
/// Character filters, and token filters, in one analyzer.
pub const MAX_FILTERS: usize = 64;

pub fn weight(token: &Token) -> usize {
    TOKEN + token.text.len()
}
