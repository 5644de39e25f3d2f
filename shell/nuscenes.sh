#!/usr/bin/env bash
# LangTail on nuScenes-lidarseg: the paper's scores beside ours on the validation scenes, and test submissions.
#
#   shell/nuscenes.sh DATA OUT val_scenes.txt
#
# DATA holds samples, lidarseg and the v1.0-* tables. The names of the validation scenes come with nuScenes' devkit.
# docs/datasets.md has the options. What OUT already holds is not made again.
# shellcheck source=shell/datasets/common.sh
source "$(dirname "$0")/datasets/common.sh"
(($# == 3)) && [[ -f $3 ]] || fail "give the data set's folder, a folder to work in, and the list of validation scenes"
data=$1 out=$2

mkdir -p "$out"
tool scans "$data" "$3" "$out"

# shellcheck disable=SC2086
ou3d photos - --scene street -o "$out/views" --skip-existing ${VIEW_OPTIONS-} <"$out/train.txt" >"$out/views.txt"
learn_from "$out/views.txt" "$out" "$out" 0.15 120,40,16
label_and_score nuscenes 16 street "$data/samples/LIDAR_TOP" "$out"
table nuscenes "$out"/{hungarian,majority,held-out}.json
submit_both nuscenes "$data" "$out"
