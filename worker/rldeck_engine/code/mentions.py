"""What a source file imports and names, found without running it."""

import ast
import functools
import re
import warnings
from dataclasses import dataclass, field

_ENTRY_POINT = re.compile(r"([^\W\d][\w.]*):[^\W\d][\w.]*")
_IMPORTERS = ("import_module", "__import__")
_MAX_TEXT = 300


@dataclass
class Mentions(ast.NodeVisitor):
    """Modules are named as in an import statement, with a dot in front for each level up."""

    imports: set[str] = field(default_factory=set)
    """At any depth, so also those that a function imports only when it is called."""
    guesses: set[str] = field(default_factory=set)
    """Texts that read as an entry point, such as `my_env:Shop`."""
    computed: set[str] = field(default_factory=set)
    """What is known of the names that are put together at run time: their beginnings."""
    texts: set[str] = field(default_factory=set)
    fault: SyntaxError | None = None
    as_program: bool = False

    def visit_Import(self, node: ast.Import) -> None:
        self.imports.update(alias.name for alias in node.names)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        base = "." * node.level + (f"{node.module}." if node.module else "")
        for alias in node.names:
            if alias.name == "*":
                self.computed.add(base)  # a package's `__all__` may name its modules
            self.imports.add(base + alias.name)

    def visit_If(self, node: ast.If) -> None:
        """A plugin is never the main program, and so never imports what it would only then."""
        is_for_scripts = not self.as_program and ast.unparse(node.test) == "__name__ == '__main__'"
        for child in node.orelse if is_for_scripts else ast.iter_child_nodes(node):
            self.visit(child)

    def visit_Call(self, node: ast.Call) -> None:
        if getattr(node.func, "attr", getattr(node.func, "id", None)) in _IMPORTERS:
            match node.args:
                case [ast.Constant(value=str(name)), *_]:
                    self.imports.add(name)
                case [ast.JoinedStr(values=[ast.Constant(value=str(start)), *_]), *_]:
                    self.computed.add(start)
                case [ast.BinOp(left=ast.Constant(value=str(start)), op=ast.Add()), *_]:
                    self.computed.add(start)
                case _:
                    self.computed.add("")
        self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        if isinstance(text := node.value, str) and 0 < len(text) <= _MAX_TEXT and text.isprintable():
            self.texts.add(text)
            if entry_point := _ENTRY_POINT.fullmatch(text):
                self.guesses.add(entry_point[1])


@functools.lru_cache(maxsize=4096)
def mentions_in(source: str, as_program: bool = False) -> Mentions:
    found = Mentions(as_program=as_program)
    try:
        with warnings.catch_warnings(action="ignore"):
            found.visit(ast.parse(source))
    except SyntaxError as error:
        found.fault = error
    except ValueError as error:  # a NUL
        found.fault = SyntaxError(str(error), ("", 1, 1, ""))
    except RecursionError:  # what was missed is noticed when it is imported
        pass
    return found
