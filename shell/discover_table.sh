#!/usr/bin/env bash
# LangTail's Table 5 on labelled clouds: its parts added one by one, beside k-means.
#
#   [PHOTOS=FOLDER] [SCHEME=classes.toml] shell/discover_table.sh FOLDER CLOUD...
#
# SCHEME gives the true classes, as for `ou3d eval`; without it they are ground, vegetation, building and bridge in
# ASPRS codes. They are read only to score. Each score is a line of FOLDER/scores.tsv, and is not measured again while the
# code, the clouds and the classes stay the same. SEEDS is "0 1 2", and PARTS=no leaves the parts out. PHOTOS, SCENE,
# ENTITIES and BANK_OPTIONS are those of discover.sh.
set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=shell/langtail.sh
source "$(dirname "$0")/langtail.sh"
folder=${1:?give a folder to work in, and clouds}
: "${2:?give the clouds}"
shift
work=$folder/work
mkdir -p "$work"

scheme=${SCHEME:-$folder/towns.toml}
[[ ${SCHEME-} ]] ||
    printf '[[class]]\nname = "%s"\ncodes = [%s]\n' ground 2 vegetation 3,4,5 building 6 bridge 17,26 >"$scheme"

files=$(views "$work/views" "$@")
text=$(features "$work/text" <<<"$files")
banks=(--bank "$(bank "$work/bank.h5" <<<"$text")")
if [[ ${PARTS:-yes} == yes ]]; then
    banks+=(--aligned "$(bank "$work/aligned.h5" --align <<<"$text")")
    banks+=(--plain "$(bank "$work/plain.h5" --no-priors <<<"$text")")
fi
dino_features "$work/dino" <<<"$files" |
    "${PYTHON:-python}" "$(dirname "$0")/discover_table.py" "$folder" "$scheme" --seeds "${SEEDS:-0 1 2}" "${banks[@]}"
