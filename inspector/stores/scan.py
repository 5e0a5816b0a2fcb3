"""Run by `search.in_file_bytes` as a script: do these files hold any of these byte strings?"""

import json
import sys
from pathlib import Path

CHUNK = 8 << 20
# SQLite splits a value that is longer than a page, so such a text is looked for by samples, of which a few may be cut.
PAGE, SAMPLES, SAMPLE, MAY_MISS = 4000, 20, 100, 3


def samples(form: bytes) -> list[bytes]:
    if len(form) <= PAGE:
        return [form]
    starts = (n * (len(form) - SAMPLE) // (SAMPLES - 1) for n in range(SAMPLES))
    return [form[start : start + SAMPLE] for start in starts]


def holds(file: Path, forms: list[bytes]) -> bool:
    missing = [samples(form) for form in forms]
    window = b""
    with file.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            window = window[-PAGE:] + chunk
            missing = [[piece for piece in pieces if piece not in window] for pieces in missing]
            if any(
                len(pieces) <= (MAY_MISS if len(form) > PAGE else 0)
                for form, pieces in zip(forms, missing, strict=True)
            ):
                return True
    return False


if __name__ == "__main__":
    request = json.load(sys.stdin)
    wanted = [bytes.fromhex(form) for form in request["forms"]]
    print(json.dumps(any(holds(file, wanted) for file in map(Path, request["files"]) if file.exists())))
