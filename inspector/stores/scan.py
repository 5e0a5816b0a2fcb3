"""Run by `search.in_file_bytes` as a script: do these files hold any of these byte strings?"""

import json
import sys
from pathlib import Path

CHUNK = 8 << 20
PIECE = 200  # SQLite splits a long value across pages, so a long text is looked for piece by piece


def holds(file: Path, forms: list[bytes]) -> bool:
    missing = [{form[i : i + PIECE] for i in range(0, max(len(form) - PIECE, 0) + 1, PIECE)} for form in forms]
    allowed = [len(pieces) // 2 for pieces in missing]
    window = b""
    with file.open("rb") as stream:
        while chunk := stream.read(CHUNK):
            window = window[-PIECE:] + chunk
            missing = [{piece for piece in pieces if piece not in window} for pieces in missing]
            if any(len(pieces) <= limit for pieces, limit in zip(missing, allowed, strict=True)):
                return True
    return False


if __name__ == "__main__":
    request = json.load(sys.stdin)
    wanted = [bytes.fromhex(form)[: 20 * PIECE] for form in request["forms"]]
    print(json.dumps(any(holds(file, wanted) for file in map(Path, request["files"]) if file.exists())))
