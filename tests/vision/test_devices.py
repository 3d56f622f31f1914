"""The GPU here is a stand-in, which fails in the words of PyTorch and CUDA."""

import pytest
import torch

from studyapp.domain.errors import InputError
from studyapp.settings.variables import check_device
from studyapp.vision.devices import choose_device, run_on_device, try_device, usual_batch_size
from tests.vision.stand_in_gpu import stand_in_gpu

OLD_DRIVER = RuntimeError("The NVIDIA driver on your system is too old (found version 12020).")
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device")
FULL = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")


@pytest.mark.parametrize(
    ("card", "words"),
    [
        ({"error": OLD_DRIVER}, "driver is too old for this PyTorch. Install version 580"),
        ({"error": NO_KERNEL, "capability": (6, 1)}, "capability is 6.1, and 7.5 is needed"),
        ({"error": NO_KERNEL}, "failed a test computation .CUDA error: no kernel image"),
        ({"error": RuntimeError("CUDA error: out of memory\nMore")}, "memory is full"),
        ({"factor": 1.1}, "got a test computation wrong"),
        ({"factor": float("nan")}, "got a test computation wrong"),
    ],
)
def test_a_faulty_gpu_is_named_and_is_an_error_if_it_was_asked_for(
    monkeypatch, caplog, card, words
):
    stand_in_gpu(monkeypatch, **card)
    tried = try_device()
    assert tried.device.type == "cpu" and tried.why_no_gpu in caplog.text
    assert str(tried) == f"CPU. {tried.why_no_gpu}"
    with pytest.raises(InputError, match=words) as refusal:
        choose_device("cuda")
    assert tried.why_no_gpu in str(refusal.value)
    monkeypatch.setenv("METAPHASE_DEVICE", "cuda:0")
    with pytest.raises(InputError, match=f"{words}.*METAPHASE_DEVICE=cpu"):
        choose_device()


def test_an_option_comes_before_the_environment(monkeypatch):
    stand_in_gpu(monkeypatch, cards=2, factor=1.001)
    assert str(try_device()) == "Stand-in card (cuda)"
    monkeypatch.setenv("METAPHASE_DEVICE", " CPU ")
    chosen = [str(choose_device(name)) for name in (None, "cuda:1", "auto")]
    assert chosen == ["cpu", "cuda:1", "cuda"]
    with pytest.raises(InputError, match="Use cuda:0 or cuda:1"):
        choose_device("cuda:2")


def test_a_machine_without_a_gpu_is_not_warned(monkeypatch, caplog):
    stand_in_gpu(monkeypatch, cards=0)
    assert (str(try_device()), caplog.text) == ("CPU", "")
    with pytest.raises(InputError, match="No NVIDIA GPU was found"):
        choose_device("cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_the_trial_itself_fails_on_a_card_that_is_listed_but_not_there(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    assert str(try_device()).startswith("CPU. The GPU failed a test computation")


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:01", "cuda:999"])
def test_a_slip_in_the_setting_stops_the_start(monkeypatch, name):
    monkeypatch.setenv("METAPHASE_DEVICE", name)
    with pytest.raises(SystemExit, match=r"METAPHASE_DEVICE: .* Use auto, cpu, cuda or cuda:N"):
        check_device()


@pytest.mark.parametrize("error", [FULL, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")])
@pytest.mark.parametrize("in_batches", [True, False])
def test_work_that_never_fits_goes_to_the_cpu_unless_the_gpu_was_asked_for(
    monkeypatch, error, in_batches
):
    stand_in_gpu(monkeypatch)
    sizes, said = [], []

    def work():
        if choose_device().type == "cuda":
            sizes.append(usual_batch_size(choose_device()) if in_batches else None)
            raise error

    run_on_device(work, said.append)
    assert sizes == ([256, 128, 64, 32, 16, 8, 4, 2, 1] if in_batches else [None])
    assert said[0] == "Stand-in card (cuda)" and said[-1].startswith("CPU. The GPU's memory is")
    assert usual_batch_size(torch.device("cuda")) == 256
    monkeypatch.setenv("METAPHASE_DEVICE", "cuda")
    with pytest.raises(InputError, match="memory is full"):
        run_on_device(work, said.append)


def test_another_fault_is_not_tried_again(monkeypatch):
    stand_in_gpu(monkeypatch)
    said = []

    def work():
        raise NO_KERNEL

    with pytest.raises(RuntimeError, match="no kernel image"):
        run_on_device(work, said.append)
    assert len(said) == 1
