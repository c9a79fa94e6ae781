"""NIST SPHERE headers, read for the two faults that a decoder does not explain."""

import re
import shlex
from pathlib import Path

from wordctc.errors import InputError

HEADER = re.compile(rb"NIST_1A\s+(\d{1,9})\s(.*?)end_head", re.DOTALL)
FIELD = re.compile(rb"^(\w+) -i (\d{1,18})\s*$", re.MULTILINE)
MAX_HEADER_BYTES = 8192  # nearly always 1,024


def check_sphere(path: Path) -> None:
    """Refuse a SPHERE file that is truncated or that FFmpeg cannot unpack. Others pass."""
    try:
        with open(path, "rb") as file:
            header = HEADER.match(file.read(MAX_HEADER_BYTES))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not header:
        return
    if b"law,embedded-shorten" in header[2]:
        command = shlex.join(
            ["sph2pipe", "-f", "wav", "-p", str(path), f"{path.with_suffix('.wav')}"]
        )
        raise InputError(f"{path}: compressed with shorten; convert it with: {command}")
    if b"embedded" in header[2]:
        return  # the size of compressed samples says nothing
    fields = {name.decode(): int(value) for name, value in FIELD.findall(header[2])}
    frame_bytes = fields.get("channel_count", 1) * fields.get("sample_n_bytes", 1)
    expected, found = (
        int(header[1]) + fields.get("sample_count", 0) * frame_bytes,
        path.stat().st_size,
    )
    if found < expected:
        raise InputError(f"{path}: truncated: {found:,} bytes where its header needs {expected:,}")
