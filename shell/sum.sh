#!/usr/bin/env bash
# OpenUrban3D on SUM: the paper's scores beside ours, by point and, as SUM itself scores, by the area of the faces.
#
#   [SPLIT=validate] shell/sum.sh DATA OUT [options of ou3d segment]
#
# DATA holds train, validate and test, with the textures beside the meshes. What OUT already holds is not made again.
# shellcheck source=shell/datasets/common.sh
source "$(dirname "$0")/datasets/common.sh"
(($# >= 2)) || fail "give the data set's folder and a folder to work in"
split=$1/${SPLIT:-test} out=$2
shift 2

tiles=("$split"/*.ply)
((${#tiles[@]})) || fail "$split has no .ply file; give the folder that holds train, validate and test"
mkdir -p "$out"
lines "${tiles[@]}" >"$out/tiles.txt"

ask_both_ways sum "terrain,high vegetation,building,water,vehicle,boat" "$out/tiles.txt" "$out" "$@"
reports=("$out"/{plain,tuned}.json)
if LC_ALL=C sed -n '/^element face [1-9]/{p;q}; /^end_header/q' "${tiles[0]}" | grep -q .; then # not a sampled cloud
    for prompts in plain tuned; do
        tool areas "$split" <"$out/$prompts.txt" >"$out/$prompts-by-area.json"
        reports+=("$out/$prompts-by-area.json")
    done
fi
table sum "${reports[@]}"
