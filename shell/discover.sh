#!/usr/bin/env bash
# Discover the classes of some clouds with no word list (LangTail), and label each cloud with them.
#
#   shell/discover.sh OUT_DIR CLOUD...
#
# Each labelled cloud is left in OUT_DIR under its own name. What an earlier run finished is not made again.
#   LEVELS         clusters at each level (120,80,20)
#   LEVEL          classes to merge the prototypes into (the last of LEVELS)
#   SCENE          aerial, street or indoor (aerial)
#   ENTITIES       phrases to add to those that the model lists, such as "bridge,boat"
#   WARMUP_EPOCHS  (3) and EPOCHS (2) suit a million points on a CPU; give more for fewer points, or on a GPU
#   SEED           (0)
#   WORK           folder for the stage files (OUT_DIR/work); runs with different seeds can share it
set -euo pipefail
if (($# < 2)); then
    echo "usage: $0 OUT_DIR CLOUD..." >&2
    exit 2
fi
out=$1 seed=${SEED:-0} work=${WORK:-$1/work} levels=${LEVELS:-120,80,20}
shift
mkdir -p "$out" "$work"/{views,text,dino,"seed-$seed"}

views=$(ou3d render "$@" --scene "${SCENE:-aerial}" -o "$work/views" --skip-existing)

features() { # folder, then options of masks
    ou3d masks - -o "$1" --skip-existing "${@:2}" <<<"$views" |
        ou3d backproject - -o "$1" --skip-existing |
        ou3d fuse - -o "$1" --skip-existing
}
dino=$(features "$work/dino" --model facebook/dinov2-small)
text=$(features "$work/text")

warm=$(ou3d distill - -o "$work/seed-$seed/warm.h5" --skip-existing --resume --seed "$seed" \
    --architecture Res16FPN18 --targets plain --epochs "${WARMUP_EPOCHS:-3}" <<<"$dino")
bank=$(ou3d bank - -o "$work/seed-$seed/bank.h5" --skip-existing --network "$warm" \
    ${ENTITIES:+--entities "$ENTITIES"} <<<"$text")
classes=$(ou3d train - -o "$work/seed-$seed/classes.h5" --skip-existing --resume --seed "$seed" \
    --network "$warm" --bank "$bank" --levels "$levels" --epochs "${EPOCHS:-2}" <<<"$views")

ou3d embed - -o "$work/seed-$seed" --skip-existing --network "$classes" <<<"$views" |
    ou3d query - -o "$out" --skip-existing --prototypes "$classes" --level "${LEVEL:-${levels##*,}}"
