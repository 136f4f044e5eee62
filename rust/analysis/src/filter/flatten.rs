//! Lays the side paths of a token graph over each other, since an index has only positions.

use super::StreamFilter;
use crate::token::Stream;

pub struct FlattenGraph;

impl StreamFilter for FlattenGraph {
    fn apply(&self, stream: &mut Stream, _: &str) {
        flatten(stream);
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
