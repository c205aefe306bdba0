//! The ranks of an MPI job, as a [`Communicator`].

use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator as _, CommunicatorCollectives};

use crate::{Communicator, Error, Reduce, Result};

/// MPI counts in 32 bits, so longer messages go in parts.
const MAX_MESSAGE_LENGTH: usize = 1 << 26;

/// This process's part in an MPI job.
///
/// Dropping it without [`World::finish`], as an error or a panic does, ends every rank, so that none waits for ever.
pub struct World(Option<Universe>);

struct AllReduce;

impl Reduce for AllReduce {
    fn rank(&self) -> usize {
        SimpleCommunicator::world().rank() as usize
    }

    fn ranks(&self) -> usize {
        SimpleCommunicator::world().size() as usize
    }

    fn sum(&self, values: &mut [f64]) {
        for part in values.chunks_mut(MAX_MESSAGE_LENGTH) {
            let own = part.to_vec();
            SimpleCommunicator::world().all_reduce_into(&own[..], part, SystemOperation::sum());
        }
    }
}

impl World {
    /// Starts MPI, which a process can do once.
    pub fn join() -> Result<Self> {
        // A fit makes its exchanges from whichever of rayon's threads it is on.
        match mpi::initialize_with_threading(mpi::Threading::Serialized) {
            Some((universe, level)) if level >= mpi::Threading::Serialized => Ok(Self(Some(universe))),
            Some(_) => Err(Error::Unsupported("this MPI library was built without support for threads".into())),
            None => Err(Error::Unsupported("MPI has already been started".into())),
        }
    }

    /// All ranks of the job, for [`Data::among`](crate::Data::among).
    pub fn team(&self) -> Communicator<'_> {
        Communicator::new(&AllReduce)
    }

    /// Leaves the job after success.
    pub fn finish(mut self) {
        self.0.take();
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Some(universe) = &self.0 {
            universe.world().abort(1);
        }
    }
}
