"""A spin glass's ground state by a max-plus contraction. The value is minus its energy, and the
gradient by each site's field marks the spin that the site has in it."""

from typing import Any

import numpy as np

import einloom

SIDE = 4
SPINS = np.array([1.0, -1.0])
BONDS = [
    (row * SIDE + column, (row + down) % SIDE * SIDE + (column + across) % SIDE)
    for row, column in np.ndindex(SIDE, SIDE)
    for down, across in ((0, 1), (1, 0))
]


def best_score(site_scores: list[Any], couplings: Any) -> Any:
    network: list[Any] = []
    for site, scores in enumerate(site_scores):
        network += [scores, [site]]
    for bond, coupling in zip(BONDS, couplings, strict=True):
        network += [coupling * np.outer(SPINS, SPINS), bond]
    return einloom.einsum(*network, [], semiring="max-plus")


def energies(states: Any, fields: Any, couplings: Any) -> Any:
    first, second = np.transpose(BONDS)
    return -(states @ fields + (states[..., first] * states[..., second]) @ couplings)


def main() -> None:
    rng = np.random.default_rng(0)
    sites = SIDE * SIDE
    every_state = SPINS[np.arange(2**sites)[:, None] >> np.arange(sites) & 1]
    # With no field and couplings of 1 or -1, many states tie.
    for fields, couplings in [
        (rng.normal(size=sites), rng.normal(size=len(BONDS))),
        (np.zeros(sites), rng.choice(SPINS, len(BONDS))),
    ]:
        score, marks = einloom.value_and_grad(best_score)([h * SPINS for h in fields], couplings)
        state = np.array(marks) @ SPINS
        lowest = energies(every_state, fields, couplings).min()
        print(
            "".join("+" if spin > 0 else "-" for spin in state),
            f"{-score:.9f}, by brute force {lowest:.9f}",
        )
        if not np.allclose([-score, energies(state, fields, couplings)], lowest, rtol=1e-12):
            raise SystemExit("that is not the ground state")


if __name__ == "__main__":
    main()
