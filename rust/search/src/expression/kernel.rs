//! Turns a function of one row into a loop over a block, compiled for that function.

use foldhash::HashMap;

use crate::columnar::Strings;
use crate::{Error, Result};

/// A value for each row of a block: an integer, a float's bits or a string's code.
#[derive(Clone, Default)]
pub(super) struct Vector {
    pub cells: Vec<u64>,
    /// False for NULL, whose cell means nothing.
    pub valid: Vec<bool>,
}

/// One row's arguments, none of which is NULL.
#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    arguments: &'a [&'a [u64]],
    at: usize,
    strings: &'a Strings,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn len(self) -> usize {
        self.arguments.len()
    }

    #[inline]
    pub fn long(self, argument: usize) -> i64 {
        self.arguments[argument][self.at] as i64
    }

    #[inline]
    pub fn double(self, argument: usize) -> f64 {
        f64::from_bits(self.arguments[argument][self.at])
    }

    #[inline]
    pub fn bytes(self, argument: usize) -> &'a [u8] {
        self.strings.get(self.arguments[argument][self.at])
    }

    pub fn text(self, argument: usize) -> &'a str {
        str::from_utf8(self.bytes(argument)).unwrap_or_default()
    }
}

/// What a function makes of a row.
#[derive(Clone)]
pub(super) enum Out {
    Null,
    Cell(u64),
    Text(String),
    Fault(String),
}

impl From<i64> for Out {
    #[inline]
    fn from(value: i64) -> Self {
        Self::Cell(value as u64)
    }
}

impl From<bool> for Out {
    #[inline]
    fn from(value: bool) -> Self {
        Self::Cell(value.into())
    }
}

/// What is not a finite number is NULL.
impl From<f64> for Out {
    #[inline]
    fn from(value: f64) -> Self {
        if value.is_finite() { Self::Cell((value + 0.0).to_bits()) } else { Self::Null }
    }
}

impl From<String> for Out {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Out {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Out>> From<Option<T>> for Out {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl Out {
    /// The result of checked arithmetic.
    #[inline]
    pub fn checked(value: Option<i64>) -> Self {
        value.map_or_else(
            || Self::Fault("a result is out of the range of its type".into()),
            Into::into,
        )
    }

    #[inline]
    pub fn cell(self, strings: &mut Strings) -> Result<Option<u64>> {
        match self {
            Self::Null => Ok(None),
            Self::Cell(cell) => Ok(Some(cell)),
            Self::Text(text) => strings.intern(text.as_bytes()).map(Some),
            Self::Fault(reason) => {
                Err(Error::illegal_argument(format!("an [expression] failed: {reason}")))
            }
        }
    }
}

/// Results by their arguments. Strings repeat, and work on them is dear.
pub(super) type Memo = HashMap<[u64; MEMO_ARGUMENTS], Option<u64>>;

const MEMO_ARGUMENTS: usize = 3;
const MEMO_ENTRIES: usize = 1 << 14;

type Loop = dyn Fn(&[&[u64]], &mut Vector, &mut Strings, &mut Memo) -> Result<()> + Send + Sync;

pub(super) struct Kernel(Box<Loop>);

impl Kernel {
    pub fn new<T: Into<Out>>(
        function: impl Fn(Row) -> T + Send + Sync + 'static,
        remember: bool,
    ) -> Self {
        Self(Box::new(move |arguments, out, strings, memo| {
            let rows =
                out.cells.iter_mut().zip(&mut out.valid).enumerate().filter(|(_, row)| *row.1);
            let mut compute = |at| function(Row { arguments, at, strings }).into().cell(strings);
            if !remember || arguments.len() > MEMO_ARGUMENTS {
                for (at, (cell, valid)) in rows {
                    (*cell, *valid) = compute(at)?.map_or((0, false), |cell| (cell, true));
                }
                return Ok(());
            }
            if memo.len() > MEMO_ENTRIES {
                memo.clear();
            }
            for (at, (cell, valid)) in rows {
                let key = std::array::from_fn(|it| arguments.get(it).map_or(0, |cells| cells[at]));
                let result = match memo.get(&key) {
                    Some(&known) => known,
                    None => *memo.entry(key).or_insert(compute(at)?),
                };
                (*cell, *valid) = result.map_or((0, false), |cell| (cell, true));
            }
            Ok(())
        }))
    }

    /// Computes the rows that are valid in `out`.
    pub fn run(
        &self,
        arguments: &[&[u64]],
        out: &mut Vector,
        strings: &mut Strings,
        memo: &mut Memo,
    ) -> Result<()> {
        (self.0)(arguments, out, strings, memo)
    }
}
