#!/usr/bin/env bash
# LangTail on S3DIS: the paper's scores beside ours on each held-out area, and their mean.
#
#   shell/s3dis.sh DATA OUT                 Area 5
#   shell/s3dis.sh DATA OUT 1 2 3 4 5 6     six-fold
#
# DATA holds Area_1 to Area_6. S3DIS has no photos, so its views are rendered. docs/datasets.md has the options.
# What OUT already holds is not made again.
# shellcheck source=shell/datasets/common.sh
source "$(dirname "$0")/datasets/common.sh"
(($# >= 2)) || fail "give the data set's folder and a folder to work in"
data=$1 out=$2
shift 2
(($#)) || set -- 5
for area; do
    [[ $area == [1-6] && -d $data/Area_$area ]] || fail "$data has no Area_$area; give the folder that holds the areas"
done

mkdir -p "$out"
tool rooms "$data" "$out/rooms" >"$out/rooms.txt"
folds=() reports=()
for area; do
    fold=$out/area-$area held_out="/Area_${area}_[^/]*$"
    mkdir -p "$fold"
    grep "$held_out" "$out/rooms.txt" >"$fold/val.txt" || fail "Area_$area has no room"
    grep -v "$held_out" "$out/rooms.txt" >"$fold/train.txt" || fail "$data has no other area to learn from"
    : >"$fold/test.txt"

    # shellcheck disable=SC2086
    ou3d render - --scene indoor -o "$out/views" --skip-existing ${VIEW_OPTIONS-} <"$fold/train.txt" >"$fold/views.txt"
    learn_from "$fold/views.txt" "$out" "$fold" 0.05 120,40,12
    label_and_score s3dis 12 indoor "$out/rooms" "$fold"
    table "s3dis-$area" "$fold"/{hungarian,majority,held-out}.json
    folds+=("s3dis-$area") reports+=("$fold"/{hungarian,majority,held-out}.json)
done
(($# == 1)) || table "${folds[*]}" "${reports[@]}"
