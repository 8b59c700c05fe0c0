"""Prints the types and signatures of rustdoc's JSON as Rust."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

Json = Any


def variant(value: Json) -> tuple[str, Json]:
    """The name and contents of a serialised enum."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def listed(start: str, parts: Iterable[str], end: str = "", between: str = ", ") -> str:
    """`parts` between `start` and `end`, or nothing if there are none."""
    text = between.join(parts)
    return f"{start}{text}{end}" if text else ""


@dataclass(frozen=True)
class Syntax:
    """A printer for one crate. It raises on any form that it does not know."""

    name_of: Callable[[int], str]

    def type(self, of: Json) -> str:
        kind, it = variant(of)
        match kind:
            case "primitive" | "generic":
                return str(it)
            case "resolved_path":
                return self.path(it)
            case "tuple":
                return f"({', '.join(map(self.type, it))}{',' * (len(it) == 1)})"
            case "slice":
                return f"[{self.type(it)}]"
            case "array":
                return f"[{self.type(it['type'])}; {it['len']}]"
            case "borrowed_ref":
                lifetime = f"{it['lifetime']} " if it["lifetime"] else ""
                return f"&{lifetime}{'mut ' * it['is_mutable']}{self.type(it['type'])}"
            case "raw_pointer":
                return f"*{'mut' if it['is_mutable'] else 'const'} {self.type(it['type'])}"
            case "impl_trait":
                return self.bounds("impl ", it)
            case "dyn_trait":
                bounds = [self.path(bound["trait"]) for bound in it["traits"]]
                return listed("dyn ", filter(None, [*bounds, it["lifetime"]]), between=" + ")
            case "qualified_path":
                return f"{self.type(it['self_type'])}::{it['name']}"
            case "function_pointer":
                inputs = ", ".join(self.type(ty) for _, ty in it["sig"]["inputs"])
                return f"{header(it['header'])}fn({inputs}){self.output(it['sig'])}"
        raise NotImplementedError(of)

    def path(self, path: Json) -> str:
        name = self.name_of(path["id"])
        if path["args"] is None:
            return name
        kind, it = variant(path["args"])
        if kind == "parenthesized":
            return f"{name}({', '.join(map(self.type, it['inputs']))}){self.output(it)}"
        fixed = [
            f"{each['name']} = {self.argument(each['binding']['equality'])}"
            for each in it["constraints"]
        ]
        return name + listed("<", [*map(self.argument, it["args"]), *fixed], ">")

    def argument(self, argument: Json) -> str:
        kind, it = variant(argument)
        return self.type(it) if kind == "type" else str(it if kind == "lifetime" else it["expr"])

    def bounds(self, start: str, bounds: Json) -> str:
        return listed(start, map(self.bound, bounds), between=" + ")

    def bound(self, bound: Json) -> str:
        kind, it = variant(bound)
        if kind == "outlives":
            return str(it)
        if kind == "use":
            return listed("use<", (variant(each)[1] for each in it), ">")
        return f"{'?' * (it['modifier'] == 'maybe')}{self.path(it['trait'])}"

    def parameters(self, generics: Json) -> str:
        return listed("<", filter(None, map(self.parameter, generics["params"])), ">")

    def parameter(self, parameter: Json) -> str:
        name, (kind, it) = str(parameter["name"]), variant(parameter["kind"])
        if kind == "lifetime":
            return name + listed(": ", it["outlives"], between=" + ")
        if kind == "const":
            return f"const {name}: {self.type(it['type'])}"
        default = f" = {self.type(it['default'])}" if it["default"] else ""
        return "" if it["is_synthetic"] else name + self.bounds(": ", it["bounds"]) + default

    def where(self, generics: Json) -> str:
        predicates = (each["bound_predicate"] for each in generics["where_predicates"])
        return listed(
            " where ",
            (self.type(it["type"]) + self.bounds(": ", it["bounds"]) for it in predicates),
        )

    def output(self, signature: Json) -> str:
        return f" -> {self.type(signature['output'])}" if signature["output"] else ""

    def function(self, name: str, it: Json) -> str:
        """Its parameters go unnamed, since a caller cannot depend on their names."""
        inputs = ", ".join(
            self.type(ty).replace("Self", "self") if label == "self" else self.type(ty)
            for label, ty in it["sig"]["inputs"]
        )
        return (
            f"{header(it['header'])}fn {name}{self.parameters(it['generics'])}({inputs})"
            f"{self.output(it['sig'])}{self.where(it['generics'])}"
        )

    def impl(self, it: Json) -> str:
        trait = f"{'!' * it['is_negative']}{self.path(it['trait'])} for " if it["trait"] else ""
        generics = it["generics"]
        return (
            f"impl{self.parameters(generics)} {trait}{self.type(it['for'])}{self.where(generics)}"
        )


def header(it: Json) -> str:
    words = "".join(f"{word} " for word in ("const", "async", "unsafe") if it[f"is_{word}"])
    return words if it["abi"] == "Rust" else f'{words}extern "{variant(it["abi"])[0]}" '
