//! The short term that stands for a long value of a guessed `keyword`.
//!
//! ```text
//! digest = ff head:[u8; 16] hash:[u8; 16]     the value's first bytes, and half of its SHA-256
//! ```
//!
//! No UTF-8 has the byte `ff`, so digests sort after all other terms. The hash finds a value
//! without reading it, and the head spares most prefixes and ranges from reading it.

use sha2::{Digest as _, Sha256};

/// The first byte of every digest.
pub const MARK: u8 = 0xff;

/// How many of the value's bytes follow the mark.
pub const HEAD: usize = 16;

/// Values with more UTF-16 units than this are indexed by their digests.
pub const LONGEST_PLAIN_VALUE: usize = 256;

pub type Digest = [u8; 1 + HEAD + 16];

/// The digest of a value, if it is long enough to have one.
pub fn of(value: &str) -> Option<Digest> {
    is_longer(value, LONGEST_PLAIN_VALUE).then(|| {
        let mut digest = [MARK; size_of::<Digest>()];
        digest[1..=HEAD].copy_from_slice(&value.as_bytes()[..HEAD]);
        digest[1 + HEAD..].copy_from_slice(&Sha256::digest(value)[..16]);
        digest
    })
}

/// The first bytes of the value that a digest stands for.
pub fn head(digest: &[u8]) -> &[u8] {
    &digest[1..=HEAD]
}

/// Whether `text` has more than `units` UTF-16 units, of which each takes at least a byte.
pub(crate) fn is_longer(text: &str, units: usize) -> bool {
    text.len() > units && text.encode_utf16().nth(units).is_some()
}
