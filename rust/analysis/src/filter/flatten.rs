//! Lays the side paths of a token graph over each other, since an index has only positions.

use foldhash::HashMap;

use super::StreamFilter;
use crate::stream::Stream;

pub struct FlattenGraph;

impl StreamFilter for FlattenGraph {
    fn may_rewrite_to(&self, _: &str) -> bool {
        false
    }

    fn apply(&self, stream: &mut Stream, _: &str) {
        flatten(stream);
        // Tokens that now share a node get the narrowest offsets there, which keeps them in order.
        let mut starts = HashMap::<u32, usize>::default();
        let mut ends = HashMap::<u32, usize>::default();
        for token in &stream.tokens {
            let start = starts.entry(token.position).or_default();
            *start = token.start.max(*start);
            let end = ends.entry(token.position + token.position_length).or_insert(token.end);
            *end = token.end.min(*end);
        }
        let mut start = 0;
        for token in &mut stream.tokens {
            start = starts[&token.position].max(start);
            token.start = start;
            token.end = ends[&(token.position + token.position_length)].max(start);
        }
    }
}

/// Moves each node to the length of the longest path that reaches it.
pub fn flatten(stream: &mut Stream) {
    let tokens = &mut stream.tokens;
    if tokens.iter().all(|token| token.position_length == 1) {
        return;
    }
    let ends = tokens.iter().map(|token| token.position + token.position_length);
    let nodes = ends.max().unwrap_or(0).max(stream.positions) as usize + 1;
    // Zero until a token reaches the node. One that none reaches follows a removed token.
    let mut depths = vec![0; nodes];
    let mut edges = tokens.iter().peekable();
    for node in 0..nodes {
        if node > 0 && depths[node] == 0 {
            depths[node] = depths[node - 1] + 1;
        }
        while let Some(token) = edges.next_if(|token| token.position as usize == node) {
            let to = node + token.position_length as usize;
            depths[to] = depths[to].max(depths[node] + 1);
        }
    }
    for token in tokens.iter_mut() {
        let to = depths[(token.position + token.position_length) as usize];
        token.position = depths[token.position as usize];
        token.position_length = to - token.position;
    }
    tokens.sort_by_key(|token| token.position);
    let used = tokens.last().map_or(0, |token| token.position + 1);
    stream.positions = depths[stream.positions as usize].max(used);
}
