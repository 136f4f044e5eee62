//! Checks, before anything is collected, that pipelines are in place and their paths lead to numbers.

use std::collections::VecDeque;

use foldhash::HashSet;
use shoal_base::cancel;

use crate::path::Step;
use crate::pipeline::{Operation, Pipeline};
use crate::spec::{Level, Spec};
use crate::{Error, Result};

/// Checks a level's pipelines, and puts each after those that it reads.
pub(crate) fn arrange(level: &mut Level, parent: Option<&Spec>) -> Result<()> {
    for pipeline in &level.pipelines {
        check(pipeline, level, parent).map_err(|fault| {
            Error::Misplaced(format!("the pipeline aggregation [{}] {fault}", pipeline.name))
        })?;
    }
    let mut waiting = std::mem::take(&mut level.pipelines);
    // A series has to see the buckets before they are sorted and cut.
    waiting.sort_by_key(|pipeline| matches!(pipeline.operation, Operation::Sort(_)));
    let mut names: HashSet<_> = waiting.iter().map(|pipeline| pipeline.name.clone()).collect();
    let mut waiting = VecDeque::from(waiting);
    while !waiting.is_empty() {
        let is_ready = |pipeline: &Pipeline| {
            cancel::check();
            !pipeline.inputs().iter().any(|input| names.contains(&input.path.steps[0].name))
        };
        let Some(ready) = waiting.iter().position(is_ready) else {
            return Err(Error::Misplaced(format!(
                "the path of [{}] leads round in a circle",
                waiting[0].name
            )));
        };
        names.remove(&waiting[ready].name);
        level.pipelines.extend(waiting.remove(ready));
    }
    Ok(())
}

fn check(pipeline: &Pipeline, level: &Level, parent: Option<&Spec>) -> Result<(), String> {
    match (&pipeline.operation, parent) {
        (Operation::Series(_), Some(Spec::Histogram(histogram))) if histogram.min_count > 0 => {
            return Err("needs a histogram whose [min_doc_count] is 0".into());
        }
        (Operation::Series(_), Some(Spec::Histogram(_))) => {}
        (Operation::Series(_), _) => {
            return Err("must be inside a [histogram] or a [date_histogram]".into());
        }
        (Operation::Sort(_), _) if !parent.is_some_and(Spec::has_many_buckets) => {
            return Err("must be inside an aggregation that has many buckets".into());
        }
        _ => {}
    }
    let many = matches!(pipeline.operation, Operation::Summary(_));
    match pipeline
        .inputs()
        .into_iter()
        .find(|input| !leads_to_number(level, &input.path.steps, many))
    {
        Some(input) if many => Err(format!(
            "has the path [{}], which must name an aggregation with many buckets and then one number in each",
            input.path.text
        )),
        Some(input) => {
            Err(format!("has the path [{}], which does not lead to one number", input.path.text))
        }
        None => Ok(()),
    }
}

/// If `many`, the path has yet to pass through all the buckets of an aggregation.
fn leads_to_number(level: &Level, steps: &[Step], many: bool) -> bool {
    let Some((step, rest)) = steps.split_first() else { return !many };
    cancel::check_for(level.pipelines.len() + level.specs.len());
    let (key, ends) = (step.key.as_deref(), rest.is_empty() && !many);
    if let Some(pipeline) = level.pipelines.iter().find(|pipeline| pipeline.name == step.name) {
        return ends && pipeline.has_number(key);
    }
    let Some((_, named)) = level.find(&step.name) else {
        return ends && key.is_none() && matches!(&*step.name, "_count" | "_key");
    };
    match (&named.spec, key) {
        (Spec::Single(_), None) => leads_to_number(&named.below, rest, many),
        (Spec::Single(_), Some(key)) => ends && matches!(key, "_count" | "doc_count"),
        (spec, _) if !spec.has_many_buckets() => ends && spec.as_reduce().has_number(key),
        (_, Some("_bucket_count")) => ends,
        (_, Some("_count")) => many && rest.is_empty(),
        (_, Some(_)) => step.bucket().is_some() && leads_to_number(&named.below, rest, many),
        (_, None) if many => !rest.is_empty() && leads_to_number(&named.below, rest, false),
        (_, None) => matches!(rest, [only] if only.name == "_bucket_count"),
    }
}
