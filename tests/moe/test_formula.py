"""The shipped network against the paper's plain form, given the same weights."""

import pytest
import torch
from torch.nn import functional

from aegis_moe.networks.cnn import Cnn, as_matrix, matrix_shape
from aegis_moe.networks.mixture import LEAST_NOISE, MoeCnn, Router
from benchmarks.plain_moe import PlainMoeCnn


def fused_layout(plain, read):
    """`read` of each parameter of the plain form, named and shaped as in the shipped network."""
    found = {
        f"router.{name}.weight": read(getattr(plain, name).weight) for name in ("score", "noise")
    }
    for cell in range(4):
        kernel, norm = read(plain.cnn[4 * cell].weight), plain.cnn[4 * cell + 1]
        found[f"cnn.cells.{cell}.kernel"] = kernel[..., 1] if cell == 3 else kernel.mT.flatten(1)
        found[f"cnn.cells.{cell}.norm.weight"] = read(norm.weight)
        found[f"cnn.cells.{cell}.norm.bias"] = read(norm.bias)
    first, _, second = zip(*plain.experts, strict=True)
    return found | {
        "experts.first": torch.stack(
            [torch.column_stack([read(f.weight), read(f.bias)]) for f in first]
        ),
        "experts.second": torch.stack([read(layer.weight).T for layer in second]),
        "experts.second_bias": torch.stack([read(layer.bias) for layer in second]),
    }


@pytest.mark.parametrize(
    ("inputs", "experts", "top"), [(78, 128, 32), (72, 64, 32), (5, 4, 1), (200, 3, 3)]
)
def test_outputs_losses_and_gradients_equal_the_plain_form(inputs, experts, top):
    torch.manual_seed(0)
    plain, fused = (form(inputs, 9, experts, top, 16).double() for form in (PlainMoeCnn, MoeCnn))
    for norm in plain.cnn[1::4]:
        torch.nn.init.normal_(norm.weight)  # a negative scale would show pooling done too early
        torch.nn.init.normal_(norm.bias)
        norm.momentum = 1
    for cell in fused.cnn.cells:
        cell.norm.momentum = 1
    fused.load_state_dict(fused.state_dict() | fused_layout(plain, torch.detach))
    rows, truth = torch.randn(200, inputs).double(), torch.randint(9, (200,))

    def train(network):
        torch.manual_seed(1)
        logits, routing = network.route(rows)
        (functional.cross_entropy(logits, truth) + routing.imbalance).backward()
        return logits, *routing

    torch.testing.assert_close(train(fused), train(plain))
    torch.testing.assert_close(
        {name: weight.grad for name, weight in fused.named_parameters()},
        fused_layout(plain, lambda weight: weight.grad),
    )
    with torch.no_grad():
        unseen = torch.randn_like(rows)
        torch.testing.assert_close(fused.eval().route(unseen), plain.eval().route(unseen))


def test_the_losses_are_the_papers_equations_worked_term_by_term():
    router, x = Router(3, experts=5, top=2), torch.randn(7, 3)
    torch.nn.init.normal_(router.noise.weight)
    torch.manual_seed(2)
    routing = router(x)
    torch.manual_seed(2)
    clean, spread = router.score(x), functional.softplus(router.noise(x)) + LEAST_NOISE
    noisy = clean + torch.randn(7, 5) * spread

    importance, load = torch.zeros(5), torch.zeros(5)
    for row in range(7):
        best = noisy[row].topk(2)
        importance[best.indices] += best.values.softmax(dim=0)
        for i in range(5):
            kth_excluding = sorted(noisy[row, j] for j in range(5) if j != i)[-2]
            load[i] += torch.special.ndtr((clean[row, i] - kth_excluding) / spread[row, i])
    expected = sum((each.std(correction=0) / each.mean()) ** 2 for each in (importance, load))
    torch.testing.assert_close(routing.imbalance, expected)


def test_tied_scores_still_choose_exactly_the_top():
    features = torch.stack([torch.zeros(3), torch.ones(3)])
    router = Router(3, experts=6, top=2).eval()
    gates = router(features).gates
    assert gates[0].tolist() == [0.5, 0.5, 0, 0, 0, 0]
    torch.testing.assert_close(gates[1], router(features[1:]).gates[0])


def test_the_matrix_has_the_papers_shapes_and_is_read_across():
    assert (matrix_shape(78), matrix_shape(72)) == ((6, 13), (6, 12))
    assert as_matrix(torch.arange(77.0)[None])[0, 5].tolist() == [*range(65, 77), 0]


@pytest.mark.parametrize("inputs", [1, 9, 43, 54, 60, 66, 78, 84, 90, 91, 400])
def test_every_column_reaches_the_features(inputs):
    rows = torch.randn(32, inputs, requires_grad=True)
    features = Cnn(inputs).eval()(rows)
    features.sum().backward()
    assert features.shape == (32, 128)
    assert rows.grad.abs().sum(dim=0).all()
