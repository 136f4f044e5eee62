//! Identifiers that no other process makes, not even a forked one.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

pub(crate) fn random_id() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system has random numbers");
    u128::from_le_bytes(bytes)
}

/// Document ids of 120 bits that count up from a random start: one system call serves a batch,
/// and ids that share a prefix compress well.
pub(crate) struct AutomaticIds(u128);

impl AutomaticIds {
    /// The same `seed` gives the same ids.
    pub fn new(seed: Option<u128>) -> Self {
        Self(seed.unwrap_or_else(random_id))
    }

    pub fn append_next(&mut self, out: &mut String) {
        self.0 = self.0.wrapping_add(1);
        URL_SAFE_NO_PAD.encode_string(&self.0.to_be_bytes()[1..], out);
    }
}

/// Twenty URL-safe characters that no other call gives.
pub fn automatic_id() -> String {
    let mut id = String::with_capacity(20);
    AutomaticIds::new(None).append_next(&mut id);
    id
}
