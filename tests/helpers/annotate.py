"""Streamline annotations, written out from their description. It shares nothing with the code under test."""

import socket
import struct

RED = b"\xff\0\0\x1b"


def leb(*numbers):
    data = b""
    for number in numbers:
        while not -64 <= number < 64:
            data, number = data + bytes([number & 0x7F | 0x80]), number >> 7
        data += bytes([number & 0x7F])
    return data


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def greeting(thread=1, pid=70, version=5):
    return b"ANNOTATE %d\n" % version + struct.pack("<II", thread, pid) + b"\0" * (version >= 3)


def message(kind, *parts):
    body = b"".join(leb(part) if isinstance(part, int) else as_bytes(part) for part in parts)
    return struct.pack("<BI", kind, len(body)) + body


def text(time, name="", channel=0):
    return message(1, time, channel, name)


def span(name, start, end, channel=0):
    return text(start, name, channel) + text(end, "", channel)


def marker(time, name):
    return message(6, time, name)


def declare(number, title, name, kind=1, modifier=1, activities=(), cores=0):
    names = [part for activity in activities for part in (activity + "\0", RED)]
    fixed = (number, int(cores > 0), kind, 2, modifier, 1, 1, 0, 0, 0, len(activities), cores, RED)
    return message(8, *fixed, *names, title + "\0", name + "\0", "\0", "")


def value(time, number, raw, core=0):
    return message(9, time, core, number, raw)


def switch(time, number, activity):
    return message(10, time, 0, number, activity, -1)


def channel_name(channel, name):
    return message(3, 0, channel, 0, name)


def job(number, name, start, end, needs=(), track=1):
    return message(12, 1, number, track, start, end - start, RED, -1, len(needs), *needs, name)


def job_start(time, job, name):
    return message(14, 1, job, 1, time, RED, name)


def job_stop(time, job):
    return message(16, 1, job, time)


def connect(name):
    peer = socket.socket(socket.AF_UNIX)
    peer.connect("\0" + name)
    peer.settimeout(60)
    return peer
