"""The square-lattice Ising model by the tensor renormalisation group. Differentiating ln Z by the
inverse temperature gives the energy, and doing so twice the specific heat."""

import math
from typing import Any

import numpy as np

import einloom


def site_tensor(beta: Any) -> Any:
    """The weights of one site's four half-bonds, in the basis where they conserve parity."""
    even, odd = np.array([1.0, 0.0]), np.array([0.0, 1.0])
    weights = einloom.sqrt(einloom.cosh(beta) * even + einloom.sinh(beta) * odd)
    half = weights * np.array([[1.0, 1.0], [1.0, -1.0]])
    return einloom.einsum("su,sl,sd,sr->uldr", half, half, half, half)


def log_partition(beta: Any, bond: int = 20, steps: int = 24) -> Any:
    """ln Z for each site of a torus of 2**steps."""
    tensor, total = site_tensor(beta), 0.0
    for step in range(steps):
        size = einloom.linalg.norm(tensor)
        tensor, total = tensor / size, total + einloom.log(size) / 2**step
        first, second = (
            einloom.linalg.tensor_svd(
                tensor, axes, max_rank=bond, relative_cutoff=1e-7, absorb="both"
            )
            for axes in ((0, 1), (0, 3))
        )
        tensor = einloom.einsum("uwx,rxy,yzd,wzl->uldr", first.Vh, second.Vh, first.U, second.U)
    return total + einloom.log(einloom.einsum("ulul", tensor)) / 2**steps


def by_trg(beta: float) -> tuple[float, float, float]:
    """The free energy, the energy and the specific heat of one site."""
    (value, slope), (_, curvature) = einloom.jvp(
        einloom.value_and_grad(log_partition), (beta,), (1.0,)
    )
    return -value / beta, -slope, beta**2 * curvature


def by_onsager(beta: float) -> tuple[float, float, float]:
    sines = np.sin((np.arange(4000) + 0.5) * math.pi / 8000) ** 2
    sinh, cosh, tanh = (f(2 * beta) for f in (math.sinh, math.cosh, math.tanh))
    roots = np.sqrt(1 - (2 * sinh / cosh**2) ** 2 * sines)
    # The complete elliptic integrals.
    first, second = math.pi / 2 * np.mean(1 / roots), math.pi / 2 * np.mean(roots)
    tilt = 2 * tanh**2 - 1
    log_z = math.log(2 * cosh) + np.mean(np.log((1 + roots) / 2)) / 2
    energy = -(1 + 2 / math.pi * tilt * first) / tanh
    heat = (
        2
        / math.pi
        * (beta / tanh) ** 2
        * (2 * (first - second) - (1 - tilt) * (math.pi / 2 + tilt * first))
    )
    return -log_z / beta, energy, heat


def main() -> None:
    for beta in (0.3, 0.6):
        for name, ours, exact, tolerance in zip(
            ("free energy", "energy", "specific heat"),
            by_trg(beta),
            by_onsager(beta),
            (1e-6, 1e-5, 1e-4),
            strict=True,
        ):
            print(f"beta {beta}: {name:13} {ours:12.8f}, Onsager {exact:12.8f}")
            if not math.isclose(ours, exact, rel_tol=tolerance):
                raise SystemExit(f"that is off by more than {tolerance:g}")


if __name__ == "__main__":
    main()
