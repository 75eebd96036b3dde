"""Prints one line for each fact of the public interface that a user's program may rely on.

Usage: public_interface.py COMMAND, with the einloom package importable."""

import ast
import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clang.cindex import CursorKind, Index, StorageClass, TranslationUnit

ROOT = Path(__file__).resolve().parent.parent
HEADERS = [
    "include/einloom.h",
    "include/einloom/operator.h",
    "tapp/include/tapp.h",
    "mpi/include/einloom_mpi.h",
]
MODULES = ["einloom", "einloom.linalg", "einloom.ops", "einloom.pyscf"]
# These import packages that may not be installed, so their source is read instead.
INTEGRATIONS = ["dask", "mpi", "torch"]


def declaration_facts(node: Any) -> Iterator[str]:
    name = node.spelling
    if node.kind == CursorKind.FUNCTION_DECL:
        kind = "inline" if node.storage_class == StorageClass.STATIC else "symbol"
        yield f"{kind} {name}: {node.type.spelling}"
    elif node.kind == CursorKind.TYPEDEF_DECL:
        yield f"type {name}: {node.underlying_typedef_type.spelling}"
    elif node.kind == CursorKind.MACRO_DEFINITION and not re.search(
        "_H$|_OP_MARK|_OP_LINKAGE", name
    ):
        yield f"macro {name}"
    elif node.kind == CursorKind.ENUM_DECL:
        yield from (f"constant {one.spelling} = {one.enum_value}" for one in node.get_children())
    elif node.kind == CursorKind.STRUCT_DECL and node.is_definition():
        yield f"size {name} = {node.type.get_size()}"
        for field in node.type.get_fields():
            offset = field.get_field_offsetof() // 8
            yield f"field {name}.{field.spelling} at {offset}: {field.type.spelling}"


def c_facts(header: Path) -> Iterator[str]:
    builtin = subprocess.check_output(["cc", "-print-file-name=include"], text=True).strip()
    mpi = subprocess.check_output(["mpicc", "--showme:compile"], text=True).split()
    unit = Index.create().parse(
        header,
        ["-xc", f"-I{ROOT / 'include'}", "-isystem", builtin, *mpi],
        options=TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
    )
    if faults := [str(one) for one in unit.diagnostics if one.severity >= one.Error]:
        sys.exit("\n".join(faults))
    for node in unit.cursor.get_children():
        if node.location.file and Path(node.location.file.name).is_relative_to(ROOT):
            yield from declaration_facts(node)


def python_facts(name: str, value: Any) -> Iterator[str]:
    yield f"python {name}"
    if inspect.isclass(value):
        ours = [base for base in value.__mro__ if base.__module__.startswith("einloom")]
        for member in {member for base in ours for member in vars(base) if member[0] != "_"}:
            yield from python_facts(f"{name}.{member}", getattr(value, member))
        if inspect.isfunction(call := vars(value).get("__call__")):
            yield from python_facts(f"{name}.__call__", call)
        if issubclass(value, Exception):
            yield from (f"python {name} is a {base.__name__}" for base in value.__mro__[1:-3])
        value = vars(value).get("__init__")
    if not inspect.isfunction(value) and not getattr(value, "__text_signature__", None):
        return
    for place, one in enumerate(inspect.signature(value).parameters.values()):
        position = "" if one.kind >= one.KEYWORD_ONLY else f" at {place}"
        default = "" if one.default is one.empty else f" = {one.default!r}"
        if one.name != "self":
            yield f"python {name}({one.name}){position}{default}"


def definitions_in(path: Path) -> dict[str, Any]:
    """A module's public functions and `__all__`, without its imports."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [
        *ast.parse("from __future__ import annotations").body,
        *(
            node
            for node in tree.body
            if (isinstance(node, ast.FunctionDef) and not node.name.startswith("_"))
            or ast.unparse(node).startswith("__all__ =")
        ),
    ]
    names: dict[str, Any] = {}
    exec(compile(tree, path, "exec"), names)
    return names


def package_facts() -> Iterator[str]:
    modules = {name: vars(importlib.import_module(name)) for name in MODULES}
    for name in INTEGRATIONS:
        modules[f"einloom.{name}"] = definitions_in(ROOT / f"python/einloom/{name}.py")
    for module, names in modules.items():
        for name in names["__all__"]:
            yield from python_facts(f"{module}.{name}", names[name])
    # It is left out of __all__, so that importing * doesn't import opt_einsum.
    optimizer = importlib.import_module("einloom").PathOptimizer
    yield from python_facts("einloom.PathOptimizer", optimizer)


def command_facts(command: str) -> Iterator[str]:
    for words in (
        "doctor",
        "plan",
        "run",
        "bench",
        "tune",
        "op pack",
        "op verify",
        "op link-flags",
    ):
        text = subprocess.check_output([command, *words.split(), "--help"], text=True)
        yield from (f"flag {words} {flag}" for flag in re.findall(r"(?<= )--?[a-z][a-z-]*", text))


def main() -> None:
    facts = {fact for header in HEADERS for fact in c_facts(ROOT / header)}
    facts.update(package_facts())
    facts.update(command_facts(sys.argv[1]))
    print(*sorted(facts), sep="\n")


if __name__ == "__main__":
    main()
