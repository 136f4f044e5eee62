//! The `include` and `exclude` options of `terms`.

use foldhash::HashSet;
use serde_json::Value;
use shoal_base::Options;
use shoal_mapping::Encoding;
use shoal_query::pattern::Automaton;
use xxhash_rust::xxh3::xxh3_64;

use crate::Result;
use crate::error::{finish, refuse};
use crate::format::Format;
use crate::key::{Key, Kind};
use crate::scope::Scope;
use crate::source::{Origin, Reader, Source};

enum Test {
    Texts(HashSet<Vec<u8>>),
    Codes(HashSet<u64>),
    Pattern(Box<Automaton>),
    Partition { number: u64, count: u64 },
}

pub(super) struct Include {
    include: Option<Test>,
    exclude: Option<Test>,
}

impl Include {
    pub fn parse(options: &mut Options, source: &Source, scope: &Scope) -> Result<Option<Self>> {
        let mut test = |name| {
            options.get(name).map(|given| Test::parse(name, given, source, scope)).transpose()
        };
        Ok(match (test("include")?, test("exclude")?) {
            (None, None) => None,
            (Some(Test::Partition { .. }), Some(_)) | (_, Some(Test::Partition { .. })) => {
                refuse!("a partition goes in [include], and does not combine with [exclude]")
            }
            (include, exclude) => Some(Self { include, exclude }),
        })
    }

    fn accepts(&self, code: u64, bytes: &[u8]) -> bool {
        self.include.as_ref().is_none_or(|test| test.matches(code, bytes))
            && !self.exclude.as_ref().is_some_and(|test| test.matches(code, bytes))
    }
}

impl Test {
    fn parse(name: &str, value: &Value, source: &Source, scope: &Scope) -> Result<Self> {
        let is_text = source.kind == Kind::Bytes && matches!(source.format, Format::Raw);
        Ok(match value {
            Value::String(pattern) if is_text || matches!(source.origin, Origin::Unmapped) => {
                Self::Pattern(Automaton::regexp(pattern)?.into())
            }
            Value::Array(values) => {
                let keys = values.iter().map(|value| source.key(value, scope.context.now));
                let keys = keys.collect::<Result<Vec<_>>>()?.into_iter();
                let bytes = |key| if let Key::Bytes(bytes) = key { Some(bytes) } else { None };
                match source.kind {
                    Kind::Bytes => Self::Texts(keys.filter_map(bytes).collect()),
                    kind => Self::Codes(keys.filter_map(|key| key.code(kind.encoding())).collect()),
                }
            }
            Value::Object(_) => {
                let mut options = Options::new(name, value)?;
                let given = options.count("partition", 0)?.zip(options.count("num_partitions", 1)?);
                finish(&options)?;
                let Some((number, count)) = given.filter(|(number, count)| number < count) else {
                    refuse!("[{name}] needs [num_partitions], and a [partition] that is less");
                };
                Self::Partition { number: number.into(), count: count.into() }
            }
            _ => refuse!(
                "[{name}] takes a list of values, or on keyword fields a regular expression"
            ),
        })
    }

    fn matches(&self, code: u64, bytes: &[u8]) -> bool {
        match self {
            Self::Texts(texts) => texts.contains(bytes),
            Self::Codes(codes) => codes.contains(&code),
            Self::Pattern(automaton) => automaton.matches(bytes),
            Self::Partition { number, count } => xxh3_64(bytes) % count == *number,
        }
    }
}

/// Whether each string is accepted, by its code, so that it is tested once on a shard.
#[derive(Default)]
pub(super) struct IncludeCache(Vec<Option<bool>>);

impl IncludeCache {
    /// Drops the values last read that are not accepted.
    pub fn apply(&mut self, include: &Include, reader: &mut Reader) {
        if reader.kind() != Kind::Bytes {
            // A number is in one partition, whichever type an index gives it.
            let encoding = reader.kind().encoding();
            let bytes = |code| {
                let mut wholes = [Encoding::Signed, Encoding::Unsigned].into_iter();
                wholes
                    .find_map(|whole| encoding.convert_exactly(code, whole))
                    .unwrap_or(code)
                    .to_le_bytes()
            };
            return reader.values.retain(|_, code| include.accepts(code, &bytes(code)));
        }
        self.0.resize(reader.strings.len(), None);
        reader.values.retain(|_, code| {
            *self.0[code as usize]
                .get_or_insert_with(|| include.accepts(code, reader.strings.get(code)))
        });
    }
}
