//! Random rows, and the plain statement of what a segment of them holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use shoal_index::{Compression, DocId, DocMeta, FieldKind, Segment, SegmentBuilder, encode_length};

pub const TEXT: FieldKind =
    FieldKind::Terms { freqs: true, positions: true, norms: true, column: false };
pub const KEYWORD: FieldKind =
    FieldKind::Terms { freqs: false, positions: false, norms: false, column: true };
const NUMBER: FieldKind = FieldKind::Numbers { terms: true, column: true };

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Empty for a nested row.
    pub id: String,
    pub seq_no: u64,
    pub routing: Option<String>,
    pub deleted_at: Option<u64>,
    pub source: Vec<u8>,
    pub text: Option<Vec<String>>,
    pub tags: Vec<String>,
    pub numbers: Vec<u64>,
}

/// A few words are in most rows and most are in few, so that every form of postings occurs.
fn word(rng: &mut Rng) -> String {
    let rank = 3000f64.powf(rng.f64()) as usize;
    format!("w{rank}{}", "-and-a-long-tail-too".repeat(usize::from(rank % 7 == 6)))
}

pub fn random_rows(rng: &mut Rng, count: usize, plain: bool) -> Vec<Row> {
    let spread = [0, 200, 60_000, 1 << 31, u64::MAX][rng.usize(..5)];
    let row = |at: usize| {
        let mut row = Row::default();
        let kind = if plain || at + 1 == count { 9 } else { rng.u8(..20) };
        if kind > 1 {
            row.id = format!("id{}", rng.usize(..count * 4));
            row.seq_no = rng.u64(..1 << 40);
            row.routing = (kind == 3).then(|| word(rng));
        }
        if kind == 2 {
            row.deleted_at = Some(rng.u64(..1000));
            return row;
        }
        if kind > 1 {
            row.source = word(rng).repeat(rng.usize(..9)).into_bytes();
        }
        let length = if rng.u16(..400) == 0 { 3000 } else { rng.usize(..12) };
        row.text = (kind != 4).then(|| (0..length).map(|_| word(rng)).collect());
        let values = |rng: &mut Rng| if plain { 1 } else { rng.usize(..4) };
        row.tags = (0..values(rng)).map(|_| word(rng)).collect();
        row.numbers = (0..values(rng)).map(|_| rng.u64(..=spread)).collect();
        row
    };
    let mut rows: Vec<Row> = (0..count).map(row).collect();
    // Only a document may follow a nested row.
    for at in 1..rows.len() {
        if rows[at - 1].id.is_empty() {
            rows[at].deleted_at = None;
        }
    }
    rows
}

pub fn write(rows: &[Row], compression: Compression) -> Vec<u8> {
    let mut builder = SegmentBuilder::new(7, compression, Vec::new()).unwrap();
    let text = builder.field("text", TEXT);
    let (tags, numbers) = (builder.field("tags", KEYWORD), builder.field("numbers", NUMBER));
    for row in rows {
        row.text.iter().for_each(|words| builder.add_terms(text, words));
        row.tags.iter().for_each(|tag| builder.add_term(tags, tag.as_bytes()));
        row.numbers.iter().for_each(|&number| builder.add_number(numbers, number));
        let (routing, seq_no) = (row.routing.as_deref(), row.seq_no);
        let meta = DocMeta { id: &row.id, routing, seq_no, primary_term: 2, version: seq_no % 5 };
        match row.deleted_at {
            _ if row.id.is_empty() => builder.end_nested_row(),
            Some(time) => builder.add_tombstone(&meta, time),
            None => builder.end_document(&meta, &row.source, &row.source[..row.source.len() / 2]),
        }
        .unwrap();
    }
    builder.finish().unwrap()
}

pub fn open(bytes: Vec<u8>) -> Arc<Segment> {
    Arc::new(Segment::open("test.seg", Arc::new(bytes)).unwrap())
}

type Inverted = BTreeMap<Vec<u8>, BTreeMap<DocId, Vec<u32>>>;

fn invert(rows: &[Row], terms_of: impl Fn(&Row) -> Vec<(Vec<u8>, u32)>) -> Inverted {
    let mut inverted = Inverted::new();
    for (doc, row) in (0..).zip(rows) {
        for (term, position) in terms_of(row) {
            inverted.entry(term).or_default().entry(doc).or_default().push(position);
        }
    }
    inverted
}

fn stored(segment: &Segment, field: &str) -> Inverted {
    let mut inverted = Inverted::new();
    let Some(field) = segment.field(field) else { return inverted };
    let mut cursor = field.terms().unwrap().cursor();
    while cursor.advance().unwrap() {
        let docs = inverted.entry(cursor.term().to_vec()).or_default();
        field.postings(cursor.info()).unwrap().for_each(|doc, _, positions| {
            docs.insert(doc, positions.collect());
        });
    }
    inverted
}

fn once_each(terms: impl Iterator<Item = Vec<u8>>) -> Vec<(Vec<u8>, u32)> {
    terms.collect::<BTreeSet<_>>().into_iter().map(|term| (term, 0)).collect()
}

pub fn assert_holds(segment: &Segment, rows: &[Row]) {
    segment.verify().unwrap();
    assert_eq!(segment.max_doc() as usize, rows.len());
    let text = |row: &Row| row.text.iter().flatten().map(|w| w.clone().into()).zip(0..).collect();
    let tags = |row: &Row| once_each(row.tags.iter().map(|tag| tag.clone().into()));
    let numbers =
        |row: &Row| once_each(row.numbers.iter().map(|number| number.to_be_bytes().into()));
    assert!(stored(segment, "text") == invert(rows, text));
    assert!(stored(segment, "tags") == invert(rows, tags));
    assert!(stored(segment, "numbers") == invert(rows, numbers));

    let last_rows: BTreeMap<&str, DocId> = rows.iter().map(|row| &*row.id).zip(0..).collect();
    let values = |field: &str, doc| -> Vec<u64> {
        let column = segment.field(field).map(|field| field.column().unwrap().unwrap());
        column.into_iter().flat_map(|column| column.values(doc)).collect()
    };
    let mut store = segment.store();
    assert_eq!(segment.find_id("absent").unwrap(), None);
    for (doc, row) in (0..).zip(rows) {
        let half = &row.source[..row.source.len() / 2];
        assert_eq!(store.get_ref(doc).unwrap(), (&row.source[..], half));
        assert_eq!(segment.doc_id(doc).unwrap(), row.id);
        assert_eq!(segment.routing(doc).unwrap(), row.routing);
        assert_eq!(segment.deleted_at(doc).unwrap(), row.deleted_at);
        if !row.id.is_empty() {
            assert_eq!(segment.find_id(&row.id).unwrap(), Some(last_rows[&*row.id]));
            assert_eq!(segment.seq_no(doc).unwrap(), row.seq_no);
            assert_eq!(segment.version(doc).unwrap(), row.seq_no % 5);
        }
        let mut sorted = row.numbers.clone();
        sorted.sort_unstable();
        assert_eq!(values("numbers", doc), sorted);
        let tag = |ordinal| segment.field("tags").unwrap().terms().unwrap().term(ordinal).unwrap();
        assert!(
            values("tags", doc).into_iter().map(tag).eq(tags(row).into_iter().map(|token| token.0))
        );
        if let Some(field) = segment.field("text") {
            let present = field.present().unwrap().is_none_or(|rows| rows.contains(doc));
            assert_eq!(present, row.text.is_some());
            let length = row.text.as_ref().map_or(0, Vec::len) as u32;
            assert_eq!(field.norms().unwrap().unwrap()[doc as usize], encode_length(length));
        }
    }
}
