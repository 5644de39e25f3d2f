#!/usr/bin/env bash
# OpenUrban3D on SensatUrban: the paper's scores beside ours on the validation blocks, and a test submission.
#
#   shell/sensaturban.sh DATA OUT [options of ou3d segment]
#
# DATA holds train and test, or original_block_ply. What OUT already holds is not made again.
# shellcheck source=shell/datasets/common.sh
source "$(dirname "$0")/datasets/common.sh"
(($# >= 2)) || fail "give the data set's folder and a folder to work in"
data=$1 out=$2
shift 2

blocks() { # names; the authors' grid_0.200 folder has thinned copies under the same ones
    local name path
    for name; do
        for path in "$data"/{,data_release/}{original_block_ply,train,test}/"$name.ply"; do
            if [[ -f $path ]]; then
                echo "$path"
                continue 2
            fi
        done
        echo "${0##*/}: $name.ply is not in $data, and is left out" >&2
    done
}

mkdir -p "$out"
blocks birmingham_block_{1,5} cambridge_block_{7,10} >"$out/val.txt"
[[ -s $out/val.txt ]] || fail "$data has no validation block; give the folder that holds train and test"
blocks birmingham_block_{2,8} cambridge_block_{15,16,22,27} >"$out/test.txt"

names="ground,vegetation,building,wall,bridge,parking,rail,traffic road,street furniture,car,footpath,bike,water"
ask_both_ways sensaturban "$names" "$out/val.txt" "$out" "$@"
table sensaturban "$out"/{plain,tuned}.json

if [[ -s $out/test.txt ]]; then
    ou3d segment - --scheme sensaturban -o "$out/test" --scene aerial --preset "$preset" --skip-existing "$@" \
        <"$out/test.txt" |
        tool submit sensaturban "$out/tuned.json" "$out/submission.zip" "$data"
fi
