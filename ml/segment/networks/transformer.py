"""A vision transformer such as DINOv2 under a small decoder. Too slow for video on a CPU, it makes a good teacher."""

import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.nn import functional as F

from ml.errors import BadInput
from ml.segment.card import SIZE_STEP, NetworkSpec
from ml.segment.networks.base import Logits, Network
from ml.segment.networks.parts import conv_bn_relu, resize_like, timm_encoder

PATCHES_PER_STEP = 2  # across every 32 pixels
TAPS = 4  # evenly spaced layers that the decoder reads


class Transformer(Network):
    def __init__(self, spec: NetworkSpec, classes: int, pretrained: bool) -> None:
        super().__init__()
        encoder = timm_encoder(spec.encoder, pretrained, num_classes=0, drop_path_rate=0.1)
        if not isinstance(encoder, VisionTransformer) or not (encoder.no_embed_class and encoder.num_reg_tokens):
            raise BadInput(f"{spec.encoder} is not a vision transformer with registers, as timm's reg4_dinov2 ones are")
        self.encoder, width, half = encoder, spec.width, spec.width // 2
        self.gather = nn.Sequential(conv_bn_relu(TAPS * encoder.embed_dim, width, 1), conv_bn_relu(width, width, 3))
        self.detail = nn.Sequential(
            conv_bn_relu(3, half, 3, 2), conv_bn_relu(half, half, 3, 2), conv_bn_relu(half, width, 3)
        )
        self.head = nn.Sequential(
            conv_bn_relu(width, half, 3), conv_bn_relu(half, half, 3), nn.Conv2d(half, classes, 1)
        )

    def forward(self, image: Tensor, previous: Tensor | None = None) -> Logits:
        taps, fine = self._encode(image), self.detail(image)
        masks = self.head(resize_like(self.gather(torch.cat(taps, dim=1)), fine) + fine)
        return Logits(resize_like(masks, image), features=(taps[-1],))

    def _encode(self, image: Tensor) -> list[Tensor]:
        """Return the tapped layers' features. timm's position interpolation cannot be exported to ONNX."""
        encoder, patcher = self.encoder, self.encoder.patch_embed
        assert encoder.pos_embed is not None
        grid = [(side * PATCHES_PER_STEP + SIZE_STEP - 1) // SIZE_STEP for side in image.shape[2:]]
        size = [count * patcher.patch_size[0] for count in grid]
        patches = patcher.proj(F.interpolate(image, size, mode="bilinear"))
        positions = encoder.pos_embed.unflatten(1, patcher.grid_size).permute(0, 3, 1, 2)
        patches = patches + F.interpolate(positions, patches.shape[2:], mode="bicubic")
        learned: list[Tensor] = [each for each in (encoder.cls_token, encoder.reg_token) if each is not None]
        prefix = torch.cat(learned, dim=1).expand(image.shape[0], -1, -1)
        tokens, taps = torch.cat([prefix, patches.flatten(2).transpose(1, 2)], dim=1), []
        for depth, layer in enumerate(encoder.blocks, 1):
            tokens = layer(tokens)
            if depth % (len(encoder.blocks) // TAPS) == 0:
                taps.append(encoder.norm(tokens[:, encoder.num_prefix_tokens :]).transpose(1, 2).reshape(patches.shape))
        return taps[-TAPS:]
