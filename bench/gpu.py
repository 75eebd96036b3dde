"""einloom against torch.einsum, a GEMM of the same size and a copy, on one GPU.

It calls the C library through ctypes, so it needs only PyTorch, under any Python.
"""

import argparse
import ctypes
import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import torch

from cases import Case, CaseError, read_cases

KINDS = {"cpu": 0, "cuda": 1, "rocm": 2}
DTYPES = {"float32": 1, "float64": 2, "complex64": 3, "complex128": 4}
ALGOS = {"default": -1, "gett": -4, "ttgt": -2}


class List(ctypes.Structure):
    _fields_ = (("count", c_int64), ("values", POINTER(c_int64)))


class RuntimeOptions(ctypes.Structure):
    _fields_ = (
        ("threads", c_int),
        ("device", c_int),
        ("stream", c_void_p),
        ("default_stream", c_bool),
    )


class Options(ctypes.Structure):
    """The start of einloom_options."""

    _fields_ = (
        ("runtime", c_void_p),
        ("labels", c_void_p * 2),
        ("conjugate", List),
        ("dtype_and_order", c_int * 2),
        ("algo", c_int),
        ("optimize", c_int),
        ("path", POINTER(List)),
        ("path_length", c_int64),
    )


def integers(values: Sequence[int]) -> Any:
    return (c_int64 * len(values))(*values)


class Einloom:
    """A runtime on the default stream, which is also PyTorch's."""

    def __init__(self, library: Path, name: str) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.einloom_last_error.restype = c_char_p
        self.runtime = c_void_p()
        options = RuntimeOptions(default_stream=name != "cpu")
        size = c_size_t(ctypes.sizeof(options))
        self.call("runtime_create_sized", KINDS[name], byref(options), size, byref(self.runtime))

    def call(self, function: str, *arguments: object) -> None:
        if getattr(self.library, f"einloom_{function}")(*arguments):
            raise RuntimeError(self.library.einloom_last_error().decode())

    def view(self, array: Any, dtype: str) -> c_void_p:
        tensor, data = c_void_p(), c_void_p(array.data_ptr())
        layout = array.ndim, integers(array.shape), integers(array.stride())
        self.call("tensor_view_on", self.runtime, data, DTYPES[dtype], *layout, byref(tensor))
        return tensor

    def plan(self, case: Case, operands: list[Any], out: Any, algo: str) -> Callable[[], None]:
        """The tensors and the plan live as long as the process."""
        tensors = (c_void_p * len(operands))(*(self.view(one, case.dtype) for one in operands))
        result, plan = self.view(out, case.dtype), c_void_p()
        options = Options(self.runtime, algo=ALGOS[algo])
        if case.path:
            steps = [List(len(step), integers(step)) for step in case.path]
            options.path, options.path_length = (List * len(steps))(*steps), len(steps)
        problem = case.expr.encode(), len(operands), tensors, result
        size = c_size_t(ctypes.sizeof(options))
        self.call("plan_create_sized", *problem, byref(options), size, byref(plan))
        arguments = plan, len(operands), tensors, byref(result), None, c_size_t(0)
        return lambda: self.call("plan_run_sized", *arguments)


def elapsed(call: Callable[[], object], repeats: int = 1) -> float:
    wait = torch.cuda.synchronize if torch.cuda.is_available() else lambda: None
    wait()
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    wait()
    return (time.perf_counter() - start) / repeats


def seconds(call: Callable[[], object]) -> float:
    """The median of five batches of about 5 ms, after a first call."""
    elapsed(call)
    repeats = min(200, math.ceil(5e-3 / elapsed(call)))
    return statistics.median(elapsed(call, repeats) for _ in range(5))


def yardstick(case: Case, out: Any) -> Callable[[], object] | None:
    """A copy for one operand, and the batched GEMM with the same sizes for two."""
    if len(case.terms) == 1:
        source = out.new_ones(case.shape(case.terms[0]))
        target = source.clone()
        return lambda: target.copy_(source)
    if len(case.terms) > 2:
        return None
    a, b, kept = map(set, (*case.terms, case.output))
    batch, m, n, k = (
        math.prod(case.sizes[label] for label in labels)
        for labels in (a & b & kept, a - b, b - a, a & b - kept)
    )
    left, right = (out.new_empty(batch, *shape).normal_() for shape in ((m, k), (k, n)))
    return lambda: left @ right


def report(einloom: Einloom, case: Case, device: str) -> tuple[dict[str, float], bool]:
    """Each contender's time over that of einloom's default, and whether the results agree."""
    dtype = getattr(torch, case.dtype)
    operands = [torch.randn(case.shape(term), dtype=dtype, device=device) for term in case.terms]
    if len(operands) > 2:
        operands = [one / one.numel() ** 0.25 for one in operands]
    out = torch.empty(case.shape(case.output), dtype=dtype, device=device)
    theirs = case.follow_path(operands, torch.einsum)
    times = {"torch-cold": elapsed(theirs), "torch": seconds(lambda: theirs().contiguous())}
    expected, agrees = theirs(), True
    for algo in ALGOS if len(operands) == 2 else ["default"]:
        out.fill_(math.nan)
        start = time.perf_counter()
        ours = einloom.plan(case, operands, out, algo)
        times.setdefault("cold", time.perf_counter() - start + elapsed(ours))
        times[algo] = seconds(ours)
        tolerance = 1e-10 if case.dtype in ("float64", "complex128") else 2e-3
        agrees &= bool((out - expected).norm() <= tolerance * expected.norm())
    if bound := yardstick(case, out):
        times["copy" if len(operands) == 1 else "gemm"] = seconds(bound)
    figures = " ".join(f"{name} {1e3 * value:.3g}" for name, value in times.items())
    print(f"{case.name:32} {case.dtype:10} {figures} {'' if agrees else 'WRONG'}", flush=True)
    ratios = {name: value / times["default"] for name, value in times.items() if "cold" not in name}
    del ratios["default"]
    return ratios, agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("runtime", choices=KINDS)
    parser.add_argument("cases", type=Path, nargs="+")
    arguments = parser.parse_args()
    try:
        suites = {path.stem: read_cases(path) for path in arguments.cases}
    except CaseError as error:
        parser.error(str(error))
    torch.backends.cuda.matmul.allow_tf32 = False
    einloom = Einloom(arguments.library.resolve(), arguments.runtime)
    print("Milliseconds. A cold figure includes planning and compiling.")
    all_agree = True
    for suite, cases in suites.items():
        ratios = defaultdict(list)
        for case in cases:
            found, agrees = report(einloom, case, "cpu" if arguments.runtime == "cpu" else "cuda")
            all_agree &= agrees
            for name, ratio in found.items():
                ratios[name].append(ratio)
        means = (f"{statistics.geometric_mean(x):.2f}x {name}" for name, x in ratios.items())
        print(f"== {suite}: the default's speed is {', '.join(means)}", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    raise SystemExit(main())
