"""An annotating program that does real work, for `compare`.

    workload.py [work=N] [wait=MS] [threads=N] [every=N] [frames=N] [device=PATH] [child=N]

Each frame has the steps `prepare` and `main`. The second hashes `work` blocks, spread over `threads`, and then sleeps.
With `every`, only each Nth frame does more than one block. With `child`, a child process hashes that many too.
"""

import hashlib
import os
import socket
import sys
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from helpers import annotate  # noqa: E402

BLOCK = bytes(1 << 19)


def now():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


def hash_blocks(count):
    for _ in range(count):
        hashlib.sha512(BLOCK)


def main(work=1, wait=0, threads=1, every=1, frames=11, device=None, child=0):
    if device:
        os.open(device, os.O_PATH)
    peer = socket.socket(socket.AF_UNIX)
    peer.connect("\0streamline-annotate")
    stream = annotate.greeting(os.getpid(), os.getpid())
    for frame in range(frames):
        stream += annotate.text(now(), "prepare")
        hash_blocks(2)
        stream += annotate.text(now()) + annotate.text(now(), "main")
        blocks = work // threads if frame % every == every - 1 else 1
        helpers = [threading.Thread(target=hash_blocks, args=(blocks,)) for _ in range(threads - 1)]
        for helper in helpers:
            helper.start()
        hash_blocks(blocks)
        for helper in helpers:
            helper.join()
        if child:
            helper = os.fork() or (hash_blocks(child), os._exit(0))
            while not os.waitpid(helper, os.WNOHANG)[0]:
                pass
        if wait:
            time.sleep(wait / 1000)
        stream += annotate.text(now())
    peer.sendall(stream)


if __name__ == "__main__":
    words = (word.split("=") for word in sys.argv[1:])
    main(**{key: int(value) if value.isdigit() else value for key, value in words})
