//! Numbers distinct strings in the order that they are met.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use shoal_base::cancel;

use crate::{Error, Result};

pub struct Strings {
    bytes: Vec<u8>,
    /// Where each string starts, and where the last ends.
    starts: Vec<u32>,
    codes: HashTable<u32>,
    hasher: RandomState,
}

fn slice<'b>(bytes: &'b [u8], starts: &[u32], code: u32) -> &'b [u8] {
    &bytes[starts[code as usize] as usize..starts[code as usize + 1] as usize]
}

impl Default for Strings {
    fn default() -> Self {
        let hasher = RandomState::default();
        Self { bytes: Vec::new(), starts: vec![0], codes: HashTable::new(), hasher }
    }
}

impl Strings {
    /// The number of strings. Every code is below it.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// The total size of the strings, in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    #[inline]
    pub fn get(&self, code: u64) -> &[u8] {
        slice(&self.bytes, &self.starts, code as u32)
    }

    pub fn intern(&mut self, text: &[u8]) -> Result<u64> {
        let Self { bytes, starts, codes, hasher } = self;
        let hash = hasher.hash_one(text);
        if let Some(&code) = codes.find(hash, |&code| slice(bytes, starts, code) == text) {
            return Ok(code.into());
        }
        cancel::check();
        let end = u32::try_from(bytes.len() + text.len()).map_err(|_| {
            Error::illegal_argument("the distinct strings of one shard take more than 4 GiB")
        })?;
        let code = codes.len() as u32;
        bytes.extend_from_slice(text);
        starts.push(end);
        codes.insert_unique(hash, code, |&code| hasher.hash_one(slice(bytes, starts, code)));
        Ok(code.into())
    }
}
