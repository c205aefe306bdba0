//! Thread pools that stay usable after a fork.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use pyo3::Python;
use pyo3::exceptions::PyOSError;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Result;

/// The process that started rayon's global pool. A forked child inherits that pool without its threads.
static GLOBAL_POOL_OWNER: LazyLock<Option<u32>> =
    LazyLock::new(|| configure_pool(None).build_global().is_ok().then(std::process::id));

/// By process and thread count. Those of a parent process are never dropped, since their locks may be held.
type Pools = HashMap<(u32, Option<usize>), Arc<ThreadPool>>;
static POOLS: LazyLock<Mutex<Pools>> = LazyLock::new(Mutex::default);

/// joblib and batch systems limit a worker's threads through `OMP_NUM_THREADS`. Zero stands for one for each core.
fn configure_pool(thread_count: Option<usize>) -> ThreadPoolBuilder {
    let read_variable = |name| std::env::var(name).ok()?.parse().ok();
    let default = || read_variable("RAYON_NUM_THREADS").or_else(|| read_variable("OMP_NUM_THREADS"));
    ThreadPoolBuilder::new().num_threads(thread_count.or_else(default).unwrap_or(0))
}

/// A pool that nothing else uses.
pub fn build_pool(thread_count: Option<usize>) -> Result<Arc<ThreadPool>> {
    let pool = configure_pool(thread_count).build();
    Ok(Arc::new(pool.map_err(|error| PyOSError::new_err(format!("cannot start threads: {error}")))?))
}

/// The shared pool of this process; `None` for rayon's global one. Holding the GIL keeps a fork from copying a held lock.
pub fn get_pool(_py: Python<'_>, thread_count: Option<usize>) -> Result<Option<Arc<ThreadPool>>> {
    let process = std::process::id();
    if thread_count.is_none() && *GLOBAL_POOL_OWNER == Some(process) {
        return Ok(None);
    }
    let mut pools = POOLS.lock().unwrap_or_else(PoisonError::into_inner);
    let pool = pools.get(&(process, thread_count)).cloned().map_or_else(|| build_pool(thread_count), Ok)?;
    pools.insert((process, thread_count), pool.clone());
    Ok(Some(pool))
}
