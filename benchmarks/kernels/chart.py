"""A bar chart of speed ratios, as SVG."""

import math
from collections.abc import Mapping
from xml.etree import ElementTree

WIDTH, LEFT, RIGHT, TOP, BOTTOM, ROW = 760, 150, 60, 64, 16, 20
INK, GRID, FASTER, SLOWER = "#1f2328", "#d8dee4", "#2a6fbb", "#d9730d"


def ratio_chart(title: str, ratios: Mapping[str, float | str], mean: float | str) -> str:
    """Bars from 1x on a logarithmic axis, largest first, then the mean. A string stands in for a missing ratio."""
    known = {name: value for name, value in ratios.items() if not isinstance(value, str)}
    names = [*sorted(known, key=known.__getitem__, reverse=True), *(name for name in ratios if name not in known)]
    rows = [*((name, ratios[name]) for name in names), ("geometric mean", mean)]
    lowest = math.floor(math.log2(min([0.5, *known.values()])))
    highest = math.ceil(math.log2(max([2.0, *known.values()])))
    height = TOP + ROW * len(rows) + BOTTOM

    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img", fill=INK)
    svg.attrib |= {"width": str(WIDTH), "viewBox": f"0 0 {WIDTH} {height}", "height": str(height)}
    svg.attrib |= {"font-family": "sans-serif", "font-size": "12"}

    def add(tag: str, text: str | None = None, **attributes: float | str) -> None:
        element = ElementTree.SubElement(svg, tag)
        element.text = text
        for key, value in attributes.items():
            element.set(key.replace("_", "-"), value if isinstance(value, str) else f"{value:.4g}")

    def position(ratio: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log2(ratio) - lowest) / (highest - lowest)

    add("title", title)
    add("rect", width=WIDTH, height=height, fill="white")
    add("text", title, x=WIDTH / 2, y=24, text_anchor="middle", font_size=15, font_weight="bold")
    for tick in (2.0**power for power in range(lowest, highest + 1)):
        x = position(tick)
        add("line", x1=x, x2=x, y1=TOP - 4, y2=height - BOTTOM, stroke=INK if tick == 1 else GRID)
        add("text", f"{tick:g}x" if tick >= 1 else f"1/{1 / tick:g}x", x=x, y=TOP - 10, text_anchor="middle")
    for index, (name, value) in enumerate(rows):
        y = TOP + ROW * index
        weight = "bold" if index == len(names) else "normal"
        add("text", name, x=LEFT - 10, y=y + 14, text_anchor="end", font_weight=weight)
        start, end = sorted([position(1), position(1 if isinstance(value, str) else value)])
        add("rect", x=start, y=y + 3, width=end - start, height=ROW - 6, fill=SLOWER if start < position(1) else FASTER)
        add("text", value if isinstance(value, str) else f"{value:.2f}x", x=end + 5, y=y + 14, font_weight=weight)

    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
