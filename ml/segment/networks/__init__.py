"""The one factory of networks."""

from safetensors import SafetensorError
from safetensors.torch import load

from ml.errors import BadInput
from ml.segment.bundle import WEIGHTS, Bundle
from ml.segment.card import NetworkSpec
from ml.segment.networks.base import Network
from ml.segment.networks.eugnet import EUGNet
from ml.segment.networks.light import Light
from ml.segment.networks.unet import UNet


def build(spec: NetworkSpec, classes: int, pretrained: bool = False) -> Network:
    """With `pretrained`, the light network's encoder starts from ImageNet weights, downloaded once."""
    if spec.kind == "light":
        return Light(spec, classes, pretrained)
    return {"unet": UNet, "eugnet": EUGNet}[spec.kind](spec, classes)


def restore(bundle: Bundle) -> Network:
    network = build(bundle.card.network, len(bundle.card.classes))
    try:
        network.load_state_dict(load(bundle.read(WEIGHTS)))
    except (RuntimeError, SafetensorError):
        raise BadInput(f"{bundle.label}: {WEIGHTS} does not fit the network on its card") from None
    return network
