//! Triangular solves from the right, with the rows partitioned among threads.

use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};
use faer::{MatMut, MatRef, Par};

use crate::blocks::{map_tasks, partition_rows, split_rows, task_count};

fn solve_in_partitions(rows: MatMut<'_, f64>, par: Par, solve: &(dyn Fn(MatMut<'_, f64>) + Sync)) {
    let parts = partition_rows(rows.nrows(), task_count(rows.nrows() as f64 * (rows.ncols() as f64).powi(2), par));
    map_tasks(split_rows(rows, parts), |(_, rows)| solve(rows.transpose_mut()));
}

/// A ← A U⁻¹.
pub(super) fn divide_by_upper(rows: MatMut<'_, f64>, upper: MatRef<'_, f64>, par: Par) {
    solve_in_partitions(rows, par, &|columns| solve_lower_triangular_in_place(upper.transpose(), columns, Par::Seq));
}

/// A ← A L⁻¹.
pub(super) fn divide_by_lower(rows: MatMut<'_, f64>, lower: MatRef<'_, f64>, par: Par) {
    solve_in_partitions(rows, par, &|columns| solve_upper_triangular_in_place(lower.transpose(), columns, Par::Seq));
}
