"""Uses an installed einloom: a `bare` one, with none of the optional libraries, or a `whole` wheel.

It needs nothing but einloom's own dependencies, and writes to the working folder.
"""

import importlib.metadata
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

import einloom

PACKAGE = Path(einloom.__file__).parent
NETWORK = {"inputs": [[0, 1], [1, 2]], "output": [0, 2], "sizes": {"0": 2, "1": 3, "2": 4}}
rng = np.random.default_rng(0)
a, b, c = rng.normal(size=(60, 70)), rng.normal(size=(70, 50)), rng.normal(size=(50, 40))


def command(*words, status=0):
    program = Path(sys.prefix) / "bin" / "einloom"
    done = subprocess.run([program, *words], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def message_of(error, function, *arguments):
    try:
        function(*arguments)
    except error as raised:
        return str(raised)
    raise AssertionError(f"{function} raised no {error}")


def assert_close(result, expected):
    np.testing.assert_allclose(result, expected, rtol=1e-11, atol=1e-11)


def check_main_job():
    assert PACKAGE.is_relative_to(sys.prefix)
    for algo in "patient", "default":
        assert_close(einloom.einsum("ij,jk,kl->il", a, b, c, algo=algo), a @ b @ c)
    assert_close(einloom.plan("ij,jk->ik", a, b)(a, b), a @ b)
    einloom.einsum("ij,jk,kl->il", a, b, c)
    assert einloom.cache_info().hits > 0
    gradient = einloom.grad(lambda x: einloom.einsum("ij,jk->", einloom.sin(x), b))(a)
    assert_close(gradient, np.cos(a) * b.sum(axis=1))
    assert_close(einloom.linalg.svd(a)[1], np.linalg.svd(a)[1])

    np.save("a.npy", a)
    np.save("b.npy", b)
    command("run", "ij,jk->ik", "a.npy", "b.npy", "-o", "product.npy")
    assert_close(np.load("product.npy"), a @ b)
    assert "ij,jk->ik" in command("plan", "ij,jk->ik", "2x3", "3x4")
    assert "path: [[0, 1]]" in command("plan", "ij,jk->ik", "i=2,j=3,k=4", "--order-only")
    assert "GFLOP/s" in command("bench", "ij,jk->ik", "2x3", "3x4", "--repeat", "1")


def check_that_any_changed_bit_is_seen():
    """Derivatives rely on the hash, which differs between the two kinds of build."""
    constant = np.ones(7, np.float32)
    bits = constant.view(np.uint8)
    _, pullback = einloom.vjp(lambda x: einloom.einsum("i,i", x, constant), constant.copy())
    for position in range(8 * len(bits)):
        bits[position // 8] ^= 1 << position % 8
        assert "changed" in message_of(einloom.StateError, pullback, np.float32(1))
        bits[position // 8] ^= 1 << position % 8
    assert_close(pullback(np.float32(1))[0], constant)


def check_bare():
    for function in einloom.save_tuning, einloom.load_tuning:
        assert "libjansson-dev" in message_of(einloom.UnavailableError, function, "tuning.json")
    assert not Path("tuning.json").exists()
    packages = "install libjansson-dev libelf-dev libmd-dev"
    assert packages in message_of(einloom.UnavailableError, einloom.ops.load, "manifest.json")
    assert packages in command("op", "pack", "libcube.so", status=1)
    for words in ("plan", "network.json"), ("doctor", "--json"), ("tune", "i->", "9", "-o", "t"):
        assert "install libjansson-dev" in command(*words, status=1)
    left_out = command("doctor").partition("Left out of this build:")[2]
    for name in "jansson", "elf", "md", "sleef", "xxhash":
        assert f"lib{name}-dev" in left_out


def check_whole():
    assert json.loads(command("doctor", "--json"))["left_out"] == []
    assert json.loads(command("plan", "network.json", "--json"))["flops"] > 0
    einloom.save_tuning("tuning.json")
    einloom.load_tuning("tuning.json")
    command("op", "pack", "libcube.so")
    assert_close(einloom.ops.load("manifest.json")(a, scale=2), 2 * a**3)

    distribution = importlib.metadata.distribution("einloom")
    notice = distribution.read_text("licenses/bundled/NOTICE")
    bundled = [path.name for path in PACKAGE.with_suffix(".libs").iterdir()]
    assert len(bundled) >= 4
    assert all(name in notice for name in bundled)
    texts = [
        distribution.read_text(f"licenses/{name}")
        for name in distribution.metadata.get_all("License-File")
    ]
    for words in "The einloom authors", "GNU LESSER GENERAL PUBLIC LICENSE", "Boost", "Yann Collet":
        assert any(words in text for text in texts), words


Path("network.json").write_text(json.dumps(NETWORK))
check_main_job()
check_that_any_changed_bit_is_seen()
{"bare": check_bare, "whole": check_whole}[sys.argv[1]]()
print(f"The {sys.argv[1]} einloom {einloom.__version__} works on Python {sys.version.split()[0]}")
