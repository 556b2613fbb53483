import ast
from importlib.util import resolve_name

from support import ROOT

LAYERS = """
    errors files archive cache parallel kernels numerics quantiles wording html
    pipeline signature outcome ensemble affymetrix study inputs simulate preprocess scoring stats
    frames analysis frozen plots report explorer cli __main__ __init__
"""


def test_imports_run_one_way():
    rank = {name: position for position, name in enumerate(LAYERS.split())}
    upward = []
    for path in (ROOT / "src/unanimity").rglob("*.py"):
        parts = path.relative_to(ROOT / "src").with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                for alias in node.names:
                    package, layer, *_ = f"{module}.{alias.name}".split(".")
                    if package == "unanimity" and rank[layer] > rank[parts[1]]:
                        upward.append(f"{path.relative_to(ROOT)} imports {layer}")
    assert upward == []
