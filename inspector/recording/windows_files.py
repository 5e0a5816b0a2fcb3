"""Opens a file on Windows so that several processes can append to it, and another can move it."""

import ctypes
import os
import sys
from ctypes import wintypes

assert sys.platform == "win32"
import msvcrt  # noqa: E402


def open_shared(appends: bool, path: str, flags: int) -> int:
    """Python's own append is a seek and then a write there, and its open files cannot be moved."""
    read, write, append_only, share_all, open_existing, open_or_create = 0x80000000, 0x40000000, 0x4, 0x7, 3, 4
    create_file = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    create_file.argtypes = [
        wintypes.LPCWSTR,
        *[wintypes.DWORD] * 2,
        wintypes.LPVOID,
        *[wintypes.DWORD] * 2,
        wintypes.HANDLE,
    ]
    create_file.restype = wintypes.HANDLE
    access = read | (append_only if appends else write if flags & os.O_RDWR else 0)
    handle = create_file(
        os.fspath(path), access, share_all, None, open_or_create if appends else open_existing, 0, None
    )
    if handle == wintypes.HANDLE(-1).value:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
