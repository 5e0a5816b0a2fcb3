"""A graph's nodes in one column, as SVG. Edges that skip ahead arc to the right, and loops to the left."""

from collections.abc import Collection, Sequence

from inspector.render.html import render

Edge = tuple[str, str, bool]  # source, target, and whether it is conditional
_ROW, _HEIGHT, _ARC = 52, 28, 22


def diagram_html(edges: Sequence[Edge], ran: Collection[str], upcoming: Collection[str]) -> str:
    order = _in_order(edges)
    half = max(55, 4 * max(map(len, order)) + 12)
    reach = max((abs(order.index(a) - order.index(b)) for a, b, _ in edges), default=1)
    centre = half + _ARC * reach + 10
    middle = {name: _ROW * index + _HEIGHT // 2 + 2 for index, name in enumerate(order)}
    paths = []
    for source, target, conditional in edges:
        top, bottom, steps = middle[source], middle[target], order.index(target) - order.index(source)
        if steps == 1:
            shape = f"M{centre} {top + _HEIGHT // 2} V{bottom - _HEIGHT // 2 - 2}"
        else:
            side = 1 if steps > 0 else -1
            x, bulge = centre + side * half, centre + side * (half + _ARC * max(abs(steps), 1) + 10)
            shape = f"M{x} {top + 5} C{bulge} {top + 5} {bulge} {bottom - 5} {x + 2 * side} {bottom - 5}"
        paths.append((shape, conditional))
    size = {"width": 2 * centre, "height": _ROW * (len(order) - 1) + _HEIGHT + 4}
    return render("diagram", middle=middle, paths=paths, centre=centre, half=half, ran=ran, upcoming=upcoming, **size)


def _in_order(edges: Sequence[Edge]) -> list[str]:
    """Each node after those that lead to it, loops aside."""
    finished: list[str] = []
    seen = {"__end__"}

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for target in [target for source, target, _ in edges if source == name]:
                visit(target)
            finished.append(name)

    for name in ("__start__", *(source for source, _, _ in edges)):
        visit(name)
    return [*reversed(finished), "__end__"]
