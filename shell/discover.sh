#!/usr/bin/env bash
# Discover the classes of some clouds with no word list (LangTail), and label each cloud with them.
#
#   shell/discover.sh OUT_DIR CLOUD...
#
# Each labelled cloud is left in OUT_DIR under its own name. What an earlier run finished is not made again.
#   PHOTOS         a folder of posed photos, found as by `ou3d photos --from`, to use in place of renders
#   LEVELS         clusters at each level (120,80,20)
#   LEVEL          classes to merge the prototypes into (the last of LEVELS)
#   SCENE          aerial, street or indoor (told from the points)
#   ENTITIES       phrases to add to those that are found, such as "bridge,boat"
#   EPOCHS         of training (6)
#   WARMUP_EPOCHS  train a 3D network in place of the adapter, after so long a warm-up
#   PRESET         best, or paper: its 3D network and its 200 epochs, which need a GPU
#   SEED           (0)
#   WORK           folder for the stage files (OUT_DIR/work); runs with different seeds can share it
# DISTILL_OPTIONS, BANK_OPTIONS and TRAIN_OPTIONS add options to those steps. The first also asks for a 3D network.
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
mkdir -p "$out" "$run"

files=$(views "$work/views" "$@")
text=$(features "$work/text" <<<"$files")
TRAIN_OPTIONS="--seed $seed ${EPOCHS:+--epochs $EPOCHS} --levels ${levels// /} ${TRAIN_OPTIONS-}"
if [[ $preset == paper || ${WARMUP_EPOCHS-}${DISTILL_OPTIONS-} ]]; then
    epochs=${WARMUP_EPOCHS-}
    [[ $preset == paper ]] || epochs=${epochs:-3}
    DISTILL_OPTIONS="--seed $seed ${epochs:+--epochs $epochs} ${DISTILL_OPTIONS-}" \
        learn "$files" "$text" "$work/dino" "$run"
else
    files=$(dino_features "$work/dino" <<<"$files")
    bank "$work/bank.h5" <<<"$text" >/dev/null
    train "$run/classes.h5" --bank "$work/bank.h5" <<<"$files" >/dev/null
fi
ou3d query - -o "$out" --skip-existing --preset "$preset" --prototypes "$run/classes.h5" \
    --level "${LEVEL:-${levels##*,}}" <<<"$files"
