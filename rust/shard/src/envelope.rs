//! The frame around commit points, deletions and translog headers.
//!
//! ```text
//! envelope = magic:[u8; 8] version:u32 length:u32 payload crc:u32      crc of all before it
//! ```
//!
//! Every version keeps this frame, so that a newer file is never mistaken for a damaged one.

use crate::folder::{FileName, Folder};
use crate::{Error, Result};

/// The version of the commit, deletions and translog formats that this code writes.
const FORMAT_VERSION: u32 = 1;
const HEAD: usize = 16;
/// The bytes that the frame adds.
pub(crate) const OVERHEAD: usize = HEAD + 4;

fn magic(name: FileName) -> &'static [u8; 8] {
    match name {
        FileName::Commit(_) | FileName::PendingCommit => b"shoalcmt",
        FileName::Deletions { .. } => b"shoaldel",
        FileName::Translog(_) => b"shoallog",
        FileName::Segment(_) => unreachable!("segments have a frame of their own"),
    }
}

pub(crate) fn wrap(name: FileName, payload: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(payload.len() + OVERHEAD);
    bytes.extend(magic(name));
    bytes.extend(FORMAT_VERSION.to_le_bytes());
    bytes.extend((payload.len() as u32).to_le_bytes());
    bytes.extend(payload);
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The payload of the envelope that `bytes` starts with.
pub(crate) fn unwrap<'a>(folder: &Folder, name: FileName, bytes: &'a [u8]) -> Result<&'a [u8]> {
    let cut_short = || folder.damaged(name, "it is cut short");
    let mut fields = Fields(bytes);
    if fields.array().ok_or_else(cut_short)? != *magic(name) {
        return Err(folder.damaged(name, "it does not start as such a file does"));
    }
    let (found, length) = fields.u32().zip(fields.u32()).ok_or_else(cut_short)?;
    let (payload, crc) = fields.take(length as usize).zip(fields.u32()).ok_or_else(cut_short)?;
    if crc32fast::hash(&bytes[..HEAD + payload.len()]) != crc {
        return Err(folder.damaged(name, "it fails its checksum"));
    }
    if found > FORMAT_VERSION {
        let file = folder.path_of(name);
        return Err(Error::FormatTooNew { file, found, newest: FORMAT_VERSION });
    }
    Ok(payload)
}

/// Takes little-endian fields off the front of some bytes; `None` when too few are left.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn u128(&mut self) -> Option<u128> {
        self.array().map(u128::from_le_bytes)
    }
}
