"""A bar chart of ratios, as SVG."""

WIDTH, LEFT, RIGHT, TOP, ROW = 640, 120, 56, 44, 24


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def bars(title: str, ratios: dict[str, float]) -> str:
    """The longest bar comes first, and a line marks 1."""
    scale, bottom = (WIDTH - LEFT - RIGHT) / max(ratios.values()), TOP + ROW * len(ratios)
    parts = ['<rect width="100%" height="100%" fill="#fff"/>', text(LEFT, 24, title)]
    for index, (name, ratio) in enumerate(sorted(ratios.items(), key=lambda it: -it[1])):
        y, length = TOP + ROW * index, ratio * scale
        parts += [
            f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="18" fill="#4c78a8"/>',
            text(LEFT - 8, y + 14, name, "end"),
            text(LEFT + max(length, scale) + 6, y + 14, f"{ratio:.1f}&#215;"),
        ]
    parts += [
        f'<path d="M{LEFT + scale:.0f} {TOP - 6}V{bottom}" stroke="#222" stroke-dasharray="3"/>',
        text(LEFT + scale, bottom + 16, "the peer", "middle"),
    ]
    size = f'viewBox="0 0 {WIDTH} {bottom + 28}" width="{WIDTH}"'
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([start, *parts, "</svg>\n"])
