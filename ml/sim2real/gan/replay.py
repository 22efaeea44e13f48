"""Runs a training step as a CUDA graph. At batch 1, launching its thousands of kernels takes longer than they do."""

from collections.abc import Callable

import torch
from torch import Tensor

REHEARSALS = 3  # ordinary steps, in which cuDNN chooses its kernels and the optimisers make their state


class Replay:
    """`step` must take the same shapes every time, and never wait for a value on the GPU."""

    def __init__(self, step: Callable[..., Tensor]) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.backends.cudnn.benchmark = True

    def __call__(self, *inputs: Tensor) -> Tensor:
        self.calls += 1
        if self.calls <= REHEARSALS:
            return self._rehearse(inputs)
        if self.calls == REHEARSALS + 1:
            self.inputs = [tensor.clone() for tensor in inputs]
            # The loader's thread goes on pinning memory meanwhile.
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                self.output = self.step(*self.inputs)
        for held, tensor in zip(self.inputs, inputs, strict=True):
            held.copy_(tensor)
        self.graph.replay()
        return self.output.clone()

    def _rehearse(self, inputs: tuple[Tensor, ...]) -> Tensor:
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            output = self.step(*inputs)
        torch.cuda.synchronize()
        return output
