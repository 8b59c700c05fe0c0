"""Derives and measures the `f64` functions, with mpmath as the reference.

python3 tools/doubles.py constants    # the numbers in front/doubles/library.wgsl
python3 tools/doubles.py table > tests/conformance/src/language/doubles.txt
python3 tools/doubles.py measure target/release/anygpu cpu wgpu --count 20000
"""

import argparse
import math
import random
import struct
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mpmath import mp

mp.prec = 200

Real = Any
Draw = Callable[[], tuple[float, float]]


def fit(name: str, function: Callable[[Real], Real], low: float, high: float, terms: int) -> None:
    coefficients, error = mp.chebyfit(function, [low, high], terms, error=True)
    print(f"{name}, within {mp.nstr(error, 2)}, highest power first:")
    print(*(f"    {float(it)!r}" for it in coefficients), sep="\n")


def parts(name: str, number: Real, *widths: int) -> None:
    """Prints `number` as a sum of parts that have these numbers of bits."""
    for index, width in enumerate(widths):
        with mp.workprec(width):
            part = +number
        print(f"{name}_{index} = {float(part)!r}")
        number -= part


def constants() -> None:
    def of_square(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
        return lambda z: function(mp.sqrt(z or mp.mpf(2) ** -60))

    fit("exp", lambda r: mp.hyp1f1(1, 3, r) / 2, -0.3467, 0.3467, 11)
    fit("log", of_square(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5), 0, 0.0295, 8)
    fit("sin", of_square(lambda r: (mp.sin(r) - r) / r**3), 0, 0.617, 7)
    fit("cos", of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4), 0, 0.617, 6)
    fit("atan", of_square(lambda t: (mp.atan(t) - t) / t**3), 0, 0.1716, 12)
    parts("LN_2", mp.ln2, 32, 53)
    parts("LOG2_E", 1 / mp.ln2, 53, 53)
    parts("TWO_THIRDS", mp.mpf(2) / 3, 53, 53)
    parts("HALF_PI", mp.pi / 2, 33, 33, 33, 53)
    parts("QUARTER_PI", mp.pi / 4, 50, 53)
    with mp.workprec(1300):
        print(*(f"{int(2 / mp.pi * 2 ** (24 * at)) % 2**24:#08x}," for at in range(-2, 51)))


def signed(number: float) -> float:
    return random.choice([-1, 1]) * number


def scaled(low: int, high: int) -> float:
    """A number from 2^low up to 2^high, whose exponent is evenly spread."""
    return math.ldexp(random.uniform(1, 2), random.randrange(low, high))


def anything() -> float:
    return scaled(-1074, 1024)


def near_one() -> float:
    return 1 + signed(scaled(-53, -1))


def near_right_angles() -> float:
    return float(int(scaled(0, 40)) * mp.pi / 2)


def power(base: float) -> tuple[float, float]:
    """A base, and an exponent that keeps the power about in range."""
    return base, random.uniform(-1080, 1023) / (math.log2(base) or 1)


def unary(*draws: Callable[[], float]) -> list[Draw]:
    def pair(draw: Callable[[], float]) -> Draw:
        return lambda: (draw(), 0.0)

    return [pair(draw) for draw in draws]


def between(low: float, high: float) -> Callable[[], float]:
    return lambda: random.uniform(low, high)


def small() -> float:
    return signed(scaled(-60, 0))


LOGARITHMS = unary(anything, near_one, between(0, 4), lambda: scaled(-1074, -1020))
ANGLES = unary(lambda: signed(anything()), near_right_angles, between(-7, 7), lambda: scaled(0, 80))
RATIOS = unary(between(-1, 1), small, lambda: signed(1 - scaled(-53, -1)))
GROWING = unary(between(-710.4, 710.4), between(-2, 2), between(-45, 45), small)

# Each function's reference, and the kinds of operand that are tried in turn.
FUNCTIONS: dict[str, tuple[Callable[..., Real], list[Draw]]] = {
    "exp": (mp.exp, unary(between(-746, 709.7), between(-2, 2), between(-746, -707), small)),
    "exp2": (lambda x: 2**x, unary(between(-1076, 1024), between(-2, 2), small)),
    "log": (mp.log, LOGARITHMS),
    "log2": (lambda x: mp.log(x, 2), LOGARITHMS),
    "pow": (
        mp.power,
        [
            lambda: power(anything()),
            lambda: power(near_one()),
            lambda: power(random.uniform(0.6, 1.5)),
            lambda: (random.uniform(-9, 9), float(random.randrange(-99, 99))),
        ],
    ),
    "sin": (mp.sin, ANGLES),
    "cos": (mp.cos, ANGLES),
    "tan": (mp.tan, ANGLES),
    "asin": (mp.asin, RATIOS),
    "acos": (mp.acos, RATIOS),
    "atan": (mp.atan, unary(lambda: signed(anything()), between(-3, 3), lambda: scaled(-60, 60))),
    "atan2": (
        mp.atan2,
        [
            lambda: (signed(anything()), signed(anything())),
            lambda: (random.uniform(-1, 1), random.uniform(-1, 1)),
            lambda: (scaled(-1074, -1010), signed(scaled(-1074, -1010))),
            lambda: (scaled(1020, 1024), signed(scaled(1020, 1024))),
        ],
    ),
    "sinh": (mp.sinh, GROWING),
    "cosh": (mp.cosh, GROWING),
    "tanh": (mp.tanh, GROWING),
    "asinh": (mp.asinh, unary(lambda: signed(anything()), between(-3, 3), lambda: scaled(-40, 40))),
    "acosh": (mp.acosh, unary(lambda: scaled(0, 1024), lambda: 1 + scaled(-53, 40), between(1, 3))),
    "atanh": (mp.atanh, RATIOS),
}
BINARY = ("pow", "atan2")


def samples(name: str, count: int) -> list[tuple[float, float, Real]]:
    """Two operands and the exact result."""
    random.seed(name)
    function, draws = FUNCTIONS[name]
    operands = [draws[index % len(draws)]() for index in range(count)]
    if draws is ANGLES:
        # No double is nearer to a multiple of a right angle.
        operands[0] = (math.ldexp(6381956970095103, 797), 0.0)
    arity = 2 if name in BINARY else 1
    return [(a, b, function(*map(mp.mpf, (a, b)[:arity]))) for a, b in operands]


def error(got: float, exact: Real) -> float:
    """How far `got` is above `exact`, in units of the last place."""
    unit = max(mp.ldexp(1, mp.frexp(exact)[1] - 53) if exact else 0, mp.ldexp(1, -1074))
    return math.inf if math.isnan(got) else float((got - exact) / unit)


def table() -> None:
    print("# From `tools/doubles.py table`: a function, its operands, its rounded result, and how")
    print("# far that is above the exact one, in units of the last place.")
    for name in FUNCTIONS:
        for a, b, exact in samples(name, 32):
            print(name, a, b, float(exact), f"{error(float(exact), exact):.2f}")


def run(program: str, device: str, name: str, operands: list[float]) -> list[float]:
    count = len(operands) // 2
    with tempfile.TemporaryDirectory() as folder:
        kernel, given, got = (Path(folder, it) for it in ("kernel.wgsl", "x.bin", "y.bin"))
        kernel.write_text(
            f"""enable wgpu_f64;
            @group(0) @binding(0) var<storage, read> x: array<vec2<f64>>;
            @group(0) @binding(1) var<storage, read_write> y: array<f64>;
            @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
                if id.x >= arrayLength(&y) {{ return; }}
                y[id.x] = {name}(x[id.x].x, {"x[id.x].y" if name in BINARY else ""});
            }}"""
        )
        given.write_bytes(struct.pack(f"{2 * count}d", *operands))
        command = [program, "run", str(kernel), "--device", device, "--threads", str(count)]
        command += ["--arg", f"x={given}", "--arg", f"y=zeros:{count}", "--save", f"y={got}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return list(struct.unpack(f"{count}d", got.read_bytes()))


def measure(program: str, devices: list[str], count: int) -> None:
    for name in FUNCTIONS:
        rows = samples(name, count)
        for device in devices:
            results = run(program, device, name, [it for a, b, _ in rows for it in (a, b)])
            pairs = zip(results, rows, strict=True)
            worst, a, b = max((abs(error(got, exact)), a, b) for got, (a, b, exact) in pairs)
            print(f"{name:6} {device:8} {worst:.2f} at {a!r}, {b!r}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("constants")
    commands.add_parser("table")
    measuring = commands.add_parser("measure")
    measuring.add_argument("program")
    measuring.add_argument("devices", nargs="+")
    measuring.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()
    if options.command == "measure":
        measure(options.program, options.devices, options.count)
    else:
        {"constants": constants, "table": table}[options.command]()


if __name__ == "__main__":
    main()
