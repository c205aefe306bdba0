//! Many small problems at once, one in each lane of a vector.
//!
//! An *entry* is one number of every problem, side by side: [`count_lanes`] consecutive numbers. A symmetric matrix is
//! the entries of its lower triangle, row by row.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut, Range};

use pulp::{Simd, WithSimd};

use crate::simd::arch;

/// Numbers per cache line.
const LINE: usize = 8;

/// The numbers in this processor's widest vector: 1, 2, 4 or 8.
pub fn count_lanes() -> usize {
    struct Width;
    impl WithSimd for Width {
        type Output = usize;
        fn with_simd<S: Simd>(self, _simd: S) -> usize {
            S::F64_LANES
        }
    }
    arch().dispatch(Width)
}

/// The entries of row `i` of a triangle, up to its diagonal. A triangle of size n ends where row n would start.
#[inline(always)]
pub fn locate_row(i: usize) -> Range<usize> {
    i * (i + 1) / 2..(i + 1) * (i + 2) / 2
}

/// One thread's spare buffers, so that a batch allocates nothing.
#[derive(Debug, Default)]
pub struct BufferPool(RefCell<Vec<Vec<f64>>>);

impl BufferPool {
    /// A buffer of `length` numbers that starts on a cache line. Its contents are unspecified.
    pub fn take(&self, length: usize) -> Buffer<'_> {
        let mut spare = self.0.borrow_mut();
        let fitting = (0..spare.len()).filter(|&i| spare[i].len() >= length + LINE).min_by_key(|&i| spare[i].len());
        let values = fitting.map_or_else(|| vec![0.0; length + LINE], |index| spare.swap_remove(index));
        let offset = values.as_ptr().align_offset(LINE * size_of::<f64>()).min(LINE);
        Buffer { pool: self, values, range: offset..offset + length }
    }

    /// As [`BufferPool::take`], filled with zeros.
    pub fn take_zeros(&self, length: usize) -> Buffer<'_> {
        let mut buffer = self.take(length);
        buffer.fill(0.0);
        buffer
    }
}

/// Numbers that return to their [`BufferPool`] when dropped.
#[derive(Debug)]
pub struct Buffer<'a> {
    pool: &'a BufferPool,
    values: Vec<f64>,
    range: Range<usize>,
}

impl Deref for Buffer<'_> {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.values[self.range.clone()]
    }
}

impl DerefMut for Buffer<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.values[self.range.clone()]
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.pool.0.borrow_mut().push(std::mem::take(&mut self.values));
    }
}

/// Defines a function whose body has the vector instructions of [`arch`] as `$simd`, of the type `S`.
///
/// Everything that the body calls must be `#[inline(always)]`, so it uses loops and not closures.
#[macro_export]
macro_rules! simd_function {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident<$life:lifetime>($simd:ident, $($argument:ident: $kind:ty),*) $(-> $output:ty)? $body:block) => {
        $(#[$doc])*
        $visibility fn $name<$life>($($argument: $kind),*) $(-> $output)? {
            use $crate::simd::pulp::{Simd, WithSimd};
            struct Call<$life>($($kind),*);
            impl WithSimd for Call<'_> {
                type Output = ($($output)?);

                #[inline(always)]
                fn with_simd<S: Simd>(self, $simd: S) -> Self::Output {
                    let Self($($argument),*) = self;
                    $body
                }
            }
            $crate::simd::arch().dispatch(Call($($argument),*))
        }
    };
}
