#!/usr/bin/env bash
# Discover the classes of some clouds with no word list (LangTail), and label each cloud with them.
#
#   shell/discover.sh OUT_DIR CLOUD...
#
# Each labelled cloud is left in OUT_DIR under its own name. What an earlier run finished is not made again.
#   LEVELS         clusters at each level (120,80,20)
#   LEVEL          classes to merge the prototypes into (the last of LEVELS)
#   SCENE          aerial, street or indoor (told from the points)
#   ENTITIES       phrases to add to those that the model lists, such as "bridge,boat"
#   WARMUP_EPOCHS  (3) and EPOCHS (6) suit a million points on a CPU; give more for fewer points, or on a GPU
#   SEED           (0)
#   WORK           folder for the stage files (OUT_DIR/work); runs with different seeds can share it
# DISTILL_OPTIONS, BANK_OPTIONS and TRAIN_OPTIONS add options to those steps.
set -euo pipefail
# shellcheck source=shell/langtail.sh
source "$(dirname "$0")/langtail.sh"
if (($# < 2)); then
    echo "usage: $0 OUT_DIR CLOUD..." >&2
    exit 2
fi
out=$1 seed=${SEED:-0} work=${WORK:-$1/work} levels=${LEVELS:-120,80,20}
shift
run=$work/seed-$seed
mkdir -p "$out" "$work"/{views,text}

views=$(ou3d render "$@" --scene "${SCENE:-auto}" -o "$work/views" --skip-existing)
text=$(features "$work/text" <<<"$views")
DISTILL_OPTIONS="--seed $seed --epochs ${WARMUP_EPOCHS:-3} ${DISTILL_OPTIONS-}" \
    TRAIN_OPTIONS="--seed $seed --epochs ${EPOCHS:-6} --levels ${levels// /} ${TRAIN_OPTIONS-}" \
    learn "$views" "$text" "$work/dino" "$run"

ou3d embed - -o "$run" --skip-existing --network "$run/classes.h5" <<<"$views" |
    ou3d query - -o "$out" --skip-existing --prototypes "$run/classes.h5" --level "${LEVEL:-${levels##*,}}"
