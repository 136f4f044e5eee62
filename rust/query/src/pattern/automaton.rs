//! A deterministic automaton over code points, which reads UTF-8 a byte at a time.

use shoal_base::Signature;

use super::syntax::END;

/// State 0 is the start. Code points that lead everywhere alike share one column of the table.
#[derive(Debug, PartialEq)]
pub struct Automaton {
    /// The first code point of each class, ascending from 0.
    classes: Vec<u32>,
    ascii_classes: [u8; 128],
    /// Whether each byte is a character that leads from the start back to it.
    stays_at_start: [bool; 256],
    /// A row for each state and a column for each class.
    transitions: Vec<u32>,
    accepting: Vec<bool>,
    /// Whether some continuation is accepted, and whether some is rejected.
    can_accept: Vec<bool>,
    can_reject: Vec<bool>,
    /// The classes of characters that every accepted term has.
    pub required: Signature,
}

/// A state, and the leading bits of a character that lacks `bytes_left` more bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct State {
    number: u32,
    partial: u32,
    bytes_left: u8,
}

impl Automaton {
    pub(super) fn new(classes: Vec<u32>, transitions: Vec<u32>, accepting: Vec<bool>) -> Self {
        let mut sources = vec![Vec::new(); accepting.len()];
        for (source, row) in transitions.chunks(classes.len()).enumerate() {
            for &target in row {
                if sources[target as usize].last() != Some(&source) {
                    sources[target as usize].push(source);
                }
            }
        }
        let reaching = |outcome: bool| {
            let mut reaches: Vec<bool> = accepting.iter().map(|&is| is == outcome).collect();
            let mut pending: Vec<usize> = (0..reaches.len()).filter(|&i| reaches[i]).collect();
            while let Some(state) = pending.pop() {
                for &source in &sources[state] {
                    if !std::mem::replace(&mut reaches[source], true) {
                        pending.push(source);
                    }
                }
            }
            reaches
        };
        Self {
            ascii_classes: std::array::from_fn(|c| class_of(&classes, c as u32) as u8),
            stays_at_start: std::array::from_fn(|c| {
                c < 128 && transitions[class_of(&classes, c as u32)] == 0
            }),
            can_accept: reaching(true),
            can_reject: reaching(false),
            classes,
            transitions,
            accepting,
            required: Signature::default(),
        }
    }

    pub fn matches(&self, term: &[u8]) -> bool {
        self.judge(term) == Ok(true)
    }

    /// Whether `term` is accepted, or else the length of a prefix that no accepted term has.
    #[inline]
    pub fn judge(&self, term: &[u8]) -> Result<bool, usize> {
        use fst::Automaton;
        let (mut state, mut read) = (self.start(), 0);
        while self.can_reject[state.number as usize] {
            // After a leading `*` most bytes lead back to the start, and need not wait for a state.
            if state.number == 0 && state.bytes_left == 0 {
                read += term[read..]
                    .iter()
                    .take_while(|&&byte| self.stays_at_start[usize::from(byte)])
                    .count();
            }
            let Some(&byte) = term.get(read) else { break };
            (state, read) = (self.accept(&state, byte), read + 1);
            if !self.can_accept[state.number as usize] {
                return Err(read);
            }
        }
        Ok(self.is_match(&state))
    }

    /// Bytes of memory in use.
    pub(crate) fn size(&self) -> usize {
        4 * self.transitions.len()
    }

    #[inline]
    fn row(&self, state: &State) -> &[u32] {
        &self.transitions[state.number as usize * self.classes.len()..][..self.classes.len()]
    }
}

fn class_of(classes: &[u32], code_point: u32) -> usize {
    classes.partition_point(|&start| start <= code_point) - 1
}

impl fst::Automaton for Automaton {
    type State = State;

    fn start(&self) -> State {
        State::default()
    }

    #[inline]
    fn is_match(&self, state: &State) -> bool {
        self.accepting[state.number as usize]
    }

    #[inline]
    fn can_match(&self, state: &State) -> bool {
        if state.bytes_left == 0 {
            return self.can_accept[state.number as usize];
        }
        let bits = 6 * u32::from(state.bytes_left);
        let first = class_of(&self.classes, state.partial << bits);
        let last = class_of(&self.classes, ((state.partial + 1) << bits).min(END) - 1);
        let mut targets = self.row(state)[first..=last].iter();
        targets.any(|&target| self.can_accept[target as usize])
    }

    fn will_always_match(&self, state: &State) -> bool {
        !self.can_reject[state.number as usize]
    }

    #[inline]
    fn accept(&self, state: &State, byte: u8) -> State {
        let class = match (byte, state.bytes_left) {
            (0..0x80, _) => self.ascii_classes[byte as usize].into(),
            (_, 0) => {
                let bytes_left = byte.leading_ones().clamp(2, 4) as u8 - 1;
                return State {
                    partial: u32::from(byte & (0x3f >> bytes_left)),
                    bytes_left,
                    ..*state
                };
            }
            (_, left) => {
                let partial = (state.partial << 6) | u32::from(byte & 0x3f);
                if left > 1 {
                    return State { partial, bytes_left: left - 1, ..*state };
                }
                class_of(&self.classes, partial)
            }
        };
        State { number: self.row(state)[class], ..State::default() }
    }
}
