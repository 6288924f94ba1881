"""Annotating processes for tests: as folders, and live."""

import json
import random
from pathlib import Path

from helpers import annotate as a
from helpers.programs import MOCK, hang_up, run


def folder(name, *streams):
    Path(name).mkdir()
    for number, stream in enumerate(streams):
        Path(name, f"{number}.bin").write_bytes(stream)
    return name


def agents(path, *options, status=0):
    return json.loads(run(MOCK, "dump", "--json", path, *options, status=status).out)["agents"]


def deliver(name, streams, seed=0):
    """All at once, in pieces and turns of chance."""
    dice = random.Random(seed)
    peers = {a.connect(name): stream for stream in dice.sample(streams, len(streams))}
    while peers:
        peer = dice.choice(list(peers))
        size = dice.choice([1, 3, 17, 5000])
        peer.sendall(peers[peer][:size])
        peers[peer] = peers[peer][size:]
        if not peers[peer]:
            assert hang_up(peer) == b""
            del peers[peer]
