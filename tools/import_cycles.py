"""Fails if the files of a Rust crate import one another in a cycle.

Usage: import_cycles.py CRATE_FOLDER...

An import is a `use` or any other path that names a module of the same crate. A name that is
re-exported counts as an import of the file that defines it. Unit tests are left out.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Segments = tuple[str, ...]

IGNORED = re.compile(
    r"//[^\n]*|\(in [\w:]+\)|^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", re.DOTALL | re.MULTILINE
)
USE = re.compile(r"^ *(?:pub\S* )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def expand(tree: str) -> Iterator[Segments]:
    """Yields each path of a `use` tree, such as `a::{b, c::{d, e}}`."""
    prefixes: list[Segments] = [()]
    path: Segments = ()
    for token in re.findall(r"\w+|[{},*]", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in (",", "}"):
            path += (token,)
            continue
        elif path:
            yield prefixes[-1] + path
        if token == "}":
            prefixes.pop()
        path = ()


class Crate:
    """The modules of a crate, each with its file and its text."""

    def __init__(self, folder: Path) -> None:
        self.files: dict[Segments, Path] = {}
        for file in (folder / "src").rglob("*.rs"):
            parts = file.relative_to(folder / "src").with_suffix("").parts
            if "tests" not in parts:
                self.files[parts[:-1] if parts[-1] in ("lib", "mod") else parts] = file
        self.texts = {name: IGNORED.sub("", file.read_text()) for name, file in self.files.items()}

    def uses(self, module: Segments) -> Iterator[Segments]:
        for tree in USE.findall(self.texts[module]):
            yield from expand(tree)

    def resolve(self, module: Segments, path: Segments) -> Segments | None:
        """Returns the module that defines `path`, or `None` if it is outside the crate."""
        if path[0] not in ("crate", "super", "self") and (*module, path[0]) not in self.files:
            return None
        for name in path:
            if name in ("crate", "super"):
                module = () if name == "crate" else module[:-1]
            elif (*module, name) in self.files:
                module = (*module, name)
            elif name != "self":
                if re.search(rf"^pub use \w+ as {name};", self.texts[module], re.MULTILINE):
                    return None  # Another crate, under a name of ours.
                exported = next((use for use in self.uses(module) if use[-1] == name), None)
                return self.resolve(module, exported) if exported else module
        return module

    def imports(self, module: Segments) -> set[Path]:
        inline = PATH.findall(USE.sub("", self.texts[module]))
        paths = [*self.uses(module), *(tuple(path.split("::")) for path in inline)]
        targets = {self.resolve(module, path) for path in paths} - {module}
        return {self.files[target] for target in targets if target is not None}


def main() -> int:
    status = 0
    for crate in (Crate(Path(folder)) for folder in sys.argv[1:]):
        graph = {file: crate.imports(module) for module, file in crate.files.items()}
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            print("error: an import cycle:", *reversed(error.args[1]), sep="\n    ")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
