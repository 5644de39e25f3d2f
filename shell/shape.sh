#!/usr/bin/env bash
# Rebuild the shape networks and the weights of the evidence in this clone. Run it again to resume.
#
#   [SEED=0] [SCALE=1] shell/shape.sh WORK_DIR CLOUD...
#
# SCALE multiplies the surveys and the steps. The clouds' labels are never read; docs/shape.md lists those that the
# shipped aerial network learnt from.
set -euo pipefail
[[ $# -ge 2 ]] || { sed -n '2,7s/^# \?//p' "$0" >&2; exit 2; }
work=$1 seed=${SEED:-0} scale=${SCALE:-1} here=$(dirname "$0")
shift
mkdir -p "$work"

learn() { # NAME KIND SURVEYS STEPS OPTION...
    [[ -e $work/$1.safetensors ]] && return
    python "$here/shape/learn.py" "$2" "$work/partial.safetensors" --surveys $(($3 * scale)) --steps $(($4 * scale)) "${@:5}"
    mv "$work/partial.safetensors" "$work/$1.safetensors"
}

aerial=(--batch 10 --crop 12000)
learn first aerial 420 2000 --seed "$seed" "${aerial[@]}" --rate 0.01
start=(--start "$work/first.safetensors")
learn second aerial 540 3040 --seed $((seed + 1)) "${aerial[@]}" --rate 0.007 "${start[@]}" "$@"
learn third aerial 540 3000 --seed $((seed + 2)) "${aerial[@]}" --rate 0.005 --start "$work/second.safetensors" "$@"
learn fourth aerial 640 3600 --seed $((seed + 3)) "${aerial[@]}" --rate 0.005 --start "$work/third.safetensors" \
    --keep 0.5 "$@"
learn fifth aerial 640 3100 --seed $((seed + 4)) "${aerial[@]}" --rate 0.003 --start "$work/fourth.safetensors" \
    --keep 0.33 "$@"
learn sixth aerial 440 1800 --seed $((seed + 5)) "${aerial[@]}" --rate 0.003 --start "$work/fifth.safetensors" \
    --keep 0.5 "$@"
learn seventh aerial 400 1600 --seed $((seed + 6)) "${aerial[@]}" --rate 0.003 --start "$work/sixth.safetensors" "$@"
# A round that learns walled terraces takes some real roofs for ground, so the round before it reminds it of those.
reminded=("${aerial[@]}" --seed $((seed + 7)) --rate 0.0008 --teacher "$work/sixth.safetensors")
learn eighth aerial 200 320 "${reminded[@]}" --real-share 0.4 --start "$work/seventh.safetensors" "$@"
learn aerial aerial 200 320 "${reminded[@]}" --real-share 0.5 --start "$work/eighth.safetensors" --keep 0.5 --last "$@"
learn street street 560 3200 --seed "$seed" --batch 4 --crop 36000 --rate 0.01
learn indoor indoor 700 2400 --seed "$seed" --batch 6 --crop 24000 --rate 0.008 "${start[@]}"

cp "$work"/{aerial,street,indoor}.safetensors "$here/../ou3d/networks/"
python "$here/shape/fit.py" "$seed" >"$work/fitted.toml"
cp "$work/fitted.toml" "$here/../ou3d/evidence/fitted.toml"
