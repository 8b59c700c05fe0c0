"""Lists all that can be reached from the roots of the public crates."""

import json
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from syntax import Json, Syntax, listed, variant

# Where an item is defined, and its kind: a trait and its derive share a name.
Origin = tuple[tuple[str, ...], str]

# These marks are the compiler's own, or say little.
UNLISTED_TRAITS = {"Freeze", "StructuralPartialEq", "UnsafeUnpin", "UnwindSafe", "RefUnwindSafe"}


class Crate:
    """One file of rustdoc's JSON."""

    def __init__(self, file: Path) -> None:
        self.json = json.loads(file.read_text())
        self.name = file.stem

    def item(self, id: int) -> Json:
        return self.json["index"][str(id)]

    def origin(self, id: int) -> Origin:
        summary = self.json["paths"][str(id)]
        return tuple(summary["path"]), summary["kind"]

    def definitions(self) -> Iterator[tuple[Origin, Json]]:
        for id, item in self.json["index"].items():
            # rustdoc can file a macro's path under another id than the macro's own.
            if macro := item["inner"].get("proc_macro"):
                kind = {"attr": "proc_attribute", "derive": "proc_derive", "bang": "macro"}
                yield ((self.name, item["name"]), kind[macro["kind"]]), item
            elif item["crate_id"] == 0 and id in self.json["paths"]:
                yield self.origin(id), item


class Library:
    """The exports of the public crates. Each is known by its shortest path."""

    def __init__(self, public: list[Crate], internal: list[Crate]) -> None:
        crates = public + internal
        self.defined = {at: (crate, item) for crate in crates for at, item in crate.definitions()}
        self.names: dict[Origin, str] = {}
        self.aliases: list[tuple[str, Origin]] = []
        waiting = deque((crate.name, crate.origin(crate.json["root"])) for crate in public)
        while waiting:
            name, origin = waiting.popleft()
            if origin in self.names or origin not in self.defined:
                self.aliases.append((name, origin))
                continue
            self.names[origin] = name
            crate, item = self.defined[origin]
            for id in item["inner"].get("module", {}).get("items", []):
                member = crate.item(id)
                export = member["inner"].get("use", member)
                waiting.append((f"{name}::{export['name']}", crate.origin(export["id"])))

    def name_of(self, origin: Origin) -> str:
        path, _ = origin
        if origin in self.names:
            return self.names[origin].removeprefix("anygpu::")
        if path[0] in ("core", "alloc", "std"):
            return f"std::{path[-1]}"
        return f"{'private' if path[0].startswith('anygpu') else path[0]}::{path[-1]}"

    def lines(self) -> Iterator[str]:
        """Each starts with its item's path, so it means the same wherever a diff shows it."""
        for name, origin in self.aliases:
            yield f"{name}: use {self.name_of(origin)}"
        for origin, name in self.names.items():
            crate, item = self.defined[origin]
            yield from (f"{name}: {line}" for line in Lister(self, crate).item(item))


class Lister:
    """Describes the items of one crate."""

    def __init__(self, library: Library, crate: Crate) -> None:
        self.crate = crate
        self.syntax = Syntax(lambda id: library.name_of(crate.origin(id)))

    def item(self, item: Json) -> Iterator[str]:
        kind, it = variant(item["inner"])
        yield attributes(item) + self.declaration(item)
        for member in map(self.crate.item, it.get("variants", [])):
            yield f"variant {attributes(member)}{self.declaration(member)}"
        if kind == "trait":
            for member in map(self.crate.item, it["items"]):
                inner = variant(member["inner"])[1]
                has_default = inner.get("has_body") or inner.get("value")
                yield f"{'provided' if has_default else 'required'} {self.declaration(member)}"
        for id in it.get("impls", []) + it.get("implementations", []):
            yield from self.impl(self.crate.item(id)["inner"]["impl"])

    def impl(self, it: Json) -> Iterator[str]:
        members = [self.crate.item(id) for id in it["items"]]
        if it["trait"] is None:
            yield from (f"{self.syntax.impl(it)} {{ {self.declaration(m)} }}" for m in members)
        elif not it["blanket_impl"] and it["trait"]["path"] not in UNLISTED_TRAITS:
            types = (self.declaration(each) for each in members if "assoc_type" in each["inner"])
            yield self.syntax.impl(it) + listed(" { ", types, " }")

    def declaration(self, item: Json) -> str:
        syntax, name, (kind, it) = self.syntax, item["name"], variant(item["inner"])
        if kind == "function":
            return syntax.function(name, it)
        if "generics" in it:
            name += syntax.parameters(it["generics"]) + syntax.where(it["generics"])
        match kind:
            case "module":
                return f"mod {name}"
            case "enum":
                return f"enum {name}"
            case "struct":
                return f"struct {name}{self.fields(it['kind'])}"
            case "variant":
                return f"{name}{self.fields(it['kind'])}"
            case "trait":
                words = f"{'dyn ' * it['is_dyn_compatible']}{'unsafe ' * it['is_unsafe']}trait"
                return f"{words} {name}{syntax.bounds(': ', it['bounds'])}"
            case "constant" | "assoc_const":
                return f"const {name}: {syntax.type(it['type'])}"
            case "type_alias" | "assoc_type":
                return f"type {name}" + (f" = {syntax.type(it['type'])}" if it["type"] else "")
            case "proc_macro":
                return f"{it['kind']} macro {name}{listed('(', it['helpers'], ')')}"
        raise NotImplementedError(kind)

    def fields(self, shape: Json) -> str:
        kind, it = variant(shape)
        if it is None:
            return ""
        if kind == "tuple" and all(id is None for id in it):
            return " { .. }"
        if kind == "tuple":
            return f"({', '.join('_' if id is None else self.field_type(id) for id in it)})"
        named = [f"{self.crate.item(id)['name']}: {self.field_type(id)}" for id in it["fields"]]
        return f" {{ {', '.join(named + ['..'] * it['has_stripped_fields'])} }}"

    def field_type(self, id: int) -> str:
        return self.syntax.type(self.crate.item(id)["inner"]["struct_field"])


def attributes(item: Json) -> str:
    """Those on which a user's code can depend."""
    found = dict(map(variant, item["attrs"]))
    text = "#[non_exhaustive] " * ("non_exhaustive" in found)
    return text + (f"#[repr({found['repr']['kind']})] " if "repr" in found else "")
