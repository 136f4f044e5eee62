//! Analysed text as a graph, in which a synonym of several words is a path of its own.

use std::rc::Rc;

use super::chinese::InnerLookup;
use crate::limits::MAX_TERMS;
use crate::{Result, too_many_terms};

/// A term of analysed text, which covers `length` positions.
#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub term: Vec<u8>,
    pub position: u32,
    pub length: u32,
    /// For a word of a Chinese field, the further ways to find it inside other words.
    pub inner_lookup: Option<Rc<InnerLookup>>,
}

impl Word {
    pub fn new(term: impl Into<Vec<u8>>, position: u32, length: u32) -> Self {
        Self { term: term.into(), position, length, inner_lookup: None }
    }

    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.term)
    }
}

/// Words are the edges. One that follows a removed word starts where that word did.
pub(super) struct Graph {
    edges: Vec<Edge>,
    end: u32,
}

struct Edge {
    from: u32,
    to: u32,
    word: Word,
}

impl Graph {
    /// `words` are in order of position, and there is at least one.
    pub fn new(words: Vec<Word>) -> Self {
        let mut edges: Vec<Edge> = Vec::with_capacity(words.len());
        for word in words {
            let from = match edges.last() {
                None => 0,
                Some(last) if last.word.position == word.position => last.from,
                Some(last) => last.word.position + 1,
            };
            edges.push(Edge { from, to: word.position + word.length.max(1), word });
        }
        // An edge that ends inside a gap goes on to the next word.
        let starts: Vec<u32> = edges.iter().map(|edge| edge.from).collect();
        let end = edges.iter().map(|edge| edge.to).max().unwrap_or(0);
        for edge in &mut edges {
            edge.to = starts
                .get(starts.partition_point(|&start| start < edge.to))
                .copied()
                .unwrap_or(end);
        }
        Self { edges, end }
    }

    /// The stretches between the nodes that every path goes through.
    pub fn sections(&self) -> Vec<(u32, u32)> {
        let mut sections: Vec<(u32, u32)> = Vec::new();
        for edge in &self.edges {
            match sections.last_mut() {
                Some((_, to)) if edge.from < *to => *to = edge.to.max(*to),
                _ => sections.push((edge.from, edge.to)),
            }
        }
        sections
    }

    pub fn whole(&self) -> (u32, u32) {
        (0, self.end)
    }

    /// Every path through a stretch, as words that follow each other but for the gaps. Paths that
    /// start alike are listed together.
    pub fn paths(&self, (start, end): (u32, u32)) -> Result<Vec<Vec<Word>>> {
        let mut paths = Vec::new();
        let mut pending = vec![(start, Vec::<Word>::new())];
        let mut words = 0;
        while let Some((node, path)) = pending.pop() {
            if path.len() > MAX_TERMS {
                return Err(too_many_terms());
            }
            if node >= end {
                words += path.len();
                if words > MAX_TERMS {
                    return Err(too_many_terms());
                }
                paths.push(path);
                continue;
            }
            let later = &self.edges[self.edges.partition_point(|edge| edge.from < node)..];
            for edge in later[..later.partition_point(|edge| edge.from == node)].iter().rev() {
                let gap = edge.word.position - edge.from;
                let position = path.last().map_or(0, |last| last.position + 1 + gap);
                let word = Word { position, length: 1, ..edge.word.clone() };
                pending.push((edge.to, path.iter().cloned().chain([word]).collect()));
            }
        }
        Ok(paths)
    }
}
