use shoal_base::Memo;
use shoal_base::memory::limit;

fn build(memo: &Memo<u8>, value: u8, size: usize) -> Option<u8> {
    memo.build_if_due(10, || Ok::<_, ()>((value, size))).unwrap().map(|built| *built)
}

/// One test, since all memos share a budget.
#[test]
fn a_memo_is_built_once_it_is_paid_for_and_the_oldest_makes_room() {
    let (first, second, large) = (Memo::default(), Memo::default(), limit() / 6);
    first.spend(9);
    assert_eq!((build(&first, 1, large), first.get()), (None, None));
    first.spend(1);
    assert_eq!(build(&first, 1, large), Some(1));
    assert_eq!((build(&first, 2, large), first.get()), (None, Some(1.into())));

    second.spend(10);
    assert_eq!(build(&second, 3, large), Some(3));
    assert_eq!((first.get(), second.get()), (None, Some(3.into())));

    first.spend(10);
    assert_eq!(build(&first, 4, limit()), Some(4));
    assert_eq!((first.get(), second.get()), (None, Some(3.into())));
}
