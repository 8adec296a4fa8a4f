import ast
from pathlib import Path

import tensorbn as tb

LAYERS = ["model", "formats", "graph", "program", "backends", "inference", "design", "plots", "cli"]


def test_imports_go_one_way():
    """Only the hooks that show an object in a notebook reach up, and only when called."""
    root, upwards = Path(tb.__file__).parent, []
    for path in root.glob("*/**/*.py"):
        package, tree = path.relative_to(root).parts[:-1], ast.parse(path.read_bytes())
        hooks = [node for node in ast.walk(tree) if getattr(node, "name", "") == "_repr_html_"]
        excused = {inner for hook in hooks for inner in ast.walk(hook)}
        for node in set(ast.walk(tree)) - excused:
            if isinstance(node, ast.ImportFrom) and node.level > len(package):
                layer = (node.module or "").split(".")[0]
                if layer in LAYERS[LAYERS.index(package[0]) + 1 :]:
                    upwards.append((path.name, layer))
    assert upwards == []
