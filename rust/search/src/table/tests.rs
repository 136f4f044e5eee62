use std::cmp::Ordering;

use proptest::prelude::*;

use super::*;

const WORDS: [&[u8]; 4] = [b"", b"a", b"ab", b"b"];

fn column() -> impl Strategy<Value = Vec<Cell<'static>>> {
    let long = prop_oneof![-2..3i64, any::<i64>()].prop_map(Cell::Long);
    let double = (-4..5).prop_map(|halves| Cell::Double(f64::from(halves) / 2.0));
    let text = (0..WORDS.len()).prop_map(|at| Cell::Text(WORDS[at]));
    let mixed = prop_oneof![(-2..3i64).prop_map(Cell::Long), double.clone()];
    let of = |cell: BoxedStrategy<Cell<'static>>| {
        prop::collection::vec(prop_oneof![1 => Just(Cell::Null), 5 => cell], 40)
    };
    prop_oneof![of(long.boxed()), of(double.boxed()), of(text.boxed()), of(mixed.boxed())]
}

fn compare(a: Cell, b: Cell, Direction { descending, nulls_last }: Direction) -> Ordering {
    let (order, reversed) = match (a, b) {
        (Cell::Null, _) | (_, Cell::Null) => {
            ((b == Cell::Null).cmp(&(a == Cell::Null)), nulls_last)
        }
        (Cell::Long(a), Cell::Long(b)) => (a.cmp(&b), descending),
        (Cell::Text(a), Cell::Text(b)) => (a.cmp(b), descending),
        _ => (a.number().partial_cmp(&b.number()).unwrap(), descending),
    };
    if reversed { order.reverse() } else { order }
}

fn table(columns: &[Vec<Cell>]) -> Table {
    Table::new(40, columns.iter().map(|cells| Arc::new(cells.iter().copied().collect())).collect())
}

fn rows(table: &Table) -> Vec<Vec<Cell<'_>>> {
    let row = |row| table.columns().iter().map(|cells| cells.get(row)).collect();
    (0..table.rows()).map(row).collect()
}

proptest! {
    #[test]
    fn sorts_as_a_stable_comparison_sort_does(
        columns in prop::collection::vec(column(), 3),
        keys in prop::collection::vec((0..3usize, any::<bool>(), any::<bool>()), 0..3),
        limit in 0..50usize,
    ) {
        let key = |&(at, descending, nulls_last)| {
            (at, Collation::Bytes, Direction { descending, nulls_last })
        };
        let (table, order) = (table(&columns), keys.iter().map(key).collect::<Vec<_>>());
        let mut expected = rows(&table);
        expected.sort_by(|a, b| {
            let each = order.iter().map(|&(at, _, direction)| compare(a[at], b[at], direction));
            each.fold(Ordering::Equal, Ordering::then)
        });
        expected.truncate(limit);
        let sorted = table.sorted(&order, limit);
        prop_assert_eq!(rows(&sorted), expected);
    }

    #[test]
    fn distinct_keeps_the_first_of_equal_rows(columns in prop::collection::vec(column(), 1..3)) {
        let table = table(&columns).concat(&table(&columns));
        let equal = |(a, b): (&Cell, &Cell)| compare(*a, *b, Direction::default()).is_eq();
        let mut expected: Vec<Vec<Cell>> = Vec::new();
        for row in rows(&table) {
            if !expected.iter().any(|other| other.iter().zip(&row).all(equal)) {
                expected.push(row);
            }
        }
        let distinct = table.distinct();
        prop_assert_eq!(rows(&distinct), expected);
    }
}

#[test]
fn sorts_more_rows_than_one_step_takes() {
    let codes: Vec<u64> = (0..600_000u64).map(|row| row.wrapping_mul(0x9e37_79b9) % 1000).collect();
    let mut expected: Vec<u32> = (0..codes.len() as u32).collect();
    expected.sort_by_key(|&row| codes[row as usize]);
    let key = SortKey { codes, nulls: Vec::new(), direction: Direction::default() };
    assert!(sorted_rows(&[key], expected.len(), usize::MAX) == expected);
}
