//! Ranks as threads of one process.

use std::sync::{Barrier, Mutex};

use sparsegp::{Communicator, Data, Reduce};

struct Network {
    barrier: Barrier,
    messages: Vec<Mutex<Vec<f64>>>,
}

struct Thread<'a>(usize, &'a Network);

impl Reduce for Thread<'_> {
    fn rank(&self) -> usize {
        self.0
    }

    fn ranks(&self) -> usize {
        self.1.messages.len()
    }

    fn sum(&self, values: &mut [f64]) {
        *self.1.messages[self.0].lock().unwrap() = values.to_vec();
        self.1.barrier.wait();
        values.fill(0.0);
        for message in &self.1.messages {
            let message = message.lock().unwrap();
            if message.len() != values.len() {
                eprintln!("the ranks have diverged");
                std::process::abort();
            }
            values.iter_mut().zip(&*message).for_each(|(sum, value)| *sum += value);
        }
        self.1.barrier.wait();
    }
}

/// What `job` gives on each rank, where `owner` assigns the rows. Ranks have different numbers of threads, and so round
/// differently, as different machines do.
pub fn on_ranks<T: Send>(
    ranks: usize,
    data: Data<'_>,
    owner: impl Fn(usize) -> usize + Sync,
    job: impl Fn(Data<'_>) -> T + Sync,
) -> Vec<T> {
    let network = Network { barrier: Barrier::new(ranks), messages: (0..ranks).map(|_| Mutex::default()).collect() };
    let run = |rank: usize| {
        let own = data.gather(&(0..data.rows()).filter(|&row| owner(row) == rank).collect::<Vec<_>>());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1 + rank % 2).build().unwrap();
        pool.install(|| job(own.view().among(Communicator::new(&Thread(rank, &network)))))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..ranks).map(|rank| scope.spawn(move || run(rank))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
