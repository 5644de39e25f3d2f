#!/usr/bin/env bash
# Label a survey as a SLURM job array, with a merge that waits for it. Run it on a login node.
#
#   shell/slurm_array.sh WORK_DIR OUT_DIR "ground,vegetation,building" CLOUD...
#
# SHARDS (default 100) bounds the number of tasks, and ARRAY=3,7 submits only those. TILE_OPTIONS go to `ou3d tile`.
# sbatch's own variables apply as usual: SBATCH_PARTITION, SBATCH_TIMELIMIT, SBATCH_GRES, SBATCH_MEM_PER_NODE.
set -euo pipefail
[[ $# -ge 4 ]] || { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
export OU3D_WORK=$1 OU3D_OUT=$2 OU3D_CLASSES=$3  # as variables, so that no phrase is ever read as shell
shift 3

ou3d models --fetch >&2  # compute nodes may be offline
read -ra tile_options <<<"${TILE_OPTIONS:-}"
OU3D_MANIFEST=$(ou3d tile "$@" -o "$OU3D_WORK/tiles" --shards "${SHARDS:-100}" --skip-existing "${tile_options[@]}")
export OU3D_MANIFEST
shards=$(ou3d info "$OU3D_MANIFEST" | awk '$1 == "shards" { print $2; exit }')
mkdir -p "$OU3D_WORK/logs" "$OU3D_WORK/labels" "$OU3D_OUT"

array=$(
    sbatch --parsable --job-name ou3d --array "${ARRAY:-0-$((shards - 1))}" --cpus-per-task "${CPUS:-2}" \
        --requeue --open-mode append --output "$OU3D_WORK/logs/%a.log" <<'TASK'
#!/usr/bin/env bash
exec ou3d segment "$OU3D_MANIFEST" --shard "$SLURM_ARRAY_TASK_ID" --classes "$OU3D_CLASSES" \
    -o "$OU3D_WORK/labels" --features "$OU3D_WORK/features" --skip-existing --overwrite
TASK
)
# After any outcome, not only success: merge writes the clouds that are whole and names the shards to run again.
sbatch --parsable --job-name ou3d-merge --dependency "afterany:${array%%;*}" --output "$OU3D_WORK/logs/merge.log" <<'TASK'
#!/usr/bin/env bash
exec ou3d merge "$OU3D_MANIFEST" "$OU3D_WORK/labels" -o "$OU3D_OUT" --skip-existing
TASK
