#!/usr/bin/env bash
# Distil a student on several nodes, one process per GPU. Pre-empted or out of time, it saves; submit it again to go on.
#
#   sbatch --nodes 2 --gpus-per-node 4 shell/slurm_distill.sh student.h5 features/*.features.h5
#
#SBATCH --job-name ou3d-distill
#SBATCH --ntasks-per-node 1
#SBATCH --requeue
#SBATCH --signal TERM@120
set -euo pipefail
student=$1
shift

first_node=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)
srun torchrun --nnodes "$SLURM_JOB_NUM_NODES" --nproc-per-node "${SLURM_GPUS_ON_NODE:-1}" \
    --rdzv-backend c10d --rdzv-id "$SLURM_JOB_ID" --rdzv-endpoint "${RENDEZVOUS:-$first_node:29500}" \
    -m ou3d distill "$@" -o "$student" --resume
