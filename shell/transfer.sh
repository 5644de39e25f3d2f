#!/usr/bin/env bash
# Leave one cloud out: distil a student on other tiles, and label that cloud through `embed` alone. The query adds no
# priors, but the student has learnt them.
#
#   shell/transfer.sh CASES.toml FOLDER CLOUD OTHER.features.h5...
#
# docs/student.md describes CASES. The same network is also scored untrained.
set -euo pipefail
cases=${1:?give CASES.toml, a folder to work in, a cloud, and features files} work=${2:?give a folder to work in}
cloud=${3:?give the cloud to leave out}
shift 3
mkdir -p "$work"

for epochs in 0 "${EPOCHS:-2}"; do
    student=$(ou3d distill "$@" -o "$work/student-$epochs.h5" --epochs "$epochs" --skip-existing --resume)
    embedded=$(ou3d embed "$cloud" --network "$student" -o "$work/embedded-$epochs.h5" --skip-existing)
    python "$(dirname "$0")/../benchmarks/score_features.py" "$cases" "$embedded" --title "$epochs epochs"
done
