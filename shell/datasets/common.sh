# shellcheck shell=bash
# What the five benchmark scripts share. docs/datasets.md describes them.
set -euo pipefail
shopt -s nullglob inherit_errexit
here=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=shell/langtail.sh
source "$here/../langtail.sh"

tool() { "${PYTHON:-python}" "$here/tool.py" "$@"; }

# The paper's scores beside ours, which are labelled with their preset and with any options in `ran`.
table() { tool table --preset "$preset" --options="${ran-}" "$@"; }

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
    [[ ! " $* " =~ \ --preset[\ =]([a-z]+) ]] || preset=${BASH_REMATCH[1]}
    ran=$*
    set -- --scene aerial --preset "$preset" "$@"
    ou3d segment - --scheme "$scheme" -o "$out/tuned" --features "$out/features" --skip-existing "$@" \
        <"$clouds" >"$out/tuned.txt"
    ou3d segment - --classes "$names" -o "$out/plain" --features "$out/features" --skip-existing "$@" \
        <"$clouds" >"$out/plain.txt"
    for prompts in plain tuned; do
        ou3d eval - --truth "$out/$prompts" --scheme "$scheme" --json <"$out/$prompts.txt" >"$out/$prompts.json"
    done
}

# LangTail on the training clouds alone. As in the paper, a 3D network labels the others with no pictures.
learn_from() { # list of views files, folder for their stages, folder for the networks, the paper's voxel, levels
    local voxel=
    [[ $preset != paper ]] || voxel="--voxel $4"
    ran="${VIEW_OPTIONS:+views $VIEW_OPTIONS; }${DISTILL_OPTIONS:+distill $DISTILL_OPTIONS; }"
    ran+="${BANK_OPTIONS:+bank $BANK_OPTIONS; }${TRAIN_OPTIONS:+train $TRAIN_OPTIONS}"
    DISTILL_OPTIONS="$voxel ${DISTILL_OPTIONS-}" TRAIN_OPTIONS="--levels $5 ${TRAIN_OPTIONS-}" \
        learn "$(<"$1")" "$(<"$1")" "$2/dino" "$3"
}

# Label OUT/val.txt, and OUT/test.txt with it, twice: merged to the true number of classes, and with every prototype.
label_and_score() { # scheme, its number of classes, kind of scene, folder of truth, folder
    local scheme=$1 classes=$2 scene=$3 truth=$4 out=$5 match merge scored
    scored=$(($(wc -l <"$out/val.txt")))
    for match in hungarian majority; do
        [[ $match == hungarian ]] && merge=(--level "$classes") || merge=()
        cat "$out"/{val,test}.txt |
            ou3d query - --prototypes "$out/classes.h5" "${merge[@]}" --scene "$scene" -o "$out/$match" \
                --preset "$preset" --skip-existing >"$out/$match.txt"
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
