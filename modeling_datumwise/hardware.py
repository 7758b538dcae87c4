"""What the machine offers, and how work is spread over it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

_MAX_WORKERS = 8  # more would wait for the interpreter's lock, and each holds its own piece of work in memory
_BLOCK_TOKENS, _ACCELERATOR_BLOCK_TOKENS = 4096, 1 << 17


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bf16(device: torch.device) -> bool:
    """Whether the device multiplies bf16 natively. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and _processor_has("avx512_bf16", "amx_bf16")


def has_onednn(inputs: torch.Tensor) -> bool:
    """Whether oneDNN has fast kernels for this tensor's device and type."""
    if not (inputs.is_cpu and torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled):
        return False
    return {torch.bfloat16: has_bf16(inputs.device), torch.float32: _processor_has("avx2")}.get(inputs.dtype, False)


@cache
def _processor_has(*instructions: str) -> bool:
    return any(map(torch.cpu.get_capabilities().get, instructions))


def mixed_precision(device: torch.device, bf16: bool | None = None) -> torch.autocast:
    """bf16 if asked for, and by default where the device has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bf16(device) if bf16 is None else bf16)


def in_working_precision(inputs: torch.Tensor) -> torch.Tensor:
    """Cast once, so that norms and residuals run in autocast's type too."""
    device = inputs.device.type
    return inputs.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else inputs


def block_tokens(device: torch.device) -> int:
    """How many tokens to work on at a time without gradients. On a CPU, their activations stay in its cache."""
    return _BLOCK_TOKENS if device.type == "cpu" else _ACCELERATOR_BLOCK_TOKENS


def in_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Like `map`, with PyTorch's threads dealt out among the items, which keeps them busier than sharing each step.

    The work is done without gradients, and in the caller's precision on the CPU.
    """
    threads = torch.get_num_threads()
    workers = min(threads, len(items), _MAX_WORKERS)
    precision = torch.get_autocast_dtype("cpu"), torch.is_autocast_enabled("cpu")

    def run(item: Item) -> Result:
        with torch.no_grad(), torch.autocast("cpu", *precision):
            return work(item)

    def start() -> None:
        torch.get_num_threads()  # a thread's first call resets its count
        torch.set_num_threads(threads // workers)

    if workers < 2:
        yield from map(run, items)
        return
    pool = ThreadPoolExecutor(workers, initializer=start)
    try:
        yield from pool.map(run, items)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # the workers' count had become that of every new thread
