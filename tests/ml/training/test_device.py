import copy

import torch
from torch import nn

from ml.training.device import Device


def test_slow_depthwise_layers_learn_in_float32_and_the_rest_in_bfloat16():
    torch.manual_seed(0)
    network, features = nn.Sequential(nn.Conv2d(4, 4, 5, groups=4), nn.Conv2d(4, 4, 1)), torch.randn(2, 4, 9, 9)
    exact, device = copy.deepcopy(network), Device("cpu", torch.bfloat16)
    device.avoid_slow_kernels(network)
    with device.autocast():
        depthwise = network[0](features)
        assert network[1](depthwise).dtype == torch.bfloat16
    depthwise.sum().backward()
    exact[0](features).sum().backward()
    assert torch.equal(network[0].weight.grad, exact[0].weight.grad)
    assert network.state_dict().keys() == exact.state_dict().keys()
