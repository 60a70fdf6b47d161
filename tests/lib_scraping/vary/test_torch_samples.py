"""`everycall vary` on a tiny torch library: branches inside tensors, kernels and saved state."""

import pytest

import everycall as api
from tests.packages import Project

pytestmark = pytest.mark.slow

SOURCE = """
    import torch

    def squash(x: torch.Tensor, gain: float = 10):
        '''>>> squash(torch.rand(4), gain=0)'''
        if x.dtype == torch.float16:
            if gain > 4 * 4 * 4:
                return x.sign()
        return torch.where(x == -torch.inf, 0, x * gain)

    def blur(x: torch.Tensor, kernel: torch.Tensor, times: int = 3):
        '''>>> blur(torch.rand(2, 6, 8), torch.rand(1, 3, 3))'''
        if x.numel() >= 40 * 100:
            if times == 2 * 3 + 1:
                return x
        return x * kernel.sum((1, 2), keepdim=True)

    class Scale(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("by", torch.ones(1))

        def forward(self, x: torch.Tensor):
            return x * self.by
"""


@pytest.fixture(scope="module")
def samples(everycall, frameworks_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("soft")
    project = Project(everycall, folder, "soft", {"soft.py": SOURCE}, frameworks_python)
    project.scrape("--samples")
    entries = api.load(project.out / "soft").entries
    return {name.partition(".")[2]: entry.samples for name, entry in entries.items()}


def test_the_code_that_one_dtype_or_a_large_size_has_to_itself_meets_far_options(samples):
    assert any("torch.float16" in x.code and "gain=1000" in x.code for x in samples["squash"])
    assert any(x.has("shape:long") and "times=7" in x.code for x in samples["blur"])


def test_every_sample_with_an_infinity_is_labelled_so(samples):
    infinite = [x for x in samples["squash"] if "torch.inf" in x.code]
    assert any(x.has("values:lone-inf") for x in infinite)
    assert all(x.has("values:inf") for x in infinite)


def test_a_kernel_is_tried_wider(samples):
    assert (5, 5) in {x.inputs[-1].shape[-2:] for x in samples["blur"]}


def test_a_module_with_a_buffer_is_cast_saved_and_reloaded(samples):
    assert any("Scale().to(torch.float16)" in x.program for x in samples["Scale"])
    assert any(x.code == "obj.state_dict()" for x in samples["Scale"])
    assert any("obj.load_state_dict(obj.state_dict())" in x.setup for x in samples["Scale"])
