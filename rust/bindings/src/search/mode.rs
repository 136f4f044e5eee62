//! The options of a search that are not in its body.

use std::time::Duration;

use pyo3::prelude::*;
use shoal_phases::{Api, ResponseOptions, Run};

use crate::errors::Failure;

#[pyclass(module = "shoal._core.search", frozen)]
pub struct Mode {
    pub run: Run,
    pub response: ResponseOptions,
}

#[pymethods]
impl Mode {
    #[new]
    #[pyo3(signature = (
        *, api, dfs, allow_partial, allow_timed_out, default_timeout, total_as_int, typed_keys,
        named_query_scores, pre_filter_shard_size, max_buckets, scroll_id, pit_id,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn new(
        api: &str,
        dfs: bool,
        allow_partial: bool,
        allow_timed_out: bool,
        default_timeout: Option<f64>,
        total_as_int: bool,
        typed_keys: bool,
        named_query_scores: bool,
        pre_filter_shard_size: usize,
        max_buckets: usize,
        scroll_id: Option<String>,
        pit_id: Option<String>,
    ) -> PyResult<Self> {
        let as_table = api == "table";
        let api = match api {
            "search" | "table" => Api::Search,
            "msearch" => Api::MultiSearch,
            "count" => Api::Count,
            _ => return Err(Failure::illegal_argument(format!("there is no API [{api}]")).into()),
        };
        let run = Run {
            global_statistics: dfs,
            allow_partial,
            // A count has no place to say that it timed out. A scroll would skip hits for good.
            allow_timed_out: allow_timed_out && api != Api::Count && scroll_id.is_none(),
            default_timeout: default_timeout
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            exact_total: total_as_int,
            point_in_time: pit_id.is_some(),
            scroll: scroll_id.is_some(),
            as_table,
            ..Run::default()
        };
        let response = ResponseOptions {
            api,
            total_as_int,
            typed_keys,
            named_query_scores,
            pre_filter_shard_size,
            max_buckets,
            scroll_id,
            pit_id,
        };
        Ok(Self { run, response })
    }
}
