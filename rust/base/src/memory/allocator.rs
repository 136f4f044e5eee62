//! Counting what each thread allocates.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;

thread_local! {
    /// The bytes that this thread has allocated, less those it has freed, since it last reserved.
    pub(super) static UNRESERVED: Cell<isize> = const { Cell::new(0) };
}

/// A global allocator that counts each thread's bytes, at about a nanosecond a call.
pub struct CountingAllocator<A>(pub A);

#[inline]
fn count(bytes: isize) {
    UNRESERVED.with(|sum| sum.set(sum.get().wrapping_add(bytes)));
}

// SAFETY: each call goes to `A` unchanged. The counter has a constant initializer and no
// destructor, so using it neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises hold for `A` too.
        unsafe { self.0.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: the caller's promises hold for `A` too.
        unsafe { self.0.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: the caller's promises hold for `A` too, which made the block.
        unsafe { self.0.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: the caller's promises hold for `A` too, which made the block.
        unsafe { self.0.dealloc(block, layout) }
    }
}
