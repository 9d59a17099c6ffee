"""The speed benchmark as a chart: each tool's time on each change, in runs of plain pytest."""

import math
from html import escape

MARKS = {"tracegate": ("#0969da", "●"), "mutmut": ("#bc4c00", "▲"), "irradiate": ("#6e7781", "■")}
TICKS = (0.5, 1, 2, 5, 10, 20, 50)
LEFT, RIGHT, TOP, ROW = 190, 640, 58, 22


def x_of(ratio: float) -> float:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return LEFT + min(max(share, 0), 1) * (RIGHT - LEFT)


def text(x: float, y: float, words: str, colour: str = "#1f2328", anchor: str = "middle") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}" text-anchor="{anchor}">{escape(words)}</text>'


def row(y: int, name: str, times: dict[str, float | None]) -> list[str]:
    parts = [text(LEFT - 14, y + 4, name, anchor="end"), f'<path d="M{LEFT} {y}H{RIGHT}" stroke="#eaeef2"/>']
    for place, (tool, (colour, mark)) in enumerate(MARKS.items()):
        x = x_of(times[tool] / times["pytest"]) if times[tool] else RIGHT + 14 + 18 * place
        parts.append(text(x, y + 4, mark, colour))
    return parts


def svg(times: dict[str, dict[str, float | None]]) -> str:
    bottom = TOP + ROW * len(times)
    parts = [
        text(LEFT + 110 * at, 22, f"{mark} {tool}", colour, "start")
        for at, (tool, (colour, mark)) in enumerate(MARKS.items())
    ]
    parts.append(text(RIGHT + 42, TOP - 16, "no result"))
    for tick in TICKS:
        stroke = "#1f2328" if tick == 1 else "#d0d7de"
        parts.append(f'<path d="M{x_of(tick):.0f} {TOP - 12}V{bottom - 8}" stroke="{stroke}"/>')
        parts.append(text(x_of(tick), bottom + 8, f"{tick:g}"))
    parts.append(text((LEFT + RIGHT) / 2, bottom + 28, "time of a cold run, in runs of plain pytest (log scale)"))
    for number, (name, own) in enumerate(times.items()):
        parts += row(TOP + ROW * number, name, own)
    size = f'viewBox="0 0 730 {bottom + 42}" width="730" font-family="sans-serif" font-size="12"'
    page = ['<rect width="100%" height="100%" fill="#fff"/>', *parts]
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>\n' + "\n".join(page) + "\n</svg>\n"
