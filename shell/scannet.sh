#!/usr/bin/env bash
# LangTail on ScanNet v2: the paper's scores beside ours on the validation scans, and test submissions.
#
#   shell/scannet.sh DATA OUT scannetv2_val.txt
#
# DATA holds scans and scans_test. A training scan's frames are in its .sens file, or exported beside it. The list of
# validation scans comes with ScanNet's code. docs/datasets.md has the options. What OUT holds is not made again.
# shellcheck source=shell/datasets/common.sh
source "$(dirname "$0")/datasets/common.sh"
(($# == 3)) && [[ -f $3 ]] || fail "give the data set's folder, a folder to work in, and the list of validation scans"
data=$1 out=$2 validation=$3

mkdir -p "$out/truth"
truncate -s 0 "$out"/{train,val}.txt
for cloud in "$data"/scans/*/*_vh_clean_2.ply; do
    scan=${cloud##*/}
    if grep -qwF "${scan%_vh_clean_2.ply}" "$validation"; then
        echo "$cloud" >>"$out/val.txt"
        ln -sf "$(realpath -e "${cloud%.ply}.labels.ply")" "$out/truth/$scan"
    else
        echo "$cloud" >>"$out/train.txt"
    fi
done
[[ -s $out/train.txt && -s $out/val.txt ]] || fail "$data/scans needs scans both in $validation and not in it"
lines "$data"/scans_test/*/*_vh_clean_2.ply >"$out/test.txt"

# shellcheck disable=SC2086
ou3d photos - --scene indoor --every 20 -o "$out/views" --skip-existing ${VIEW_OPTIONS-} \
    <"$out/train.txt" >"$out/views.txt"
learn_from "$out/views.txt" "$out" "$out" 0.05 120,80,20
label_and_score scannet 20 indoor "$out/truth" "$out"
table scannet "$out"/{hungarian,majority,held-out}.json
submit_both scannet "$data" "$out"
