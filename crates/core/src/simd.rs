//! Vector instructions, chosen at run time.

use std::sync::LazyLock;

pub use pulp;

/// The widest instruction set of this processor: AVX-512, AVX2 or NEON.
pub fn arch() -> pulp::Arch {
    static ARCH: LazyLock<pulp::Arch> = LazyLock::new(pulp::Arch::new);
    *ARCH
}

/// Runs `body` with the instructions of [`arch`].
///
/// The bound makes a closure written in the call `FnOnce`. Any other kind is called through a shim, which may be
/// left out of line and then has no vector instructions.
#[inline(always)]
pub fn dispatch<R>(body: impl FnOnce() -> R) -> R {
    arch().dispatch(body)
}

/// Compiles a loop once per instruction set and runs the widest.
///
/// Everything that the body calls must be `#[inline(always)]`, or it stays scalar.
#[macro_export]
macro_rules! vectorized {
    ($($body:tt)*) => {
        $crate::simd::dispatch(
            #[inline(always)]
            || { $($body)* },
        )
    };
}
