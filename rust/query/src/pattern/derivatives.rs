//! Builds a deterministic automaton from derivatives: each state is the expression that the rest
//! of the term has to match (Brzozowski, "Derivatives of Regular Expressions", 1964).
//!
//! Unlike the subset construction of regex libraries, this serves Lucene's complement and
//! intersection wherever they appear.

use foldhash::HashMap;
use shoal_base::cancel;

use super::automaton::Automaton;
use super::syntax::{END, Ranges, Syntax};

/// Steps allowed for each permitted state. It bounds the time and memory spent on a refusal.
const STEPS_PER_STATE: usize = 200;

type Id = u32;
const NOTHING: Id = 0;
const EMPTY: Id = 1;
const ANYTHING: Id = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Node {
    Empty,
    Class(Ranges),
    Concat(Id, Id),
    Repeat(Id, u32, Option<u32>),
    /// The operands are sorted and distinct, as in `And`, which keeps the number of derivatives
    /// finite.
    Or(Vec<Id>),
    And(Vec<Id>),
    Not(Id),
}

/// Expressions, each stored once, so that equal ids mean equal states.
#[derive(Default)]
struct Expressions {
    nodes: Vec<Node>,
    accepts_empty: Vec<bool>,
    ids: HashMap<Node, Id>,
    steps_left: usize,
}

/// Returns `None` if the automaton needs more than `max_states` states.
pub(super) fn determinize(syntax: &Syntax, max_states: usize) -> Option<Automaton> {
    let mut expressions = Expressions::default();
    for node in [Node::Or(Vec::new()), Node::Empty, Node::Not(NOTHING)] {
        expressions.intern(node);
    }
    expressions.steps_left = max_states.max(100) * STEPS_PER_STATE;
    let start = expressions.add(syntax);
    let classes = expressions.classes();

    let mut states = vec![start];
    let mut numbers = HashMap::from_iter([(start, 0)]);
    let mut transitions = Vec::new();
    let mut done = 0;
    while let Some(&state) = states.get(done) {
        for &first in &classes {
            let next = expressions.derive(state, first)?;
            transitions.push(*numbers.entry(next).or_insert_with(|| {
                states.push(next);
                states.len() as u32 - 1
            }));
        }
        if states.len() > max_states.saturating_add(1) {
            return None;
        }
        done += 1;
    }
    let accepting = states.iter().map(|&state| expressions.accepts_empty[state as usize]).collect();
    Some(Automaton::new(classes, transitions, accepting))
}

impl Expressions {
    fn intern(&mut self, node: Node) -> Id {
        if let Some(&id) = self.ids.get(&node) {
            return id;
        }
        let accepts = |id: &Id| self.accepts_empty[*id as usize];
        let accepts_empty = match &node {
            Node::Empty => true,
            Node::Class(_) => false,
            Node::Concat(first, rest) => accepts(first) && accepts(rest),
            Node::Repeat(_, min, _) => *min == 0,
            Node::Or(ids) => ids.iter().any(accepts),
            Node::And(ids) => ids.iter().all(accepts),
            Node::Not(id) => !accepts(id),
        };
        let id = self.nodes.len() as Id;
        self.accepts_empty.push(accepts_empty);
        self.nodes.push(node.clone());
        self.ids.insert(node, id);
        id
    }

    fn add(&mut self, syntax: &Syntax) -> Id {
        match syntax {
            Syntax::Class(ranges) => self.intern(Node::Class(ranges.clone())),
            Syntax::AnyString => ANYTHING,
            Syntax::Sequence(items) => items.iter().rev().fold(EMPTY, |rest, item| {
                let first = self.add(item);
                self.concat(first, rest)
            }),
            Syntax::Union(items) | Syntax::Intersection(items) => {
                let ids = items.iter().map(|item| self.add(item)).collect();
                self.combine(ids, matches!(syntax, Syntax::Union(_)))
            }
            Syntax::Complement(inner) => {
                let inner = self.add(inner);
                self.not(inner)
            }
            Syntax::Repeat { inner, min, max } => {
                let inner = self.add(inner);
                self.repeat(inner, *min, *max)
            }
        }
    }

    /// The first code point of each range that no expression tells apart.
    fn classes(&self) -> Vec<u32> {
        let mut starts = vec![0];
        for node in &self.nodes {
            if let Node::Class(ranges) = node {
                starts.extend(ranges.iter().flat_map(|&(start, end)| [start, end]));
            }
        }
        starts.retain(|&start| start < END);
        starts.sort_unstable();
        starts.dedup();
        starts
    }

    fn concat(&mut self, first: Id, rest: Id) -> Id {
        match (first, rest) {
            (NOTHING, _) | (_, NOTHING) => NOTHING,
            (EMPTY, other) | (other, EMPTY) => other,
            _ => self.intern(Node::Concat(first, rest)),
        }
    }

    fn repeat(&mut self, inner: Id, min: u32, max: Option<u32>) -> Id {
        if max == Some(0) {
            return EMPTY;
        }
        let min = if self.accepts_empty[inner as usize] { 0 } else { min };
        self.intern(Node::Repeat(inner, min, max))
    }

    fn not(&mut self, inner: Id) -> Id {
        match self.nodes[inner as usize] {
            Node::Not(original) => original,
            _ => self.intern(Node::Not(inner)),
        }
    }

    /// The union of `ids`, or else their intersection.
    fn combine(&mut self, ids: Vec<Id>, union: bool) -> Id {
        let (neutral, absorbing) = if union { (NOTHING, ANYTHING) } else { (ANYTHING, NOTHING) };
        let mut flat = Vec::new();
        for id in ids {
            match (&self.nodes[id as usize], union) {
                _ if id == absorbing => return absorbing,
                _ if id == neutral => {}
                (Node::Or(inner), true) | (Node::And(inner), false) => flat.extend(inner),
                _ => flat.push(id),
            }
        }
        self.steps_left = self.steps_left.saturating_sub(flat.len() / 8);
        flat.sort_unstable();
        flat.dedup();
        match flat[..] {
            [] => neutral,
            [only] => only,
            _ => self.intern(if union { Node::Or(flat) } else { Node::And(flat) }),
        }
    }

    /// What is left to match of `id` after the character `c`, or `None` when out of steps.
    fn derive(&mut self, mut id: Id, c: u32) -> Option<Id> {
        cancel::check();
        let mut choices = Vec::new();
        // A loop along the sequence, so that recursion follows only the pattern's nesting.
        loop {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let derived = match &self.nodes[id as usize] {
                _ if id == NOTHING || id == ANYTHING => id,
                Node::Empty => NOTHING,
                Node::Class(ranges) => {
                    let range = ranges.get(ranges.partition_point(|range| range.1 <= c));
                    if range.is_some_and(|range| range.0 <= c) { EMPTY } else { NOTHING }
                }
                &Node::Concat(first, rest) => {
                    let derived = self.derive_before(first, rest, c)?;
                    if self.accepts_empty[first as usize] {
                        choices.push(derived);
                        id = rest;
                        continue;
                    }
                    derived
                }
                &Node::Repeat(inner, min, max) => {
                    let rest = self.repeat(inner, min.saturating_sub(1), max.map(|max| max - 1));
                    self.derive_before(inner, rest, c)?
                }
                node @ (Node::Or(ids) | Node::And(ids)) => {
                    let union = matches!(node, Node::Or(_));
                    let derived = ids.clone().into_iter().map(|id| self.derive(id, c));
                    let derived = derived.collect::<Option<_>>()?;
                    self.combine(derived, union)
                }
                &Node::Not(inner) => {
                    let derived = self.derive(inner, c)?;
                    self.not(derived)
                }
            };
            if choices.is_empty() {
                return Some(derived);
            }
            choices.push(derived);
            return Some(self.combine(choices, true));
        }
    }

    /// The derivative of `first`, then `rest`. Unions are lifted out, where duplicates merge.
    fn derive_before(&mut self, first: Id, rest: Id, c: u32) -> Option<Id> {
        let derived = self.derive(first, c)?;
        let Node::Or(choices) = &self.nodes[derived as usize] else {
            return Some(self.concat(derived, rest));
        };
        self.steps_left = self.steps_left.checked_sub(choices.len())?;
        let lifted = choices.clone().into_iter().map(|id| self.concat(id, rest)).collect();
        Some(self.combine(lifted, true))
    }
}
