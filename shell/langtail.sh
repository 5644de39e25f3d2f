# shellcheck shell=bash disable=SC2086
# LangTail's steps, for the scripts that source this file. The *_OPTIONS are split into words on purpose.

preset=${PRESET:-best}

features() { # folder, then options of masks; views files on stdin
    mkdir -p "$1"
    ou3d masks - -o "$1" --skip-existing "${@:2}" |
        ou3d backproject - -o "$1" --skip-existing |
        ou3d fuse - -o "$1" --skip-existing
}

dino_features() { features "$1" --model facebook/dinov2-small; }

# The photos in PHOTOS, or else renders.
views() { # folder, then clouds
    local verb=(render)
    [[ -z ${PHOTOS-} ]] || verb=(photos --from "$PHOTOS")
    mkdir -p "$1"
    ou3d "${verb[@]}" "${@:2}" --scene "${SCENE:-auto}" -o "$1" --skip-existing
}

bank() { # output, then options; views files or SigLIP's features on stdin
    ou3d bank - -o "$1" --preset "$preset" --skip-existing ${ENTITIES:+--entities "$ENTITIES"} "${@:2}" ${BANK_OPTIONS-}
}

train() { # output, then options; files on stdin
    ou3d train - -o "$1" --preset "$preset" --skip-existing --resume "${@:2}" ${TRAIN_OPTIONS-}
}

# With a 3D network: from views to warm.h5, bank.h5 and classes.h5.
learn() { # lines of views files, lines of files for the bank, folder for DINOv2's stages, folder for the networks
    local views=$1 described=$2 stages=$3 out=$4 warm_up=
    # The paper names the network. The rest is LogoSP's, which it follows.
    [[ $preset != paper ]] ||
        warm_up="--architecture Res16FPN18 --inputs colour --no-balanced --voxel 0.05 --epochs 300 --batch 8 --rate 1e-3"
    mkdir -p "$out"
    dino_features "$stages" <<<"$views" |
        ou3d distill - -o "$out/warm.h5" --preset "$preset" --skip-existing --resume $warm_up ${DISTILL_OPTIONS-} >/dev/null
    bank "$out/bank.h5" --network "$out/warm.h5" <<<"$described" >/dev/null
    train "$out/classes.h5" --network "$out/warm.h5" --bank "$out/bank.h5" <<<"$views" >/dev/null
}
