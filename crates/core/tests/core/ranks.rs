//! Rows partitioned among ranks, which are threads here.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use sparsegp_core::{Communicator, Data, Reduce};

/// A channel to and from every rank. A rank that panics closes its channels, so the others fail instead of waiting.
struct MockNetwork {
    rank: usize,
    senders: Vec<Sender<Vec<f64>>>,
    receivers: Mutex<Vec<Receiver<Vec<f64>>>>,
}

impl Reduce for MockNetwork {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.senders.len()
    }

    fn sum(&self, values: &mut [f64]) {
        self.senders.iter().for_each(|sender| sender.send(values.to_vec()).unwrap());
        values.fill(0.0);
        for receiver in self.receivers.lock().unwrap().iter() {
            values.iter_mut().zip(receiver.recv().unwrap()).for_each(|(sum, value)| *sum += value);
        }
    }
}

/// Runs `test` on each rank, whose inputs and targets are the given values.
fn run_on_ranks(partitions: &[Vec<f64>], test: impl Fn(Data<'_>) + Sync) {
    let mut networks: Vec<_> = (0..partitions.len())
        .map(|rank| MockNetwork { rank, senders: Vec::new(), receivers: Mutex::default() })
        .collect();
    for (from, to) in (0..partitions.len()).flat_map(|from| (0..partitions.len()).map(move |to| (from, to))) {
        let (sender, receiver) = channel();
        networks[from].senders.push(sender);
        networks[to].receivers.get_mut().unwrap().push(receiver);
    }
    let test = &test;
    std::thread::scope(|scope| {
        for (network, values) in networks.into_iter().zip(partitions) {
            scope.spawn(move || test(Data::new(values, values).unwrap().among(Communicator::new(&network))));
        }
    });
}

/// Checks rows whose value is their expected global index.
fn assert_global_indices(data: Data<'_>, total_rows: usize) {
    let expected: Vec<usize> = data.x().col(0).iter().map(|&value| value as usize).collect();
    assert_eq!(data.total_rows(), total_rows);
    assert_eq!((0..data.rows()).map(|row| data.global_index(row)).collect::<Vec<_>>(), expected);
    for index in 0..=total_rows {
        assert_eq!(data.find_local_row(index), expected.iter().position(|&own| own == index), "index {index}");
    }
    let reversed: Vec<usize> = (0..total_rows).rev().collect();
    assert!(data.all_gather_rows(&reversed).view().y().col(0).iter().map(|&value| value as usize).eq(reversed));
}

#[test]
fn round_robin_rows_keep_their_original_indices() {
    for (rank_count, total_rows) in (1..=3).flat_map(|ranks| [3, 7, 8, 9].map(|rows| (ranks, rows))) {
        let partition = |rank| (rank..total_rows).step_by(rank_count).map(|index| index as f64).collect();
        run_on_ranks(&(0..rank_count).map(partition).collect::<Vec<_>>(), |data| {
            assert_global_indices(data, total_rows)
        });
    }
}

#[test]
fn surplus_rows_come_last_in_rank_order() {
    let partitions = [vec![0.0, 3.0, 6.0, 7.0], vec![1.0, 4.0], vec![2.0, 5.0, 8.0, 9.0, 10.0]];
    run_on_ranks(&partitions, |data| assert_global_indices(data, 11));
}
