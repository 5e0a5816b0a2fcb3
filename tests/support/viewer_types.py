"""Makes the viewer's TypeScript types from `shapes.py`. To write them: python -m tests.support.viewer_types"""

import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import get_args, get_origin

from inspector.render.viewer import shapes

FILE = Path(shapes.__file__).with_name("static") / "shapes.d.ts"
_PLAIN = {str: "string", int: "number", bool: "boolean", NoneType: "null"}


def _type(kind):
    origin, parts = get_origin(kind), list(map(_type, get_args(kind)))
    if origin is None:
        return _PLAIN.get(kind) or kind.__name__
    if origin is UnionType:
        return " | ".join(parts)
    if origin is tuple:
        return f"[{', '.join(parts)}]"
    return f"Record<{', '.join(parts)}>" if origin is Mapping else f"{parts[0]}[]"


def _interface(record):
    lines = [f"interface {record.__name__} {{"]
    for each in fields(record):
        name = re.sub(r"_(.)", lambda found: found[1].upper(), each.name)
        lines.append(f"  {name}{'' if each.default is MISSING else '?'}: {_type(each.type)}")
    return "\n".join([*lines, "}\n"])


def declarations():
    records = [each for each in vars(shapes).values() if is_dataclass(each)]
    return "\n".join(["// Made from shapes.py. Do not edit.", *map(_interface, records)])


if __name__ == "__main__":
    FILE.write_text(declarations(), "utf-8")
