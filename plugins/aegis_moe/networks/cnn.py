"""The paper's input matrix and its four convolutional cells."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

FILTERS = (16, 32, 64, 128)
_ROWS = 6
# Three poolings halve exactly these widths to one position.
_NARROWEST, _WIDEST = 8, 15


def matrix_shape(inputs: int) -> tuple[int, int]:
    """Six rows, as in the paper, unless the width would then not pool down to one position."""
    width = min(max(-(-inputs // _ROWS), _NARROWEST), _WIDEST)
    return -(-inputs // width), width


def as_matrix(rows: Tensor) -> Tensor:
    """Each row of values as a matrix, read across and filled up with zeros."""
    height, width = matrix_shape(rows.shape[1])
    return functional.pad(rows, (0, height * width - rows.shape[1])).view(-1, height, width)


def as_maps(rows: Tensor) -> Tensor:
    """The matrices as (position, channel, row).

    They are too narrow to vectorise across. With the rows last, every step runs along the rows,
    and a convolution is a matrix product.
    """
    return as_matrix(rows).permute(2, 1, 0).contiguous()


class Cell(nn.Module):
    """Convolution, batch norm, ReLU and max pooling."""

    def __init__(self, channels: int, filters: int, last: bool) -> None:
        super().__init__()
        self.last = last
        # The last cell sees one position, so its outer taps would only ever meet padding.
        taps = 1 if last else 3
        self.kernel = drawn(taps * channels, filters, taps * channels)
        self.norm = nn.BatchNorm1d(filters)  # it would cancel a bias, so there is none

    def forward(self, maps: Tensor) -> Tensor:
        if not self.last:
            padded = functional.pad(maps, (0, 0, 0, 0, 1, 1))
            maps = torch.cat([padded[:-2], maps, padded[2:]], dim=1)
        maps = self.norm(torch.bmm(self.kernel.expand(len(maps), -1, -1), maps))
        # Pooling and ReLU commute, and this order leaves ReLU half the values.
        return (maps if self.last else _pool(maps)).relu()


def _pool(maps: Tensor) -> Tensor:
    if not maps.requires_grad:  # no need to note which position won
        return torch.maximum(maps[:-1:2], maps[1::2])
    across = maps.view(1, 1, len(maps), -1).permute(0, 3, 1, 2)  # channels-last is vectorised
    return functional.max_pool2d(across, (1, 2)).permute(0, 2, 3, 1).view(-1, *maps.shape[1:])


class Cnn(nn.Module):
    """From rows of values to 128 features each."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        sizes = pairwise((matrix_shape(inputs)[0], *FILTERS))
        self.cells = nn.Sequential(*(Cell(*size, last=size[1] == FILTERS[-1]) for size in sizes))

    def forward(self, rows: Tensor) -> Tensor:
        maps: Tensor = self.cells(as_maps(rows))
        return maps.squeeze(0).T


def drawn(fan_in: int, *shape: int) -> nn.Parameter:
    """Weights drawn as those of torch's own layers are."""
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))
