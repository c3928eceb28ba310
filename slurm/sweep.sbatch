#!/bin/bash
# A sweep as a plain batch script, to adapt where `hpcevo submit` does not fit:
#
#   sbatch slurm/sweep.sbatch JOB -o DIR [other options of `hpcevo run`]
#
# Unlike `hpcevo submit`, it reads the job and its data afresh at each launch.
#
#SBATCH --job-name=hpcevo
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --time=4:00:00
# Ask for a warning 90 s before the limit, at which hpcevo commits and exits with 75.
#SBATCH --signal=USR2@90
#SBATCH --requeue
#SBATCH --open-mode=append

# The job needs the environment that hpcevo is installed in: activate it before sbatch, or here.
# module load python openmpi
# source "$HOME/hpcevo/.venv/bin/activate"
if [[ ${SLURM_MPI_TYPE:-none} == none ]]; then
    export SLURM_MPI_TYPE=pmi2 # pmix for Open MPI
fi

if [[ $2 != -o ]]; then
    echo "usage: sbatch sweep.sbatch JOB -o DIR [OPTION]..." >&2
    exit 2
fi

# The supervisor runs srun, and then reads the store. It requeues the job if runs are left and this launch
# stored some, whether the time ran out, a node failed or a rank was killed.
exec python3 -P -m hpcevo.cluster.supervisor --directory="$3" \
    srun --kill-on-bad-exit=1 --export=ALL --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    hpcevo run "$@"
