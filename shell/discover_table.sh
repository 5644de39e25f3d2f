#!/usr/bin/env bash
# Score class discovery on ground, vegetation, building and bridge, beside k-means; then take its parts out one by one.
#
#   shell/discover_table.sh FOLDER CLOUD...
#
# The clouds lie in one folder and have ASPRS codes, which are read only to score. Each score is a line of
# FOLDER/scores.tsv, and what is there already is not measured again. SEEDS is "0 1 2"; the parts use the first.
set -euo pipefail
folder=${1:?give a folder to work in, and clouds} truth=$(dirname "${2:?give the clouds}")
shift
read -ra seeds <<<"${SEEDS:-0 1 2}"
export WORK=$folder/work
mkdir -p "$folder"
touch "$folder/scores.tsv"

class() { printf '[[class]]\nname = "%s"\ncodes = [%s]\n' "$@"; }
class ground 2 vegetation 3,4,5 building 6 >"$folder/3.toml"
class ground 2 vegetation 3,4,5 building 6 bridge 17,26 >"$folder/4.toml"

# A protocol is hungarian, or the halves for majority (sides, chessboard), and then the number of classes.
score() { # row, seed, protocol, prototypes, then features files
    local key="$1"$'\t'"$3"$'\t'"$2"$'\t' match=(--scheme "$folder/4.toml" --match majority --halves "${3%-*}")
    grep -qF "$key" "$folder/scores.tsv" && return
    [[ $3 != hungarian-* ]] || match=(--scheme "$folder/${3#*-}.toml" --match hungarian)
    local figures
    figures=$(ou3d query "${@:5}" --prototypes "$4" --level "${3#*-}" -o "$folder/labelled/" --overwrite |
        ou3d eval - --truth "$truth" "${match[@]}" --json |
        python -c 'import json, sys
report = json.load(sys.stdin)
print(*(f"{x:.1f}" for x in (report["miou"], *(c["iou"] for c in report["classes"].values()))), sep="\t")')
    echo "$key$figures" | tee -a "$folder/scores.tsv"
}

clustered() { # row, seed, protocols, folder of features files, then options of cluster
    local files=("$4"/*.features.h5) protocol prototypes
    prototypes=$(ou3d cluster "${files[@]}" -o "$WORK/seed-$2/$1 ($3).h5" --skip-existing --seed "$2" "${@:5}")
    for protocol in $3; do score "$1" "$2" "$protocol" "$prototypes" "${files[@]}"; done
}

embedded() { ou3d embed "$WORK"/views/*.h5 --network "$1" -o "$2" --skip-existing >/dev/null; }

for seed in "${seeds[@]}"; do
    run=$WORK/seed-$seed
    SEED=$seed "$(dirname "$0")/discover.sh" "$folder/seed-$seed" "$@" >/dev/null
    embedded "$run/warm.h5" "$run/warm"
    for protocol in hungarian-4 hungarian-3 sides-20 sides-440 chessboard-440; do
        score "LangTail" "$seed" "$protocol" "$run/classes.h5" "$run"/*.features.h5
        clustered "k-means" "$seed" "$protocol" "$run/warm" --method kmeans --branches local --levels "${protocol#*-}"
    done
done

seed=${seeds[0]} run=$WORK/seed-${seeds[0]} both="hungarian-4 sides-20"
trained() { # row, then options of train
    local classes protocol
    classes=$(ou3d train "$WORK"/views/*.h5 --network "$run/warm.h5" -o "$run/$1.h5" --skip-existing --resume \
        --seed "$seed" "${@:2}")
    embedded "$classes" "$run/$1"
    for protocol in $both; do score "$1" "$seed" "$protocol" "$classes" "$run/$1"/*.features.h5; done
}

if [[ ${PARTS:-yes} == yes ]]; then
    clustered "untrained" "$seed" "$both" "$run/warm"
    clustered "untrained, local branch" "$seed" "$both" "$run/warm" --branches local
    clustered "SigLIP features" "$seed" "$both" "$WORK/text"
    unaligned=$(ou3d bank "$WORK"/text/*.features.h5 --network "$run/warm.h5" --no-align -o "$run/unaligned.h5" \
        --skip-existing)
    trained "1 two branches" --levels 20 --entity-weight 0
    trained "2 with entities" --levels 20 --bank "$unaligned"
    trained "3 with alignment" --levels 20 --bank "$run/bank.h5"
    trained "no cues" --no-priors --bank "$run/bank.h5"
    clustered "k-means, no cues" "$seed" hungarian-4 "$run/warm" --method kmeans --branches local --levels 4 --no-priors
fi

echo "mIoU: mean, least and most over the seeds"
awk -F'\t' '{ k = $1 "\t" $2; sum[k] += $4; if (!n[k]++ || $4 < low[k]) low[k] = $4; if ($4 > high[k]) high[k] = $4 }
    END { for (k in n) printf "%s\t%.1f\t%.1f\t%.1f\n", k, sum[k] / n[k], low[k], high[k] }' "$folder/scores.tsv" | sort
