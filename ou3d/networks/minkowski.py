"""Weights to and from the state dicts of networks written with MinkowskiEngine."""

import pickle
from collections.abc import Iterable, Mapping
from pathlib import Path

import torch
from torch import Tensor

from ou3d.core.errors import UserError
from ou3d.networks.models import Network, Res16FPN, restore_network

_FIRST_KEY = "conv0p1s1.kernel"


def _renamings(fpn: bool) -> list[tuple[str, str]]:
    """Pieces of our keys, each with MinkowskiEngine's spelling. A leading dot marks the start of a name."""
    pairs = [
        (".encoder.stem.convolution.", ".conv0p1s1."),
        (".encoder.stem.norm.", ".bn0.bn."),
        (".norm1.", ".norm1.bn."),
        (".norm2.", ".norm2.bn."),
        (".shortcut.0.", ".downsample.0."),
        (".shortcut.1.", ".downsample.1.bn."),
        (".head.weight", ".final.linear.weight" if fpn else ".final.kernel"),
        (".head.bias", ".final.linear.bias" if fpn else ".final.bias"),
    ]
    for level in range(4):
        pairs += [
            (f".encoder.down.{level}.convolution.", f".conv{level + 1}p{1 << level}s2."),
            (f".encoder.down.{level}.norm.", f".bn{level + 1}.bn."),
            (f".encoder.blocks.{level}.", f".block{level + 1}."),
            (f".up.{level}.convolution.", f".convtr{level + 4}p{16 >> level}s2."),
            (f".up.{level}.norm.", f".bntr{level + 4}.bn."),
            (f".blocks.{level}.", f".block{level + 5}."),
            (f".lateral.{level}.kernel", f".delayer{4 - level}.linear.weight"),
        ]
    return pairs


def _rename(key: str, pairs: Iterable[tuple[str, str]]) -> str:
    key = f".{key}"
    for old, new in pairs:
        key = key.replace(old, new)
    return key[1:]


def _is_transposed(minkowski_key: str) -> bool:
    """Linear layers store [out, in] and 1³ convolutions [in, out]; these are the one there and the other here."""
    return minkowski_key == "final.kernel" or minkowski_key.startswith("delayer")


def to_minkowski(network: Network) -> dict[str, Tensor]:
    """A state dict that the same network, written with MinkowskiEngine, loads strictly."""
    pairs = _renamings(isinstance(network, Res16FPN))
    state = {_rename(key, pairs): value.cpu() for key, value in network.state_dict().items()}
    if "final.bias" in state:
        state["final.bias"] = state["final.bias"][None]
    return {key: value.T.contiguous() if _is_transposed(key) else value for key, value in state.items()}


def from_minkowski(state: Mapping[str, Tensor]) -> Network:
    """The network that a MinkowskiEngine state dict describes. Its keys may carry a prefix, such as `module.`."""
    prefix = next((key.removesuffix(_FIRST_KEY) for key in state if key.endswith(_FIRST_KEY)), "")
    state = {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}
    fpn = "delayer1.linear.weight" in state
    pairs = [(theirs, ours) for ours, theirs in _renamings(fpn)]
    own = {_rename(key, pairs): value.t() if _is_transposed(key) else value for key, value in state.items()}
    if "head.bias" in own:
        own["head.bias"] = own["head.bias"].flatten()
    if fpn:
        # GrowSP's network ends at the narrow vector.
        own.setdefault("head.weight", torch.eye(len(state["delayer1.linear.weight"])))
    return restore_network(own)


def load_minkowski(path: Path) -> Network:
    """Read a `torch.save` file that holds such a state dict, bare or as one of its entries. Runs no code from it."""
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path and that the file is whole.") from error
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise UserError(
            f"{path} is not a PyTorch file of plain tensors. Save the state dict alone, with torch.save."
        ) from error
    for entry in (saved, *saved.values()) if isinstance(saved, Mapping) else ():
        if isinstance(entry, Mapping) and any(str(key).endswith(_FIRST_KEY) for key in entry):
            return from_minkowski({str(key): value for key, value in entry.items() if isinstance(value, Tensor)})
    raise UserError(f"{path} has no key ending in {_FIRST_KEY}. Give the state dict of a MinkowskiEngine network.")
