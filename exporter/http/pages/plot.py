"""The line of a small plot, as an SVG path in a box of 100 by 24."""

from collections.abc import Sequence

_WIDTH, _HEIGHT = 100, 24


def plot_path(points: Sequence[tuple[float, float | None]]) -> str:
    """From zero to the highest value, with a gap where one is unknown. Empty if there is no line to draw."""
    known = [value for _, value in points if value is not None]
    seconds = points[-1][0] - points[0][0]
    if len(known) < 2 or seconds <= 0:
        return ""
    top = max(known) or 1
    path, follows_a_gap = [], True
    for when, value in points:
        if value is not None:
            position = f"{(when - points[0][0]) / seconds * _WIDTH:.0f} {(1 - value / top) * _HEIGHT:.0f}"
            path.append(f"M{position}h0" if follows_a_gap else f"L{position}")
        follows_a_gap = value is None
    return "".join(path)
