"""What import-linter's layers do not hold."""

import ast

import pytest

from tests.support.servers import ROOT

FILES = sorted((ROOT / "inspector").rglob("*.py"))


def test_no_two_files_import_each_other():
    grimp = pytest.importorskip("grimp", reason="needs the lint extra")
    graph = grimp.build_graph("inspector", cache_dir=None)
    imports = {(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)}
    assert [pair for pair in imports if graph.chain_exists(pair[1], pair[0])] == []


def test_each_module_and_public_class_says_what_it_is():
    silent = []
    for file in FILES:
        tree = ast.parse(file.read_text("utf-8"))
        classes = [node for node in tree.body if isinstance(node, ast.ClassDef) and not node.name.startswith("_")]
        silent += [
            f"{file.name} {getattr(node, 'name', '')}" for node in (tree, *classes) if not ast.get_docstring(node)
        ]
    assert silent == []
