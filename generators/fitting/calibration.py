"""Analysis by synthesis: change the eyes' traits until their phantoms measure as the photographs do.

Blur, noise, pixels and the labels' style bias every measure. The phantom is measured with the same biases,
through its simulated tracing, so the traits come out free of them. No segmenter takes part.
"""

from dataclasses import dataclass, replace

import numpy as np

from fundusbench.core.case import Floats, Mask
from fundusbench.core.roles import Mapper

from ..traits import TRAITS, Traits
from .measure import Readings
from .measures import MEASURES
from .sensitivity import sensitivities
from .solver import Solver
from .synthesis import Synthesis, measure_phantom
from .vectors import HIGHEST, LOWEST, MEASURE_OF, TRAIT_OF, from_steps, in_steps, in_tolerances

# The first round gets there, and the others average out the phantoms' luck. A small set needs more.
_FEWEST_ROUNDS, _FEWEST_PHANTOMS = 3, 45
_FEWEST_PIXELS = 70e6  # small phantoms have more luck, and cost less
_FIRST_MOVES = 2
_LEAST_WEIGHT = 0.2  # of the latest round, in that average


@dataclass(frozen=True)
class Target:
    """One photograph: the phantom to start from, its readings, and which entries of the traits may change."""

    start: Synthesis
    readings: Readings
    free: Mask


@dataclass(frozen=True)
class Calibration:
    """How calibration ended.

    Attributes:
        traits: For each photograph.
        converged: Whether the last round's phantoms shared no gap, beyond chance, that traits can close.
        on_limit: For each trait that ended on a limit, in how many eyes it did.
        gaps: For each measure, the root mean square of the gap that the eyes still share, in tolerances.
    """

    traits: list[Traits]
    rounds: int
    converged: bool
    on_limit: dict[str, int]
    gaps: dict[str, float]


def calibrate(targets: list[Target], typical: Synthesis, rounds: int, map: Mapper = map) -> Calibration:
    """Take at most `rounds` phantoms per photograph. The sensitivities are measured on the `typical` eye."""
    free = np.array([target.free for target in targets])
    solver = Solver(
        sensitivities(typical, list(dict.fromkeys(TRAIT_OF[free.any(axis=0)].tolist())), map), free
    )
    real = np.array([in_tolerances(target.readings) for target in targets])
    steps = np.array([in_steps(target.start.traits) for target in targets]).clip(LOWEST, HIGHEST)
    steps = _with_first_moves(steps, real, typical, solver, map)
    gaps = np.full_like(real, np.nan)
    phantoms_needed = max(_FEWEST_PHANTOMS, min(_FEWEST_PIXELS / np.prod(typical.atlas.size), 100))
    for done in range(1, rounds + 1):
        phantoms = [
            replace(
                target.start, traits=target.start.traits | from_steps(own), name=f"{target.start.name}/{done}"
            )
            for target, own in zip(targets, steps, strict=True)
        ]
        latest = real - [in_tolerances(readings) for readings in map(measure_phantom, phantoms)]
        converged = _is_chance(solver.sensitivities @ solver.shared_move(steps, latest), latest)
        # Each round draws other eyes, so its gaps are averaged with what the earlier rounds foretold.
        weight = max(1 / max(done - 1, 1), _LEAST_WEIGHT)
        gaps = np.where(np.isfinite(gaps + latest), gaps + weight * (latest - gaps), np.fmax(gaps, latest))
        moves = solver.solve(steps, gaps) - steps
        steps, gaps = steps + moves, gaps - moves @ solver.sensitivities.T
        if converged and done >= max(_FEWEST_ROUNDS, phantoms_needed / len(targets)):
            break
    traits = [target.start.traits | from_steps(own) for target, own in zip(targets, steps, strict=True)]
    return Calibration(traits, done, converged, _on_limit(steps, free), _by_measure(gaps))


def _with_first_moves(steps: Floats, real: Floats, typical: Synthesis, solver: Solver, map: Mapper) -> Floats:
    """Moves all eyes as the typical one must. That takes one phantom, where a round takes one per eye."""
    for number in range(_FIRST_MOVES):
        eye = replace(
            typical, traits=typical.traits | from_steps(steps.mean(axis=0)), name=f"{typical.name}/{number}"
        )
        # Lesions are a matter of single eyes.
        names = [name for name in typical.measures if MEASURES[name].axes != "lesion"]
        (readings,) = map(measure_phantom, [replace(eye, measures=names)])
        gaps = real - in_tolerances(readings)
        steps = (steps + solver.free * solver.shared_move(steps, gaps)).clip(LOWEST, HIGHEST)
    return steps


def _is_chance(closable: Floats, gaps: Floats) -> bool:
    """Whether each measure's closable gap is within half a tolerance and 2.5 standard errors."""
    known = np.isfinite(gaps).sum(axis=0)
    mean, count = np.nansum(gaps, axis=0) / np.maximum(known, 1), np.maximum(known, 1)
    deviation = np.sqrt(np.nansum((gaps - mean) ** 2, axis=0) / np.maximum(known - 1, 1))
    allowed = 0.5 + 2.5 * np.maximum(deviation, 1) / np.sqrt(count)
    return max(_by_measure(np.where(known, closable / allowed, np.nan)[None]).values()) <= 1


def _on_limit(steps: Floats, free: Mask) -> dict[str, int]:
    # To have none of something, such as sheen or a kind of lesion, is an answer and no failure.
    is_floor = np.array([TRAITS[name].limits[0] != 0 for name in TRAIT_OF])
    stopped = free & ((steps >= HIGHEST - 1e-6) | ((steps <= LOWEST + 1e-6) & is_floor))
    names = dict.fromkeys(TRAIT_OF[stopped.any(axis=0)].tolist())
    return {name: int(stopped[:, name == TRAIT_OF].any(axis=1).sum()) for name in names}


def _by_measure(gaps: Floats) -> dict[str, float]:
    known = np.isfinite(gaps).any(axis=0)
    shared, names = np.nanmean(gaps[:, known], axis=0), MEASURE_OF[known]
    return {
        name: float(np.sqrt(np.mean(shared[names == name] ** 2))) for name in dict.fromkeys(names.tolist())
    }
