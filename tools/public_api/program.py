"""Lists a program's commands and flags, from its help."""

import re
import subprocess
from collections.abc import Iterator


def lines(program: str, *command: str) -> Iterator[str]:
    """Those of `command`, and of the commands under it."""
    text = subprocess.check_output([program, *command, "-h"], text=True)
    name = " ".join(["$ anygpu", *command])
    for section in text.split("\n\n"):
        title, _, body = section.partition(":")
        if title == "Usage":
            yield f"{name}: usage {' '.join(body.split())}"
        elif title == "Commands":
            for each in re.findall(r"^  (?!help )(\S+)", body, re.MULTILINE):
                yield from lines(program, *command, each)
        elif body.startswith("\n"):
            for entry in re.split(r"\n {2,6}(?=[-<\[])", body)[1:]:
                spelling = re.split(r"\s{2,}", entry)[0]
                values = re.findall(r"\[(?:default|possible values): [^]]*]", entry)
                yield " ".join([f"{name}: {spelling}", *values])
