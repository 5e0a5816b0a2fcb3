"""Run by `search.in_file_bytes` as a script: do these files hold any of these byte strings? Prints yes, maybe or no.

SQLite splits a long value, and goes on with it four bytes into another page. So a text is also looked for in two
parts: its end at that place in any page, and its start anywhere. A long text is looked for by samples.
"""

import json
import sys
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

SAMPLES, SAMPLE_BYTES = 20, 64  # no sample is long enough to be split twice
CHUNK_BYTES = 8 << 20
_WAL_STARTS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_WAL_HEADER, _FRAME_HEADER, _PAGE_LINK = 32, 24, 4


def samples(form: bytes) -> set[bytes]:
    room = max(len(form) - SAMPLE_BYTES, 0)
    return {form[start : start + SAMPLE_BYTES] for start in (n * room // (SAMPLES - 1) for n in range(SAMPLES))}


def present(files: list[Path], wanted: set[bytes]) -> set[bytes]:
    found: set[bytes] = set()
    for file in files if wanted else ():
        window = b""
        with file.open("rb") as stream:
            while found != wanted and (chunk := stream.read(CHUNK_BYTES)):
                window = window[-SAMPLE_BYTES:] + chunk
                found |= {piece for piece in wanted - found if piece in window}
    return found


def page_starts(file: Path) -> Iterator[bytes]:
    """The first bytes of each page at which a split value could go on. Other files have no pages."""
    with file.open("rb") as stream:
        header = stream.read(_WAL_HEADER)
        if header.startswith(_WAL_STARTS):
            first, step = _WAL_HEADER + _FRAME_HEADER, int.from_bytes(header[8:12]) + _FRAME_HEADER
        elif header.startswith(b"SQLite format"):
            first, step = 0, int.from_bytes(header[16:18].replace(b"\0\1", b"\1\0\0"))  # 1 stands for 65,536
        else:
            return
        for offset in range(first + _PAGE_LINK, file.stat().st_size, step):
            stream.seek(offset)
            yield stream.read(SAMPLE_BYTES)


def split(files: list[Path], pieces: set[bytes]) -> set[bytes]:
    starts = sorted({start for file in files for start in page_starts(file)}) if pieces else []

    def goes_on(end: bytes) -> bool:
        place = bisect_left(starts, end)
        return place < len(starts) and starts[place].startswith(end)

    cuts = {piece: next((piece[:cut] for cut in range(1, len(piece)) if goes_on(piece[cut:])), b"") for piece in pieces}
    found = present(files, set(cuts.values()) - {b""})
    return {piece for piece, start in cuts.items() if start in found}


def verdict(files: list[Path], forms: list[bytes]) -> str:
    wanted = [samples(form) for form in forms]
    pieces = set().union(*wanted)
    whole = present(files, pieces)
    if any(each <= whole for each in wanted):
        return "yes"
    found = whole | split(files, pieces - whole)
    if any(each <= found and each & whole for each in wanted):
        return "yes"
    return "maybe" if found else "no"


if __name__ == "__main__":
    request = json.load(sys.stdin)
    existing = [file for file in map(Path, request["files"]) if file.exists()]
    print(verdict(existing, [bytes.fromhex(form) for form in request["forms"]]))
