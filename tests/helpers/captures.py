"""gatord's capture folder, written out from its description. It shares nothing with the code under test."""

import struct
from pathlib import Path

from helpers.annotate import leb

TAG = b"ARMNN_V1\n"
START = 5_000_000_000


def frame(kind, *parts):
    body = bytes([kind]) + b"".join(leb(part) if isinstance(part, int) else part for part in parts)
    return struct.pack("<I", len(body)) + body


SUMMARY = frame(1, 1, 11, b"1\n2\r\n3\r4\n\r5", 1, 2, START, 4, 0)


def stream(number, data):
    return frame(10, number, data)


def end(number):
    return frame(10, -1, number)


def name(pid, thread, path, thread_name):
    return frame(11, 0, 5, pid, thread, f"{path}\0{thread_name}\0".encode())


def samples(time, *pairs, core=0):
    return frame(5, core, 0, time, *(number for pair in pairs for number in pair))


def packets(recording):
    while recording:
        size = 8 + struct.unpack_from("<I", recording, 4)[0]
        yield recording[:size]
        recording = recording[size:]


def timeline(number, recording):
    """The frames that gatord makes of a pipe agent's stream."""
    first, *rest = packets(recording)
    return [stream(number, data) for data in (TAG, first, *(packet for packet in rest if packet[3] >> 2 == 1))]


def write(*frames, folder="c.apc", chosen="", events=""):
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    (folder / "0000000000").write_bytes(b"".join(frames))
    (folder / "captured.xml").write_text(f'<captured protocol="950"><counters>{chosen}</counters></captured>')
    (folder / "events.xml").write_text(f"<events>\n{events}</events>")
    return folder


def frames_of(folder, kind):
    """With their lengths."""
    data, at, found = Path(folder, "0000000000").read_bytes(), 0, []
    while at < len(data):
        size = 4 + struct.unpack_from("<I", data, at)[0]
        found += [data[at : at + size]] * (data[at + 4] == kind)
        at += size
    return found


def numbers(data):
    found, value, shift = [], 0, 0
    for byte in data:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            found.append(value - (1 << shift) * (byte >> 6))
            value = shift = 0
    return found
