"""The speed table as a picture."""

import html
import math
from typing import NamedTuple


class Bar(NamedTuple):
    label: str
    ratio: float
    target: float


def draw(bars: list[Bar]) -> str:
    """An SVG with a bar for each ratio on a logarithmic scale, and a stroke across it at its target."""
    def x(ratio: float) -> int:
        return round(330 + 80 * math.log2(max(ratio, 0.5) / 0.5))

    height = 34 * len(bars) + 70
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 860 {height}" font-family="sans-serif" '
             f'font-size="14" fill="#222"><rect width="860" height="{height}" fill="#fff"/>',
             '<text x="330" y="22">Times as fast as the peer. The black stroke is the target.</text>']
    for ratio in (1, 2, 4, 8, 16):
        parts.append(f'<path d="M{x(ratio)} 34V{height - 30}" stroke="#ddd"/>'
                     f'<text x="{x(ratio)}" y="{height - 12}" text-anchor="middle">{ratio}</text>')
    for row, bar in enumerate(bars):
        y = 42 + 34 * row
        colour = "#2a7ab0" if bar.ratio >= bar.target else "#d98a1f"
        parts.append(f'<text x="320" y="{y + 15}" text-anchor="end">{html.escape(bar.label)}</text>'
                     f'<rect x="330" y="{y}" width="{x(bar.ratio) - 330}" height="20" fill="{colour}"/>'
                     f'<path d="M{x(bar.target)} {y - 4}v28" stroke="#000" stroke-width="2"/>'
                     f'<text x="{x(max(bar.ratio, bar.target)) + 8}" y="{y + 15}">{bar.ratio:.1f}</text>')
    return "\n".join(parts) + "\n</svg>\n"
