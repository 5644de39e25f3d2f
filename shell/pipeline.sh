#!/usr/bin/env bash
# Label a survey of any size stage by stage, on one machine. Run it again to resume, or to ask something else.
#
#   shell/pipeline.sh WORK_DIR OUT_DIR "ground,vegetation,building" CLOUD...
set -euo pipefail
[[ $# -ge 4 ]] || { sed -n '2,4s/^# \?//p' "$0" >&2; exit 2; }
work=$1 out=$2 classes=$3
shift 3

manifest=$(ou3d tile "$@" -o "$work/tiles" --skip-existing)
mkdir -p "$work/stages" "$work/features" "$work/labels" "$out"

for tile in "$work"/tiles/tile-*.h5; do
    name=$(basename "$tile" .h5)
    [[ -e $work/features/$name.features.h5 ]] && continue
    ou3d render "$tile" -o "$work/stages" --skip-existing |
        ou3d masks - -o "$work/stages" --skip-existing |
        ou3d backproject - -o "$work/stages" --skip-existing |
        ou3d fuse - -o "$work/features" >&2
    rm "$work/stages/$name".*.h5
done

ou3d query "$work"/features/*.features.h5 --classes "$classes" -o "$work/labels" --skip-existing --overwrite |
    ou3d merge "$manifest" - -o "$out" --skip-existing
