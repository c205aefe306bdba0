#!/bin/sh
# Runs a sweep as a Slurm job array, a shard per task. Submit it from a directory that every node can write to:
#
#     sbatch sweep.sbatch CONFIG [OPTIONS OF sparsegp sweep]
#
# Options before the script's name replace those below, as in `sbatch --array=1-32 --constraint=icelake`.
# If tasks die or run out of time, submit it again: finished runs are kept.
#
#SBATCH --job-name=sparsegp
#SBATCH --output=sparsegp-%A-%a.log
#SBATCH --array=1-8
#SBATCH --time=04:00:00
#
# A whole node for each task, so that other jobs do not disturb the timings.
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --mem=0

exec "${SPARSEGP:-sparsegp}" sweep --threads "$SLURM_CPUS_ON_NODE" "$@"
