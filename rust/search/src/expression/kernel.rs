//! Turns a function of one row into a loop over a block, compiled for that function.

use foldhash::HashMap;
use shoal_base::cancel;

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
    pub fn unsigned(self, argument: usize) -> u64 {
        self.arguments[argument][self.at]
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

/// A function's result for one row.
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

impl From<u64> for Out {
    #[inline]
    fn from(value: u64) -> Self {
        Self::Cell(value)
    }
}

impl From<bool> for Out {
    #[inline]
    fn from(value: bool) -> Self {
        Self::Cell(value.into())
    }
}

/// An infinity or a NaN becomes NULL.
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
    pub fn checked(value: Option<impl Into<Self>>) -> Self {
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
            Self::Text(text) => {
                cancel::check_for(text.len());
                strings.intern(text.as_bytes()).map(Some)
            }
            Self::Fault(reason) => {
                Err(Error::illegal_argument(format!("an [expression] failed: {reason}")))
            }
        }
    }
}

/// Memoised results, by their arguments. Strings repeat, and string functions are costly.
pub(super) type Memo = HashMap<[u64; MEMO_ARGUMENTS], Option<u64>>;

const MEMO_ARGUMENTS: usize = 3;
const MEMO_ENTRIES: usize = 1 << 14;

type Loop = dyn Fn(&[&[u64]], &mut Vector, &mut Strings, &mut Memo) -> Result<()> + Send + Sync;

pub(super) struct Kernel(Box<Loop>);

impl Kernel {
    /// `texts` are the places of the arguments that are strings.
    pub fn new<T: Into<Out>>(
        function: impl Fn(Row) -> T + Send + Sync + 'static,
        remember: bool,
        texts: Vec<usize>,
    ) -> Self {
        Self(Box::new(move |arguments, out, strings, memo| {
            let rows =
                out.cells.iter_mut().zip(&mut out.valid).enumerate().filter(|(_, row)| *row.1);
            let is_wide = arguments.len() > MEMO_ARGUMENTS;
            if !remember && !is_wide {
                for (at, (cell, valid)) in rows {
                    let result = function(Row { arguments, at, strings }).into().cell(strings)?;
                    (*cell, *valid) = result.map_or((0, false), |cell| (cell, true));
                }
                return Ok(());
            }
            // The work for one row grows with its arguments and with the length of its strings.
            let mut compute = |at| {
                let row = Row { arguments, at, strings };
                let bytes: usize = texts.iter().map(|&text| row.bytes(text).len()).sum();
                cancel::check_for(row.len() + bytes);
                function(row).into().cell(strings)
            };
            if is_wide {
                for (at, (cell, valid)) in rows {
                    (*cell, *valid) = compute(at)?.map_or((0, false), |cell| (cell, true));
                }
                return Ok(());
            }
            if memo.len() > MEMO_ENTRIES {
                memo.clear();
            }
            for (at, (cell, valid)) in rows {
                let key = std::array::from_fn(|argument| {
                    arguments.get(argument).map_or(0, |cells| cells[at])
                });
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
