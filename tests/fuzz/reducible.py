"""Source text that knows which of its parts can be simplified without making it invalid or racy."""

import re
from collections.abc import Callable

OPEN, THEN, CLOSE = "\x01", "\x02", "\x03"


def optional(text: str, simpler: str = "") -> str:
    """Marks `text`, which may hold marks of its own, as replaceable by `simpler`."""
    return f"{OPEN}{simpler}{THEN}{text}{CLOSE}"


def render(marked: str) -> str:
    """The text without its marks, indented by its braces."""
    lines, depth = [], 0
    for line in filter(None, re.sub(f"{OPEN}[^{THEN}]*{THEN}|{CLOSE}", "", marked).splitlines()):
        lines.append("  " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(lines) + "\n"


def parts(marked: str) -> list[tuple[int, int]]:
    """The span of each marked part, an outer one before those inside it."""
    spans, starts = [], []
    for mark in re.finditer(f"[{OPEN}{CLOSE}]", marked):
        if mark.group() == OPEN:
            starts.append(mark.start())
        else:
            spans.append((starts.pop(), mark.end()))
    return sorted(spans)


def reduce(marked: str, still_fails: Callable[[str], bool]) -> str:
    """Simplifies each part for which the rendered text still fails. Deletions go first, from the end backwards."""
    for deleting in (True, False):
        kept: list[tuple[int, int]] = []
        while spans := [s for s in parts(marked) if (marked[s[0] + 1] == THEN) == deleting and s not in kept]:
            start, end = max(spans, key=lambda span: span[1])
            simpler = marked[start + 1 : marked.index(THEN, start)]
            candidate = marked[:start] + simpler + marked[end:]
            if still_fails(render(candidate)):
                shrunk = len(marked) - len(candidate)
                kept = [(s - shrunk * (s >= end), e - shrunk) for s, e in kept]
                marked = candidate
            else:
                kept.append((start, end))
    return marked


def drop_unused_declarations(source: str) -> str:
    """Deletes each line that ends in `// declares NAME` if NAME is on no other line."""
    lines = source.splitlines()
    for line in reversed(lines.copy()):
        declared = re.search(r"// declares (\w+)$", line)
        if declared and sum(bool(re.search(rf"\b{declared[1]}\b", other)) for other in lines) == 1:
            lines.remove(line)
    return "\n".join(lines) + "\n"
