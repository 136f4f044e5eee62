//! One number of one aggregation below the groups, for every group.

use shoal_search::table::{Cell, Cells, CellsBuilder};

use crate::answer::{Object, render_into};
use crate::part::{Moments, Part, PartColumn};
use crate::reduce::Reducer;
use crate::spec::{NamedSpec, Spec};
use crate::statistic::Stats;
use crate::{Rendering, Result};

/// `shards` has the aggregation's parts on each shard that was not skipped. A group is a list of
/// shards, each with a place among its parts.
pub(super) fn cells<'g>(
    named: &NamedSpec,
    pointer: &str,
    shards: &[Option<&PartColumn>],
    groups: impl Iterator<Item = &'g [(u32, u32)]>,
) -> Result<Cells> {
    let mut cells = CellsBuilder::default();
    let members = |group: &'g [(u32, u32)]| {
        group.iter().filter_map(|&(shard, at)| Some((shards[shard as usize]?, at as usize)))
    };
    if let Spec::Stats(stats) = &named.spec {
        let name =
            pointer.strip_prefix('/').filter(|&name| name != "value").unwrap_or(stats.name());
        if let [Some(PartColumn::Moments(columns))] = shards {
            // Reading the arrays in their order spares a cache miss in each for every group.
            (0..columns.len()).try_for_each(|at| {
                statistic(stats, name, &columns.get(at)).map(|cell| cells.push(cell))
            })?;
            cells.push(statistic(stats, name, &columns.get(columns.len()))?);
            let places = groups.map(|group| group[0].1.min(columns.len() as u32));
            return Ok(cells.finish().take(&places.collect::<Vec<_>>()));
        }
        for group in groups {
            let moments = members(group).map(|(column, at)| moments(column, at));
            let moments = moments.reduce(|all, more| all.merged(&more)).unwrap_or_default();
            cells.push(statistic(stats, name, &moments)?);
        }
        return Ok(cells.finish());
    }
    let rendering = Rendering { typed_keys: false, total_as_int: false, max_buckets: usize::MAX };
    let (reducer, mut parts) = (Reducer::new(rendering), Vec::new());
    for group in groups {
        parts.clear();
        parts.extend(members(group).filter_map(|(column, at)| match column {
            PartColumn::Each(parts) => Some(&parts[at]),
            PartColumn::Moments(_) => None,
        }));
        if let Spec::Cardinality(spec) = &named.spec {
            cells.push(Cell::unsigned(spec.count(&parts)));
            continue;
        }
        let answer = named.reduce(parts.iter().copied().cloned().collect(), &reducer)?;
        let mut rendered = Object::new();
        render_into(&mut rendered, vec![answer], false);
        cells.push(rendered[&named.name].pointer(pointer).map_or(Cell::Null, Cell::of));
    }
    Ok(cells.finish())
}

#[inline]
fn moments(column: &PartColumn, at: usize) -> Moments {
    match column {
        PartColumn::Moments(columns) => columns.get(at),
        PartColumn::Each(parts) => match &parts[at] {
            Part::Moments(moments) => *moments,
            _ => Moments::default(),
        },
    }
}

#[inline(always)]
fn statistic(stats: &Stats, name: &str, moments: &Moments) -> Result<Cell<'static>> {
    if let Some(exact) = moments.whole.map(|whole| whole.number(name)).transpose()?.flatten() {
        return Ok(Cell::of_number(&exact));
    }
    Ok(match name {
        "count" | "value_count" => Cell::unsigned(moments.count),
        "sum" if moments.count == 0 => Cell::Null,
        "sum" => Cell::double(moments.sum.value()),
        "min" => Cell::double(moments.min),
        "max" => Cell::double(moments.max),
        _ => Cell::double(stats.measure(moments, name)),
    })
}
