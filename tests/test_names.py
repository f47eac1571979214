"""A class name means one thing in the whole core."""

import ast
from collections import defaultdict
from pathlib import Path

CORE = Path(__file__).parent.parent / "vrl_core/src/vrl_core"


def test_no_two_public_classes_of_the_core_share_a_name():
    homes = defaultdict(list)
    for file in CORE.rglob("*.py"):
        for node in ast.parse(file.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(file.relative_to(CORE).as_posix())
    assert {name: files for name, files in homes.items() if len(files) > 1} == {}
