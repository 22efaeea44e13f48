"""Builds networks from their specs and bundles."""

from importlib import import_module

from safetensors import SafetensorError
from safetensors.torch import load

from ml.errors import BadInput
from ml.segment.bundle import WEIGHTS, Bundle
from ml.segment.card import NetworkSpec
from ml.segment.networks.base import Network


def build(spec: NetworkSpec, classes: int, pretrained: bool = False) -> Network:
    """Build a network. With `pretrained`, a timm encoder starts from its published weights, downloaded once."""
    module = import_module(f"{__name__}.{spec.kind}")
    network = next(each for each in Network.__subclasses__() if each.__module__ == module.__name__)
    return network(spec, classes, pretrained)


def load_network(bundle: Bundle) -> Network:
    network = build(bundle.card.network, len(bundle.card.classes))
    try:
        network.load_state_dict(load(bundle.read(WEIGHTS)))
    except (RuntimeError, SafetensorError):
        raise BadInput(f"{bundle.label}: {WEIGHTS} does not fit the network on its card") from None
    return network
