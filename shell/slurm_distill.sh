#!/usr/bin/env bash
# Distil a student on several nodes, one process per GPU. Pre-empted or out of time, it saves; submit it again to go on.
#
#   sbatch --nodes 2 --gpus-per-node 4 --cpus-per-task 16 shell/slurm_distill.sh student.h5 features/*.features.h5
#
# A node's processes share its task's CPUs, on which they draw their crops: ask for about four for each GPU.
#
#SBATCH --job-name ou3d-distill
#SBATCH --ntasks-per-node 1
#SBATCH --cpus-per-task 2
#SBATCH --requeue
#SBATCH --signal TERM@120
set -euo pipefail
student=$1
shift

processes=${SLURM_GPUS_ON_NODE:-1} cpus=${SLURM_CPUS_PER_TASK:-1}
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$((cpus > processes ? cpus / processes : 1))}
first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun --cpus-per-task "$cpus" torchrun --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node "$processes" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "${RENDEZVOUS:-$first_node:29500}" \
    -m ou3d distill "$@" -o "$student" --resume
