//! One operation in the translog.
//!
//! ```text
//! record = length:u32 crc:u32 body                     both of the body
//! body   = kind:u8 seq_no:u64 primary_term:u64 version:u64 id_length:u32 routing_length:u32
//!          id routing (source | deleted_at_millis:u64)         kind 1 indexes, and 2 deletes
//! ```
//!
//! A `routing_length` of 0 means no routing. Reserved space is zeros, which no record starts with.

use shoal_index::DocMeta;

use crate::envelope::Fields;

const FRAME: usize = 8;
const INDEX: u8 = 1;
const DELETE: u8 = 2;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Record<'a> {
    Index(DocMeta<'a>, &'a [u8]),
    /// The number is the time of the deletion.
    Delete(DocMeta<'a>, u64),
}

impl<'a> Record<'a> {
    /// The most bytes that a record takes besides its id, routing and source.
    pub const OVERHEAD: usize = FRAME + 17 + 16 + 8;

    pub fn meta(&self) -> &DocMeta<'a> {
        let (Self::Index(meta, _) | Self::Delete(meta, _)) = self;
        meta
    }

    pub fn seq_no(&self) -> i64 {
        self.meta().seq_no as i64
    }

    /// An upper bound on the record's bytes.
    pub fn size(&self) -> usize {
        let source = if let Self::Index(_, source) = self { source.len() } else { 0 };
        Self::OVERHEAD + self.meta().id.len() + self.meta().routing.map_or(0, str::len) + source
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        let (kind, rest) = match self {
            Self::Index(_, source) => (INDEX, *source),
            Self::Delete(_, deleted_at) => (DELETE, &deleted_at.to_le_bytes()[..]),
        };
        let (start, meta) = (out.len(), self.meta());
        let routing = meta.routing.unwrap_or_default();
        out.extend([0; FRAME]);
        out.push(kind);
        out.extend(meta.seq_no.to_le_bytes());
        out.extend(meta.primary_term.to_le_bytes());
        out.extend(meta.version.to_le_bytes());
        out.extend((meta.id.len() as u32).to_le_bytes());
        out.extend((routing.len() as u32).to_le_bytes());
        out.extend_from_slice(meta.id.as_bytes());
        out.extend_from_slice(routing.as_bytes());
        out.extend_from_slice(rest);
        let (frame, body) = out[start..].split_at_mut(FRAME);
        frame[..4].copy_from_slice(&(body.len() as u32).to_le_bytes());
        frame[4..].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
    }

    /// The record that `bytes` starts with and its size, if it is whole and sound.
    pub fn decode(bytes: &'a [u8]) -> Option<(Self, usize)> {
        let mut frame = Fields(bytes);
        let (length, crc) = (frame.u32()? as usize, frame.u32()?);
        let mut body = Fields(frame.take(length).filter(|body| crc32fast::hash(body) == crc)?);
        let ([kind], seq_no, primary_term) = (body.array()?, body.u64()?, body.u64()?);
        let (version, id, routing) = (body.u64()?, body.u32()?, body.u32()?);
        let id = str::from_utf8(body.take(id as usize)?).ok()?;
        let routing = str::from_utf8(body.take(routing as usize)?).ok()?;
        let routing = Some(routing).filter(|routing| !routing.is_empty());
        let meta = DocMeta { id, routing, seq_no, primary_term, version };
        let record = match kind {
            INDEX => Self::Index(meta, body.0),
            DELETE => Self::Delete(meta, body.u64()?),
            _ => return None,
        };
        Some((record, FRAME + length))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_reads_back_and_no_part_of_one_does() {
        let meta = DocMeta { id: "é", routing: Some("r"), seq_no: 7, primary_term: 2, version: 3 };
        let records =
            [Record::Index(meta, b"{}"), Record::Delete(DocMeta { routing: None, ..meta }, 99)];
        for record in records {
            let mut bytes = Vec::new();
            record.encode(&mut bytes);
            let decoded = Record::decode(&bytes);
            assert_eq!(format!("{decoded:?}"), format!("{:?}", Some((record, bytes.len()))));
            assert!((0..bytes.len()).all(|cut| Record::decode(&bytes[..cut]).is_none()));
        }
        assert!(Record::decode(&[0; 64]).is_none());
    }
}
