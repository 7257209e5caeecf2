import copy

import pytest
import torch
import transformers
from hemm_plugin_hf.kernels import quicken
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="other CPUs keep the plain layers"
)


@given(
    shape=st.lists(st.integers(0, 5), max_size=3),
    outputs=st.sampled_from([1, 8, 12, 48]),
    bias=st.booleans(),
    strided=st.booleans(),
)
def test_a_linear_layer_gives_the_same(shape, outputs, bias, strided):
    torch.manual_seed(0)
    layer = torch.nn.Linear(16, outputs, bias=bias)
    layer.device, layer.dtype = torch.device("cpu"), torch.float32
    values = torch.randn(*shape, 32)[..., ::2] if strided else torch.randn(*shape, 16)
    with torch.inference_mode():
        wanted = layer(values)
        quicken(layer)
        assert "forward" in vars(layer)
        torch.testing.assert_close(layer(values), wanted)


def test_so_does_a_vision_tower_with_its_activations_fused():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 100_000, "num_hidden_layers": 2, "num_attention_heads": 2}
    plain = transformers.SiglipVisionModel(transformers.SiglipVisionConfig(**sizes, image_size=64)).eval()
    quicken(quick := copy.deepcopy(plain))
    assert sum("forward" in vars(it) for it in quick.modules() if hasattr(it, "fc1")) == 3
    pixels = torch.randn(3, 3, 64, 64)
    with torch.inference_mode():
        torch.testing.assert_close(quick(pixels).pooler_output, plain(pixels).pooler_output)
