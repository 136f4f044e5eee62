//! Asking for memory before it is read.

/// Starts bringing the head of `bytes` into the cache. It does nothing but on x86-64.
#[inline]
pub fn prefetch(bytes: &[u8]) {
    const LINE: usize = 64;
    const LINES: usize = 4;
    for byte in bytes.iter().step_by(LINE).take(LINES) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a prefetch cannot fault.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast());
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = byte;
    }
}
