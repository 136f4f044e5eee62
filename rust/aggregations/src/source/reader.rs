//! A value source at work on one shard.

use std::cmp::Ordering;

use shoal_index::{Column, SegmentReader, TermDictionary};
use shoal_mapping::{Encoding, decode_f64, decode_i64, encode_f64, format_big_integer};
use shoal_search::columnar::{ColumnReader, Strings, Values};
use shoal_search::expression::Evaluator;

use super::{Origin, Source};
use crate::Result;
use crate::block::Block;
use crate::collector::Shard;
use crate::key::{Key, Kind};

enum Input<'a> {
    Nothing,
    Column(&'a str, Option<Encoding>, Box<ColumnReader<'a>>),
    Expression(Box<Evaluator<'a>>),
}

pub(crate) struct Stored<'a> {
    pub column: Column<'a>,
    pub terms: Option<TermDictionary<'a>>,
}

pub(crate) struct Reader<'a> {
    source: &'a Source,
    input: Input<'a>,
    missing: Option<u64>,
    pub strings: Strings,
    /// The values of the block that was read last.
    pub values: Values,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source, shard: Shard<'a>) -> Result<Self> {
        let mut strings = Strings::default();
        let input = match &source.origin {
            Origin::Unmapped => Input::Nothing,
            Origin::Field(name, None) => {
                let column;
                (column, strings) = ColumnReader::of_strings(shard.segments, name)?;
                Input::Column(name, None, column.into())
            }
            Origin::Field(name, mapped) => Input::Column(name, *mapped, Box::default()),
            Origin::RoundedBigInteger(name) => Input::Column(name, None, Box::default()),
            Origin::Expression(expression) => {
                Input::Expression(Evaluator::new(expression, shard.filters).into())
            }
        };
        let missing = match &source.missing {
            Some(Key::Bytes(text)) => Some(strings.intern(text)?),
            other => other.as_ref().and_then(|key| key.code(source.kind.encoding())),
        };
        Ok(Self { source, input, missing, strings, values: Values::default() })
    }

    pub fn kind(&self) -> Kind {
        self.source.kind
    }

    pub fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        match &mut self.input {
            Input::Nothing => Ok(()),
            Input::Column(name, mapped, column) => {
                let encodings = mapped.map(|mapped| (mapped, self.source.kind.encoding()));
                Ok(column.enter(segment, name, encodings)?)
            }
            Input::Expression(evaluator) => Ok(evaluator.enter(segment)?),
        }
    }

    /// Reads a block's codes into `values`.
    pub fn read(&mut self, block: &Block) -> Result<()> {
        self.fetch(block, true)
    }

    /// Finds which rows have values, and how many. The codes mean nothing.
    pub fn read_rows(&mut self, block: &Block) -> Result<()> {
        self.fetch(block, false)
    }

    /// Reads a block, and replaces `out` with the number that each code stands for.
    pub fn read_numbers(&mut self, block: &Block, out: &mut Vec<f64>) -> Result<()> {
        self.read(block)?;
        self.numbers(out);
        Ok(())
    }

    /// Replaces `out` with the number that each code last read stands for.
    pub fn numbers(&self, out: &mut Vec<f64>) {
        out.clear();
        let codes = self.values.codes.iter();
        match self.source.kind {
            Kind::Long => out.extend(codes.map(|&code| decode_i64(code) as f64)),
            Kind::Unsigned | Kind::Bytes => out.extend(codes.map(|&code| code as f64)),
            Kind::Double => out.extend(codes.map(|&code| decode_f64(code))),
        }
    }

    /// The source's field in the segment, if its stored codes are all that the source gives there.
    pub fn stored(&self) -> Option<Stored<'a>> {
        let (Origin::Field(..), Input::Column(.., column)) = (&self.source.origin, &self.input)
        else {
            return None;
        };
        let (column, terms) = column.stored()?;
        (self.missing.is_none() || column.dense().is_some()).then_some(Stored { column, terms })
    }

    /// Fills `values` as if a block had a row for each of these codes of [`Self::stored`].
    pub fn read_codes(&mut self, codes: &[u64]) -> Result<()> {
        self.values.clear();
        self.values.codes.extend(codes);
        self.values.aligned = true;
        if let (Input::Column(.., column), Kind::Bytes) = (&mut self.input, self.source.kind) {
            column.intern(&mut self.values, &mut self.strings)?;
        }
        Ok(())
    }

    fn fetch(&mut self, block: &Block, decode: bool) -> Result<()> {
        let values = &mut self.values;
        match &mut self.input {
            Input::Nothing => values.clear(),
            Input::Expression(evaluator) => {
                evaluator.read(block.rows(), &mut self.strings, values)?
            }
            Input::Column(_, _, column) => {
                column.read(block.rows(), values);
                let rounds = matches!(self.source.origin, Origin::RoundedBigInteger(_));
                if decode && (rounds || self.source.kind == Kind::Bytes) {
                    column.intern(values, &mut self.strings)?;
                }
                if decode && rounds {
                    for code in &mut values.codes {
                        let digits = format_big_integer(self.strings.get(*code));
                        *code = encode_f64(digits.parse().unwrap_or(f64::NAN));
                    }
                }
            }
        }
        if let Some(code) = self.missing {
            values.fill(block.len(), code);
        }
        Ok(())
    }

    pub fn key(&self, code: u64) -> Key {
        match self.source.kind {
            Kind::Bytes => Key::Bytes(self.strings.get(code).into()),
            kind => Key::of_code(kind.encoding(), code),
        }
    }

    /// Compares the values that two codes stand for.
    #[inline]
    pub fn compare(&self, a: u64, b: u64) -> Ordering {
        match self.source.kind {
            Kind::Bytes => self.strings.compare(a, b),
            _ => a.cmp(&b),
        }
    }
}
