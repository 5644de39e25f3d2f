#!/usr/bin/env bash
# OpenUrban3D's Tables III-VI and its alpha curve, on labelled tiles. Labels are read only to score.
#
#   shell/paper_tables.sh CASES.toml FOLDER FEATURES.h5...
#
# docs/student.md describes CASES. Table V uses the first tile. What FOLDER already holds is not made again.
set -euo pipefail
cases=${1:?give CASES.toml, a folder to work in, and features files} work=${2:?give a folder to work in}
shift 2
features=("$@")
mkdir -p "$work"

score() { python "$(dirname "$0")/../benchmarks/score_features.py" "$cases" "$@"; }

student() { # name, then options of distill
    ou3d distill "${features[@]}" -o "$work/$1.h5" --epochs "${EPOCHS:-6}" --skip-existing --resume "${@:2}"
}

orbits() { # K, A, R
    local name="$work/K$1-A$2-R$3"
    ou3d render "${features[0]}" -o "$name.views.h5" --skip-existing --preset paper \
        --grid "$1" --angle "$2" --radius "$3" --image-size "${IMAGE_SIZE:-224}" |
        ou3d masks - -o "$name.masks.h5" --skip-existing |
        ou3d backproject - -o "$name.hits.h5" --skip-existing |
        ou3d fuse - -o "$name.features.h5" --skip-existing --preset paper
}

refined=$(student refined)
unbalanced=$(student unbalanced --no-balanced)
plain=$(student plain --targets plain)
blends=(--alpha 0 0.03 0.05 0.1 0.2 0.3 0.5 0.7 --ensemble)

echo "Tables III and VI and the alpha curve, by eq. 18 alone; the students have learnt priors"
score "${features[@]}" --title "2D"
score "${features[@]}" --title "refined targets" --network "$refined" "${blends[@]}"
score "${features[@]}" --title "plain targets" --network "$plain" --alpha 0.1 0.3 --ensemble

echo "The same with priors in the query"
score "${features[@]}" --priors --title "2D"
score "${features[@]}" --priors --title "refined targets" --network "$refined" "${blends[@]}"

echo "Table IV"
score "${features[@]}" --title "no balancing" --network "$unbalanced"

echo "Table V"
for row in "2 90 0.5" "3 90 0.5" "4 90 0.5" "4 180 0.5" "4 90 2"; do
    read -r k a r <<<"$row"
    fused=$(orbits "$k" "$a" "$r")
    score "$fused" --title "K = $k, A = $a, R = $r"
done
