//! Rows that are held by column: a page of SQL's hits or groups, on its way to becoming the result.

mod cells;
mod order;

use std::sync::Arc;

pub use cells::{Cast, Cell, Cells, CellsBuilder};
pub use order::{Collation, Direction, SortKey, ranks, sorted_rows};
use serde::{Deserialize, Serialize};
use shoal_base::cancel;

/// A table never changes, so tables share their columns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Table {
    rows: usize,
    columns: Vec<Arc<Cells>>,
}

impl Table {
    /// Each column must have `rows` cells.
    pub fn new(rows: usize, columns: Vec<Arc<Cells>>) -> Self {
        assert!(columns.iter().all(|cells| cells.len() == rows), "columns of one length");
        Self { rows, columns }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> &[Arc<Cells>] {
        &self.columns
    }

    /// The rows at these places, in this order.
    pub fn take(&self, rows: &[u32]) -> Self {
        let columns = self.columns.iter().inspect(|_| cancel::check_for(rows.len()));
        Self::new(rows.len(), columns.map(|cells| cells.take(rows).into()).collect())
    }

    /// The rows in which `condition` is true.
    pub fn filter(&self, condition: &Cells) -> Self {
        let passes = |&row: &u32| condition.get(row as usize) == Cell::Boolean(true);
        self.take(&(0..self.rows as u32).filter(passes).collect::<Vec<_>>())
    }

    /// These rows, followed by those of a table with the same columns.
    pub fn concat(&self, other: &Self) -> Self {
        let both = self.columns.iter().zip(&other.columns);
        let columns = both.map(|(a, b)| Arc::new(a.iter().chain(b.iter()).collect()));
        Self::new(self.rows + other.rows, columns.collect())
    }

    /// The first `limit` rows in the order of some columns. Rows that tie keep their order.
    pub fn sorted(&self, order: &[(usize, Collation, Direction)], limit: usize) -> Self {
        let key = |&(column, collation, direction): &(usize, Collation, Direction)| {
            SortKey::of(&self.columns[column], collation, direction)
        };
        self.take(&sorted_rows(&order.iter().map(key).collect::<Vec<_>>(), self.rows, limit))
    }

    /// The first of each set of equal rows, in their order.
    pub fn distinct(&self) -> Self {
        let key = |cells: &Arc<Cells>| SortKey::of(cells, Collation::Bytes, Direction::default());
        let keys: Vec<_> = self.columns.iter().map(key).collect();
        let mut rows = sorted_rows(&keys, self.rows, usize::MAX);
        rows.dedup_by(|a, b| keys.iter().all(|key| key.ties(*a, *b)));
        rows.sort_unstable();
        self.take(&rows)
    }
}

#[cfg(test)]
mod tests;
