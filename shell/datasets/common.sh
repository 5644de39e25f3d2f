# shellcheck shell=bash
# What the five benchmark scripts share. docs/datasets.md describes them.
set -euo pipefail
shopt -s nullglob inherit_errexit
here=$(dirname "${BASH_SOURCE[0]}")

tool() { "${PYTHON:-python}" "$here/tool.py" "$@"; }

fail() {
    echo "${0##*/}: error: $*" >&2
    exit 1
}

lines() { (($# == 0)) || printf '%s\n' "$@"; }

# OpenUrban3D with the classes' bare names, and with the scheme's prompts. The second question reuses the features.
# Labelled clouds keep the data set's classes, so each is its own truth.
ask_both_ways() { # scheme, its bare names, list of clouds, folder, options of segment
    local scheme=$1 names=$2 clouds=$3 out=$4 prompts
    shift 4
    ou3d segment - --scheme "$scheme" -o "$out/tuned" --features "$out/features" --skip-existing "$@" \
        <"$clouds" >"$out/tuned.txt"
    ou3d segment - --classes "$names" -o "$out/plain" --features "$out/features" --skip-existing "$@" \
        <"$clouds" >"$out/plain.txt"
    for prompts in plain tuned; do
        ou3d eval - --truth "$out/$prompts" --scheme "$scheme" --json <"$out/$prompts.txt" >"$out/$prompts.json"
    done
}

# LangTail from views to prototypes, on the training clouds alone. The *_OPTIONS are split into words on purpose.
# shellcheck disable=SC2086
learn() { # list of views files, folder for their stages, folder for the networks, voxel in metres, levels
    local views=$1 stages=$2 out=$3 voxel=$4 levels=$5
    mkdir -p "$out"
    ou3d masks - --model facebook/dinov2-small -o "$stages/masks" --skip-existing <"$views" |
        ou3d backproject - -o "$stages/hits" --skip-existing |
        ou3d fuse - -o "$stages/features" --skip-existing |
        ou3d distill - -o "$out/warm.h5" --architecture Res16FPN18 --targets plain --voxel "$voxel" \
            --skip-existing --resume ${DISTILL_OPTIONS-} >&2
    ou3d bank - --network "$out/warm.h5" -o "$out/bank.h5" --skip-existing ${BANK_OPTIONS-} <"$views" >&2
    ou3d train - --network "$out/warm.h5" --bank "$out/bank.h5" -o "$out/classes.h5" --levels "$levels" \
        --skip-existing --resume ${TRAIN_OPTIONS-} <"$views" >&2
}

# Label OUT/val.txt, and OUT/test.txt with it, twice: merged to the true number of classes, and with every prototype.
label_and_score() { # scheme, its number of classes, kind of scene, folder of truth, folder
    local scheme=$1 classes=$2 scene=$3 truth=$4 out=$5 match merge scored
    scored=$(($(wc -l <"$out/val.txt")))
    for match in hungarian majority; do
        [[ $match == hungarian ]] && merge=(--level "$classes") || merge=()
        cat "$out"/{val,test}.txt |
            ou3d query - --prototypes "$out/classes.h5" "${merge[@]}" --scene "$scene" -o "$out/$match" \
                --skip-existing >"$out/$match.txt"
        head -n "$scored" "$out/$match.txt" |
            ou3d eval - --truth "$truth" --scheme "$scheme" --match "$match" --json >"$out/$match.json"
    done
    head -n "$scored" "$out/majority.txt" |
        ou3d eval - --truth "$truth" --scheme "$scheme" --match majority --halves sides --json >"$out/held-out.json"
}

submit_both() { # benchmark, data set's folder, folder
    local match
    [[ -s $3/test.txt ]] || return 0
    for match in hungarian majority; do
        tail -n "$(($(wc -l <"$3/test.txt")))" "$3/$match.txt" |
            tool submit "$1" "$3/$match.json" "$3/submission-$match.zip" "$2"
    done
}
