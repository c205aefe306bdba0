//! Nearest neighbors and the maxmin ordering, in Euclidean distance.
//!
//! Squared distances are compared in single precision, and a tie goes to the smaller index. Ties on a grid then fall
//! the same way in any units, and no result depends on the shape of the tree.

mod maxmin;
mod search;
mod tree;

pub use tree::KdTree;

/// The most points that a tree can index.
pub const MAX_POINTS: usize = u32::MAX as usize;

/// A point's index and its distance from a query, ordered by distance and then by index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Neighbor(u64);

impl Neighbor {
    const FARTHEST: Self = Self(u64::MAX);

    /// `distance` must not be negative, so that its bits have its order.
    #[inline(always)]
    pub fn new(distance: f64, index: u32) -> Self {
        Self(u64::from((distance as f32).to_bits()) << 32 | u64::from(index))
    }

    /// The index of the point.
    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0 as u32
    }

    /// The distance by which it was ranked; from a [`KdTree`], the squared Euclidean distance.
    #[inline(always)]
    pub fn distance(self) -> f32 {
        f32::from_bits((self.0 >> 32) as u32)
    }
}

/// The points that may be one query's neighbors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Candidates {
    /// Every point.
    All,
    /// The points with a smaller index than this.
    Before(u32),
    /// Every point but the one with this index.
    Except(u32),
}
