//! A value source at work on one shard.

use std::cmp::Ordering;

use shoal_index::SegmentReader;
use shoal_mapping::{decode_f64, decode_i64, encode_f64};
use shoal_search::columnar::{ColumnReader, Strings, Values};
use shoal_search::expression::Evaluator;

use super::{Kind, Origin, Source, number_code};
use crate::Result;
use crate::block::Block;
use crate::collector::Shard;
use crate::part::Key;

enum Input<'a> {
    Nothing,
    Column(&'a str, Box<ColumnReader<'a>>),
    Expression(Box<Evaluator<'a>>),
}

pub(crate) struct Reader<'a> {
    source: &'a Source,
    input: Input<'a>,
    missing: Option<u64>,
    pub strings: Strings,
    /// What was last read.
    pub values: Values,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source, shard: Shard<'a>) -> Result<Self> {
        let mut strings = Strings::new(shard.budget.clone());
        let input = match &source.origin {
            Origin::Unmapped => Input::Nothing,
            Origin::Field(name, _) => Input::Column(name, Box::default()),
            Origin::Expression(expression) => {
                Input::Expression(Evaluator::new(expression, shard.filters).into())
            }
        };
        let missing = match &source.missing {
            Some(Key::Bytes(text)) => Some(strings.intern(text)?),
            other => other.as_ref().and_then(number_code),
        };
        Ok(Self { source, input, missing, strings, values: Values::default() })
    }

    pub fn kind(&self) -> Kind {
        self.source.kind
    }

    pub fn enter(&mut self, segment: &'a SegmentReader) -> Result<()> {
        match &mut self.input {
            Input::Nothing => Ok(()),
            Input::Column(name, column) => Ok(column.enter(segment, name)?),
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
        out.clear();
        let codes = self.values.codes.iter();
        match self.source.kind {
            Kind::Long => out.extend(codes.map(|&code| decode_i64(code) as f64)),
            _ => out.extend(codes.map(|&code| decode_f64(code))),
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
            Input::Column(_, column) => {
                column.read(block.rows(), values);
                if decode && self.source.kind == Kind::Bytes {
                    column.intern(values, &mut self.strings)?;
                } else if let Origin::Field(_, true) = self.source.origin {
                    values.codes.iter_mut().for_each(|it| *it = encode_f64(decode_i64(*it) as f64));
                    values.bounds = None;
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
            Kind::Long => Key::Long(decode_i64(code)),
            Kind::Double => Key::Double(code),
            Kind::Bytes => Key::Bytes(self.strings.get(code).into()),
        }
    }

    /// Compares the values that two codes stand for.
    #[inline]
    pub fn compare(&self, a: u64, b: u64) -> Ordering {
        match self.source.kind {
            Kind::Bytes if a != b => self.strings.get(a).cmp(self.strings.get(b)),
            _ => a.cmp(&b),
        }
    }
}
