"""Assembling the accepted segments into numbered trees, outward from the optic disc."""

from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np

from fundusbench.core.case import Floats, Mask, Point
from fundusbench.core.skeleton import Segments

# A gap is an interruption of one vessel if both sides point across it to within this cosine.
_IN_LINE = 0.8


@dataclass
class Branch:
    """A segment in its tree.

    Attributes:
        segment: Its index among the candidates.
        points: (n, 2) its centre line as x and y, leading away from the disc.
        parent: The branch that it leaves or continues; None for a root.
        tree: Trees count from 1, the nearest to the disc first.
        number: 1 for the root, and 2v and 2v + 1 for the daughters of v. A lone daughter is still v.
    """

    segment: int
    points: Floats
    parent: "Branch | None" = None
    tree: int = 0
    number: int = 1

    def __repr__(self) -> str:
        return f"Branch(tree={self.tree}, number={self.number}, {len(self.points)} points)"


def track(segments: Segments, accepted: Mask, disc: Point, gap: float) -> list[Branch]:
    """The accepted segments as branches, each after its parent. Trees up to `gap` pixels apart are joined."""
    branches, crossed = _follow(segments, accepted, disc)
    _close_gaps(branches, gap, crossed)
    return _number(branches)


def interruptions(branches: list[Branch]) -> list[tuple[Branch, Branch]]:
    """The pairs of parent and daughter that lie in line across a closed gap."""
    pairs = []
    for branch in branches:
        if (parent := branch.parent) is not None and abs(step := _step(parent, branch)) > 3:
            headings = _heading(parent.points[::-1]) * -1, _heading(branch.points)
            if all((heading / step * abs(step)).real >= _IN_LINE for heading in headings):
                pairs.append((parent, branch))
    return pairs


def _step(parent: Branch, daughter: Branch) -> complex:
    return complex(*(daughter.points[0] - parent.points[-1]).tolist())


def _heading(points: Floats) -> complex:
    """The unit vector along which a centre line sets out."""
    step = complex(*(points[min(8, len(points) - 1)] - points[0]).tolist())
    return step / max(abs(step), 1)


def _follow(segments: Segments, accepted: Mask, disc: Point) -> tuple[list[Branch], set[int]]:
    """Take the unvisited segment nearest the disc as a root, visit all that it leads to, and repeat.

    Also returns the segments that end in a crossing.
    """
    distances = np.linalg.norm(segments.nodes[segments.ends] - disc, axis=2)
    order = [index for index in np.argsort(distances.min(axis=1), kind="stable").tolist() if accepted[index]]
    ends = segments.ends.tolist()
    meeting = defaultdict(list)
    for index in order:
        for end in (0, 1):
            meeting[ends[index][end]].append((index, end))

    def leaving(index: int, end: int) -> Floats:
        return segments[index][:: -1 if end else 1].astype(float)

    found: dict[int, Branch] = {}
    crossed = set()
    for root in order:
        queue: deque[tuple[int, int, Branch | None]] = deque([(root, int(distances[root].argmin()), None)])
        while queue:
            index, end, parent = queue.popleft()
            if index in found:
                continue
            branch = found[index] = Branch(index, leaving(index, end), parent)
            exits = [way for way in meeting[ends[index][1 - end]] if way[0] != index]
            if len(exits) > 2:
                # At a crossing the vessel runs straight on, and the other ways belong to another.
                crossed.add(index)
                back = _heading(branch.points[::-1]).conjugate()
                exits = [min(exits, key=lambda way: (_heading(leaving(*way)) * back).real)]
            queue.extend((*way, branch) for way in exits)
    return list(found.values()), crossed


def _close_gaps(branches: list[Branch], gap: float, crossed: set[int]) -> None:
    """Hang each root on the nearest far end, within `gap`, of a branch tracked before it.

    Looking back only rules out cycles, and a branch takes no more than two daughters, or one at a crossing.
    """
    far_ends = np.array([complex(*branch.points[-1]) for branch in branches])
    place = {branch.segment: index for index, branch in enumerate(branches)}
    parents = [place[branch.parent.segment] for branch in branches if branch.parent]
    daughters = np.bincount(np.array(parents, int), minlength=len(branches))
    daughters[[place[segment] for segment in crossed]] = 2
    for index, branch in enumerate(branches):
        if index and branch.parent is None:
            reach = np.abs(far_ends[:index] - complex(*branch.points[0]))
            reach[daughters[:index] >= 2] = np.inf
            if reach[nearest := int(reach.argmin())] <= gap:
                branch.parent = branches[nearest]
                daughters[nearest] += 1


def _number(branches: list[Branch]) -> list[Branch]:
    daughters = defaultdict(list)
    for branch in branches:
        daughters[branch.parent.segment if branch.parent else None].append(branch)
    for tree, root in enumerate(daughters[None], start=1):
        root.tree = tree
    for parent in branches:
        sisters = daughters[parent.segment]
        for place, daughter in enumerate(sisters):
            daughter.tree = parent.tree
            daughter.number = parent.number if len(sisters) == 1 else 2 * parent.number + place
    return branches
