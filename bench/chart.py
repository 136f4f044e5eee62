"""A bar chart as SVG, legible on a light or a dark page."""

from html import escape

from bench.report import ratio

_LABELS, _PANEL, _GAP, _ROW, _TOP = 110, 170, 60, 26, 56
_STYLE = (
    "text{font:13px sans-serif;fill:#768390}.title{font-weight:bold}"
    "rect{fill:#2f81f7}line{stroke:#768390;stroke-dasharray:3 3}"
)


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(text)}</text>'


def speedups(panels: dict[str, dict[str, float]], peer: str) -> str:
    """A panel of bars for each title, all with the same rows. A dashed line marks the peer."""
    rows = list(next(iter(panels.values())))
    width, height = _LABELS + len(panels) * (_PANEL + _GAP), _TOP + len(rows) * _ROW + 8
    parts = [_text(0, 14, f"Times as fast as {peer} (the dashed line)", 'class="title"')]
    for at, row in enumerate(rows):
        parts.append(_text(_LABELS - 8, _TOP + at * _ROW + 14, row, 'text-anchor="end"'))
    for number, (title, bars) in enumerate(panels.items()):
        left, unit = _LABELS + number * (_PANEL + _GAP), _PANEL / max(1, *bars.values())
        parts.append(_text(left, _TOP - 12, title, 'class="title"'))
        for at, value in enumerate(bars.values()):
            top, length = _TOP + at * _ROW, value * unit
            parts.append(f'<rect x="{left}" y="{top}" width="{length:.1f}" height="18" rx="2"/>')
            parts.append(_text(left + max(length, unit) + 5, top + 14, ratio(value)))
        x = f"{left + unit:.1f}"
        parts.append(f'<line x1="{x}" x2="{x}" y1="{_TOP - 4}" y2="{height - 10}"/>')
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
    return "\n".join([head, f"<style>{_STYLE}</style>", *parts, "</svg>\n"])
