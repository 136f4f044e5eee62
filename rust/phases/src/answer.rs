//! The two forms of a search's answer: Elasticsearch's JSON, or just ids and scores.

use serde_json::{Value, json};
use shoal_search::fetch::{Hits, shortest, write_json};
use shoal_search::sort::Hit;

use crate::{Error, Result, Search};

/// The URL parameters that change how an answer is written, and the ids that it hands back.
#[derive(Clone, Default)]
pub struct Shape {
    pub total_as_int: bool,
    pub typed_keys: bool,
    pub named_query_scores: bool,
    /// Skipped shards are reported only if more than this many were searched.
    pub pre_filter_shard_size: usize,
    /// The setting `search.max_buckets`.
    pub max_buckets: usize,
    pub scroll_id: Option<String>,
    pub pit_id: Option<String>,
}

/// An answer with nothing fetched but the ids.
pub struct Brief<'a> {
    pub total: Option<u64>,
    pub max_score: Option<f64>,
    /// For each hit its id, its score and its index's place in the scope.
    pub hits: Vec<(&'a str, Option<f64>, usize)>,
}

impl Search {
    pub fn brief(&self, order: &[u32]) -> Result<Brief<'_>> {
        self.brief_with(order, |shard, hit| self.id(shard, hit))
    }

    pub(crate) fn id(&self, shard: usize, hit: &Hit) -> Result<&str> {
        let segments = self.scope.shards[shard].segments()?;
        Ok(segments[hit.at.segment as usize].segment().doc_id(hit.at.doc)?)
    }

    pub(crate) fn brief_with<'a>(
        &self,
        order: &[u32],
        id: impl Fn(usize, &Hit) -> Result<&'a str>,
    ) -> Result<Brief<'a>> {
        let winners = self.winners(order);
        // Each id is two cache misses, which overlap only in a loop that does nothing else.
        let ids = winners.iter().map(|&(shard, hit)| id(shard, hit)).collect::<Result<Vec<_>>>()?;
        let hits = winners.iter().zip(ids).map(|(&(shard, hit), id)| {
            (id, hit.score.map(shortest), self.scope.shards[shard].index)
        });
        let (total, max_score) =
            (self.total().map(|total| total.value), self.max_score().map(shortest));
        Ok(Brief { total, max_score, hits: hits.collect() })
    }

    /// Runs the fetch phase, and writes the answer.
    pub fn answer(&self, order: &[u32], shape: &Shape) -> Result<Vec<u8>> {
        self.write(&self.fetch(order)?, shape)
    }

    pub(crate) fn write(&self, hits: &Hits, shape: &Shape) -> Result<Vec<u8>> {
        let sources = hits.hits.iter().map(|hit| hit.source.as_ref().map_or(0, Vec::len) + 96);
        let mut out = Vec::with_capacity(256 + sources.sum::<usize>());
        write_json(&mut out, r#"{"took":"#, &self.started.elapsed().as_millis());
        write_json(
            &mut out,
            r#","timed_out":"#,
            &self.succeeded().any(|(_, result)| result.timed_out),
        );
        if self.request.terminate_after.is_some() {
            let early = self.succeeded().any(|(_, result)| result.terminated_early);
            write_json(&mut out, r#","terminated_early":"#, &early);
        }
        for (prefix, id) in
            [(r#","_scroll_id":"#, &shape.scroll_id), (r#","pit_id":"#, &shape.pit_id)]
        {
            id.iter().for_each(|id| write_json(&mut out, prefix, id));
        }
        self.write_shards(&mut out, shape);
        out.extend(br#","hits":"#);
        hits.write(&mut out, shape.total_as_int, shape.named_query_scores);
        if let Some(aggregations) = self.aggregations(shape)? {
            write_json(&mut out, r#","aggregations":"#, &aggregations);
        }
        out.push(b'}');
        Ok(out)
    }

    fn write_shards(&self, out: &mut Vec<u8>, shape: &Shape) {
        let (total, successful) = (self.results.len(), self.succeeded().count());
        let skipped = self.succeeded().filter(|(_, result)| result.skipped).count();
        // Elasticsearch always searches one shard, and looks for others to skip only among many.
        let skipped = if total > shape.pre_filter_shard_size { skipped.min(total - 1) } else { 0 };
        write_json(out, r#","_shards":{"total":"#, &total);
        write_json(out, r#","successful":"#, &successful);
        write_json(out, r#","skipped":"#, &skipped);
        write_json(out, r#","failed":"#, &(total - successful));
        if successful < total {
            let results = self.results.iter().enumerate();
            let failures =
                results.filter_map(|(shard, it)| Some(self.failure(shard, it.as_ref().err()?)));
            write_json(out, r#","failures":"#, &failures.collect::<Value>());
        }
        out.push(b'}');
    }

    fn failure(&self, shard: usize, error: &Error) -> Value {
        let shard = &self.scope.shards[shard];
        let index = &*self.scope.indices[shard.index].settings.name;
        let reason = json!({"type": error.kind(), "reason": error.to_string(), "index": index});
        let node = if let Error::Remote(fault) = error { &fault.node } else { &*self.scope.node };
        json!({"shard": shard.number, "index": index, "node": node, "reason": reason})
    }
}
