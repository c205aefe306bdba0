use rand::RngExt;
use sparsegp_core::{Data, OwnedData, Random};

/// Minibatches that cover the rows once per epoch, in a fresh order. The shuffle advances with the batches, so
/// no step costs more than its own rows.
pub(super) struct Batches<'a> {
    data: Data<'a>,
    order: Vec<usize>,
    next: usize,
    size: usize,
    random: Random,
}

impl<'a> Batches<'a> {
    /// Batches of at most `max_size` rows, evened out so that the last of an epoch is not a sliver.
    pub fn new(data: Data<'a>, max_size: usize, random: Random) -> Self {
        let size = data.rows().div_ceil(data.rows().div_ceil(max_size));
        Self { data, order: (0..data.rows()).collect(), next: 0, size, random }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn per_epoch(&self) -> usize {
        self.order.len().div_ceil(self.size)
    }

    pub fn draw(&mut self) -> OwnedData {
        let n = self.order.len();
        let rows = self.next..n.min(self.next + self.size);
        rows.clone().for_each(|position| self.order.swap(position, self.random.random_range(position..n)));
        self.next = rows.end % n;
        self.data.gather(&self.order[rows])
    }
}
