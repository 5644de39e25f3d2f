# shellcheck shell=bash disable=SC2086
# LangTail's steps, for the scripts that source this file. The *_OPTIONS are split into words on purpose.

features() { # folder, then options of masks; views files on stdin
    ou3d masks - -o "$1" --skip-existing "${@:2}" |
        ou3d backproject - -o "$1" --skip-existing |
        ou3d fuse - -o "$1" --skip-existing
}

# From views to warm.h5, bank.h5 and classes.h5. The bank may be given SigLIP's features in place of the views.
learn() { # lines of views files, lines of files for the bank, folder for DINOv2's stages, folder for the networks
    local views=$1 described=$2 stages=$3 out=$4
    mkdir -p "$stages" "$out"
    features "$stages" --model facebook/dinov2-small <<<"$views" |
        ou3d distill - -o "$out/warm.h5" --architecture Res16FPN18 --targets plain --skip-existing --resume \
            ${DISTILL_OPTIONS-} >/dev/null
    ou3d bank - -o "$out/bank.h5" --network "$out/warm.h5" --skip-existing ${ENTITIES:+--entities "$ENTITIES"} \
        ${BANK_OPTIONS-} <<<"$described" >/dev/null
    ou3d train - -o "$out/classes.h5" --network "$out/warm.h5" --bank "$out/bank.h5" --skip-existing --resume \
        ${TRAIN_OPTIONS-} <<<"$views" >/dev/null
}
