//! Counting the heap. A program that wants the `peak_mb` column installs the allocator:
//!
//! ```
//! use sparsegp_experiments::memory;
//!
//! #[global_allocator]
//! static ALLOCATOR: memory::Allocator = memory::COUNTING;
//!
//! let (_, bytes) = memory::peak(|| std::hint::black_box(vec![0_u8; 1 << 20]));
//! assert!(bytes >= Some(1 << 20));
//! ```

use std::sync::atomic::{AtomicUsize, Ordering};

use peakmem_alloc::{INSTRUMENTED_SYSTEM, PeakMemAlloc, PeakMemAllocTrait};

/// The type of [`COUNTING`].
pub type Allocator = &'static PeakMemAlloc<std::alloc::System>;

/// The system's allocator, counted. Zeroed pages stay untouched, which the exact GP relies on.
pub const COUNTING: Allocator = &INSTRUMENTED_SYSTEM;

/// The bytes that were held when the count last restarted, and the peak up to then.
static HELD_BYTES: AtomicUsize = AtomicUsize::new(0);
static EARLIER_PEAK: AtomicUsize = AtomicUsize::new(0);

fn get_peak() -> usize {
    EARLIER_PEAK.load(Ordering::SeqCst).max(HELD_BYTES.load(Ordering::SeqCst) + COUNTING.get_peak_memory())
}

/// Does `work`, and gives the most bytes that it added to the heap; `None` unless [`COUNTING`] is installed.
///
/// The count covers the whole process, so calls must not overlap.
pub fn peak<T>(work: impl FnOnce() -> T) -> (T, Option<usize>) {
    HELD_BYTES.store(0, Ordering::SeqCst);
    EARLIER_PEAK.store(0, Ordering::SeqCst);
    COUNTING.reset_peak_memory();
    let result = work();
    (result, Some(get_peak()).filter(|&bytes| bytes > 0))
}

/// Does `work` within a call of [`peak`], which does not count it. `work` must free what it allocates.
pub(crate) fn exclude<T>(work: impl FnOnce() -> T) -> T {
    EARLIER_PEAK.store(get_peak(), Ordering::SeqCst);
    // The allocator reports only its peak. An untouched block of that size raises it by the bytes that are held.
    let (mut probe, probe_bytes) = (Vec::<u8>::new(), COUNTING.get_peak_memory());
    probe.try_reserve_exact(probe_bytes).ok();
    drop(std::hint::black_box(probe));
    HELD_BYTES.fetch_add(COUNTING.get_peak_memory().saturating_sub(probe_bytes), Ordering::SeqCst);
    let result = work();
    COUNTING.reset_peak_memory();
    result
}

/// Makes the allocations that a thread or the process makes only once, which would count against the first run.
pub(crate) fn allocate_thread_buffers() {
    // The matrix product keeps a buffer of twice the last cache level for each thread that has called it.
    let multiply = || {
        let matrix = faer::Mat::<f64>::ones(128, 128);
        drop(sparsegp::core::linalg::matmul(matrix.as_ref(), matrix.as_ref(), faer::Par::Seq));
    };
    multiply();
    sparsegp::core::blocks::in_pool(f64::INFINITY, || rayon::broadcast(|_| multiply()));
}
