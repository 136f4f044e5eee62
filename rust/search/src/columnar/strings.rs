//! Numbers distinct strings in the order that they are met.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Budget;
use crate::Result;

pub struct Strings {
    bytes: Vec<u8>,
    /// Where each string starts, and where the last ends. The budget keeps them below 4 GiB.
    starts: Vec<u32>,
    codes: HashTable<u32>,
    hasher: RandomState,
    pub budget: Rc<Budget>,
}

fn slice<'b>(bytes: &'b [u8], starts: &[u32], code: u32) -> &'b [u8] {
    &bytes[starts[code as usize] as usize..starts[code as usize + 1] as usize]
}

impl Strings {
    pub fn new(budget: Rc<Budget>) -> Self {
        let hasher = RandomState::default();
        Self { bytes: Vec::new(), starts: vec![0], codes: HashTable::new(), hasher, budget }
    }

    /// Every code is below this.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// The bytes of all its strings.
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
        let Self { bytes, starts, codes, hasher, budget } = self;
        let hash = hasher.hash_one(text);
        if let Some(&code) = codes.find(hash, |&code| slice(bytes, starts, code) == text) {
            return Ok(code.into());
        }
        budget.charge(text.len() + 16)?;
        let code = codes.len() as u32;
        bytes.extend_from_slice(text);
        starts.push(bytes.len() as u32);
        codes.insert_unique(hash, code, |&code| hasher.hash_one(slice(bytes, starts, code)));
        Ok(code.into())
    }
}
