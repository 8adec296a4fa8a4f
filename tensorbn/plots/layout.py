"""Where the boxes of a graph go: in layers, and a long graph in several rows.

Sugiyama's method gives the layers and the order within them. A graph that would be far wider
than a page is cut where few links cross, and a node whose link was cut is repeated beyond it.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from fast_sugiyama import from_edges

from ..graph.elimination import moral_graph
from ..graph.walks import parts

Link = tuple[int, int]

SIDE_GAP, LAYER_GAP, BLOCK_GAP = 0.09, 0.3, 0.3
PAGE_WIDTH, PAGE_SHAPE = 13.0, 1.5
"""A drawing may grow this wide, in inches, and beyond it only in these proportions."""
OVERHANG = 0.4
"""A graph that sticks out by less than this share of a page is easier to read whole."""
REPEATED_SHARE = 0.08
"""A graph is cut into rows only if that repeats no more of its nodes."""
MOST_BENDS = 5000
"""Links are led between the boxes unless that needs more bends, which is slow and no clearer."""
GRID = 1000
"""The spacing asked of the library, which takes its boxes to be one unit wide."""


class Spot(NamedTuple):
    node: int
    centre: np.ndarray
    is_repeat: bool


@dataclass(frozen=True)
class Drawing:
    size: np.ndarray
    spots: list[Spot]
    routes: list[np.ndarray]
    """For each link, (layers, 2, 2): the points where it enters and leaves each layer."""

    @property
    def repeats(self) -> int:
        return sum(spot.is_repeat for spot in self.spots)


def arrange(sizes: np.ndarray, links: Sequence[Link]) -> Drawing:
    """Lay out boxes of `sizes` (nodes, 2), with links that form no directed cycle."""
    page = max(PAGE_WIDTH, math.sqrt(5 * PAGE_SHAPE * (sizes + SIDE_GAP).prod(axis=1).sum()))
    down, across = (_shelved([*_blocks(sizes, links, axis, page)], page) for axis in (1, 0))
    # Graphs are read downwards more readily, so going across has to save real space.
    return across if 1.25 * _bulk(across) < _bulk(down) else down


def _bulk(drawing: Drawing) -> float:
    """The width of the smallest page that holds it, or that is worth having."""
    return max(drawing.size[0], drawing.size[1] * PAGE_SHAPE, PAGE_WIDTH / 2)


def _blocks(sizes: np.ndarray, links: Sequence[Link], axis: int, page: float) -> Iterator[Drawing]:
    """The drawing of each connected part, or those of its rows. Layers advance along `axis`."""
    for nodes, inner in _connected(range(len(sizes)), links):
        whole = _layered(sizes, nodes, inner, axis, set(nodes))
        rows = _rows(whole, inner, math.ceil(whole.size[0] / page - OVERHANG))
        if not rows:
            yield whole
        for row in rows:
            arriving = [link for link in inner if link[1] in row]
            for piece in _connected(sorted(row), arriving):
                yield _layered(sizes, *piece, axis, row)


def _connected(nodes: Sequence[int], links: Sequence[Link]) -> list[tuple[list[int], list[Link]]]:
    found = [sorted(part) for part, _ in parts(moral_graph([*zip(nodes), *links]))]
    pieces: list[tuple[list[int], list[Link]]] = [(part, []) for part in found]
    links_of = {node: inner for part, inner in pieces for node in part}
    for link in links:
        links_of[link[0]].append(link)
    return pieces


def _rows(whole: Drawing, links: Sequence[Link], count: int) -> list[set[int]]:
    """The nodes of each of `count` rows; none if the drawing is better left whole."""
    if count < 2:
        return []
    x = {spot.node: spot.centre[0] for spot in whole.spots}
    sources = np.array([source for source, _ in links])
    ends = np.array([[x[source], x[sink]] for source, sink in links])

    def repeats(cut: float) -> int:
        return len(set(sources[(ends[:, 0] < cut) != (ends[:, 1] < cut)]))

    # The nearest to an even cut comes first, and so wins a tie.
    shifts = sorted(np.linspace(-0.12, 0.12, 25), key=abs)
    width = whole.size[0] / count
    cuts = [min(((row + s) * width for s in shifts), key=repeats) for row in range(1, count)]
    if sum(map(repeats, cuts)) > max(1, REPEATED_SHARE * len(x)):
        return []
    limits = itertools.pairwise([-math.inf, *cuts, math.inf])
    return [{node for node in x if left <= x[node] < right} for left, right in limits]


def _layered(
    sizes: np.ndarray, nodes: list[int], links: list[Link], axis: int, own: set[int]
) -> Drawing:
    """One connected part. Its nodes that are not its `own` are repeats."""
    number = {node: index for index, node in enumerate(nodes)}
    cells, paths = _sugiyama([(number[source], number[sink]) for source, sink in links])
    depths = np.zeros(len(cells))
    depths[: len(nodes)] = sizes[nodes, axis]
    layers = cells[:, 1].round().astype(int)
    thickness = np.zeros(layers.max() + 1)
    np.maximum.at(thickness, layers, depths)
    breadth = sizes[nodes, 1 - axis].max()
    sideways = cells[:, 0] * (breadth + SIDE_GAP) + breadth / 2

    # Links that run far sideways need more room between layers to be told apart.
    reach = np.zeros(len(thickness))
    for start, end in itertools.chain.from_iterable(map(itertools.pairwise, paths)):
        reach[layers[end]] = max(reach[layers[end]], abs(sideways[end] - sideways[start]))
    gaps = LAYER_GAP + 0.07 * np.minimum(reach, 10)
    gaps[0] = 0
    far_sides = (gaps + thickness).cumsum()
    onwards = (far_sides - thickness / 2)[layers]

    order = slice(None, None, 1 if axis else -1)
    centres = np.stack([sideways, onwards][order], axis=1)
    depths[len(nodes) :] = thickness[layers[len(nodes) :]]
    half = np.outer(depths / 2, np.eye(2)[axis])
    gates = np.stack([centres - half, centres + half], axis=1)
    return Drawing(
        np.array([sideways.max() + breadth / 2, far_sides[-1]][order]),
        [Spot(node, centres[index], node not in own) for node, index in number.items()],
        [gates[path] for path in paths],
    )


def _sugiyama(links: list[Link]) -> tuple[np.ndarray, list[list[int]]]:
    """The (place, layer) of each node and then of each bend, and the cells along each link."""
    if not links:
        return np.zeros((1, 2)), []
    ((found, _, _, _),) = from_edges(
        links, vertex_spacing=GRID, dummy_vertices=False, transpose=False
    )
    points, steps, nodes = dict(found), links, len(found)
    if sum(abs(points[a][1] - points[b][1]) / GRID - 1 for a, b in links) <= MOST_BENDS:
        ((found, _, _, bent),) = from_edges(links, vertex_spacing=GRID)
        points, steps = dict(found), [(int(a), int(b)) for a, b in bent or ()]
    number = {cell: index for index, cell in enumerate(sorted(points))}
    cells = np.array([points[cell] for cell in number]) * (1, -1) / GRID
    following = {number[a]: number[b] for a, b in steps}
    paths = [[a, number[b]] for a, b in sorted(steps) if a < nodes]
    for path in paths:
        while path[-1] >= nodes:
            path.append(following[path[-1]])
    return cells - cells.min(axis=0), paths


def _shelved(blocks: list[Drawing], page: float) -> Drawing:
    """Blocks side by side, going on to a new shelf like words on a page."""
    spots, routes, corner, size = [], [], np.zeros(2), np.zeros(2)
    for block in blocks:
        if corner[0] and corner[0] + block.size[0] > max(page, size[0]):
            corner = np.array([0, size[1] + BLOCK_GAP])
        spots += [spot._replace(centre=spot.centre + corner) for spot in block.spots]
        routes += [route + corner for route in block.routes]
        size = np.maximum(size, corner + block.size)
        corner = corner + np.array([block.size[0] + BLOCK_GAP, 0])
    return Drawing(size, spots, routes)
