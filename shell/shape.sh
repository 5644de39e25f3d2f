#!/usr/bin/env bash
# Rebuild the shape network and the weights of the evidence in this clone. Run it again to resume.
#
#   [SEED=0] [PROCESSES=1] shell/shape.sh WORK_DIR CLOUD...
#
# The clouds' labels are never read. docs/shape.md lists those that the shipped network learnt from.
set -euo pipefail
[[ $# -ge 2 ]] || { sed -n '2,6s/^# \?//p' "$0" >&2; exit 2; }
work=$1 seed=${SEED:-0} processes=${PROCESSES:-1} here=$(dirname "$0")
shift
steps=$here/shape/steps.py
learn() { torchrun --standalone --nproc-per-node "$processes" "$steps" learn "$@"; }
simulate() { seq 0 100 $(($2 - 100)) | xargs -P "$(nproc)" -I {} python "$steps" simulate "$1" "$seed" {} 100; }

simulate "$work/simulated" 1600
learn "$work/simulated.safetensors" "$seed" 7000 0.01 "$work/simulated"

simulate "$work/rare" 400
learn "$work/widened.safetensors" $((seed + 1)) 1600 0.004 "$work"/{simulated,rare} --start "$work/simulated.safetensors"

simulate "$work/lakes" 200
python "$steps" teach "$work/real" "$seed" "$work/widened.safetensors" "$@"
learn "$work/adapted.safetensors" $((seed + 2)) 1400 0.002 "$work"/{simulated,simulated,rare,rare,real,real,lakes} \
    --start "$work/widened.safetensors"

simulate "$work/strips" 200
learn "$work/final.safetensors" $((seed + 3)) 800 0.0012 "$work"/{simulated,simulated,rare,rare,real,real,lakes,strips,strips} \
    --start "$work/adapted.safetensors"

cp "$work/final.safetensors" "$here/../ou3d/networks/shape.safetensors"
python "$here/shape/fit.py" "$seed" >"$work/fitted.toml"
cp "$work/fitted.toml" "$here/../ou3d/evidence/fitted.toml"
