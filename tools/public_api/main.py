"""Prints the public API, from the workspace's root: main.py PROGRAM FOLDER_OF_RUSTDOC_JSON"""

import sys
import tomllib
from pathlib import Path

import program
from library import Crate, Library

PUBLIC = ["anygpu", "anygpu_conformance"]
REEXPORTED = ["anygpu_hal", "anygpu_compiler", "anygpu_macros"]


def features() -> list[str]:
    declared = tomllib.loads(Path("crates/anygpu/Cargo.toml").read_text())["features"]
    defaults = declared.pop("default")
    return [f"anygpu: {'default ' * (name in defaults)}feature {name}" for name in declared]


def main(executable: str, folder: str) -> None:
    def read(names: list[str]) -> list[Crate]:
        return [Crate(Path(folder, f"{name}.json")) for name in names]

    library = Library(read(PUBLIC), read(REEXPORTED))
    lines = {*library.lines(), *features(), *program.lines(executable)}
    print("\n".join(sorted(lines, key=lambda line: line.split(": ", 1))))


if __name__ == "__main__":
    main(*sys.argv[1:])
