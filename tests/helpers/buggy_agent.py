"""An agent that shares nothing with the code under test. It is correct, but for the bugs that its arguments name."""

import os
import select
import signal
import socket
import struct
import sys
import time

from wire import counter, wire

BUGS = set(sys.argv[1:])
SET_LIMIT = 1
IN_SET = (4, 5)


def bug(name):
    return name in BUGS


def now():
    return time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)


class Agent:
    def __init__(self):
        host, port = os.environ["GATORD_ADDRESS"].rsplit(":", 1)
        self.socket = socket.create_connection((host, int(port)))
        if bug("dies-when-full"):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.began, self.input, self.acknowledged = now(), b"", False
        self.period, self.uids, self.job = 0, [], None
        self.timeline = not bug("no-timeline")
        self.directories = self.inferences = self.captures = 0
        self.disobeyed = False
        self.counted = {"periodic": 0, "job": 0}
        self.due = {self.introduce: now()}

    def send(self, data):
        if bug("dies-when-full") and not select.select([], [self.socket], [], 0.3)[1]:
            os.abort()
        self.socket.sendall(data)

    def introduce(self):
        if bug("gives-up") and now() - self.began > 0.5e9:
            sys.exit(3)
        table = [0] if bug("short-table") else range(8)
        metadata = wire.metadata(pid=os.getpid(), table=table, largest=16 if bug("too-long") else 4096)
        self.send(metadata[:8] + b"oops" + metadata[12:] if bug("bad-magic") else metadata)
        if bug("early-directory"):
            self.send_directory()
        return None if bug("no-repeat") else 1e9

    def send_directory(self):
        self.directories += 1
        counters = [counter(0, "a b"), counter(1, max_uid=2, device=1), counter(3, "a_b" if bug("same-key") else "c")]
        counters += [counter(uid, set=1) for uid in IN_SET]
        counters += [counter(9, f"c{self.directories}")] if bug("changing-directory") else []
        category = "Te st" if bug("bad-name") else "Test"
        counters = [] if bug("no-counters") else counters
        self.send(wire.directory(counters, [(1, 2, "NPU")], [(1, SET_LIMIT, "Set")], category))

    def describe(self):
        unlabelled = wire.declarations() + wire.messages(wire.load(0, ["conv"]))
        self.send(unlabelled if bug("no-labels") else wire.network("conv"))

    def acknowledge(self):
        if self.acknowledged:
            return os.abort() if bug("second-ack") else None
        self.acknowledged = True
        self.due.pop(self.introduce, None)
        if not bug("no-directory"):
            self.send_directory()
        if self.timeline:
            self.describe()
        self.due[self.infer] = now()
        if bug("captures-unasked"):
            self.period, self.uids, self.due[self.capture] = 10_000, [0], now()

    def admit(self, asked):
        uids = sorted({uid for uid in asked if uid <= 5 or bug("echoes-unknown")})
        if bug("needs-order") and list(asked) != sorted(asked):
            uids = uids[:1]
        if bug("all-cores") and 2 in uids:
            uids = sorted({1, *uids})
        in_set = [uid for uid in uids if uid in IN_SET]
        return [uid for uid in uids if uid not in in_set[SET_LIMIT:] or bug("no-set-limit")]

    def select(self, body):
        if bug("hangs"):
            time.sleep(1000)
        period, *asked = struct.unpack(f"<I{len(body) // 2 - 2}H", body) if body else (0,)
        uids = self.admit(asked)
        if bug("period-16-bits"):
            period &= 0xFFFF
        if bug("rounds-to-ticks"):
            period -= period % 512
        if period:
            period = max(period, 50_000 if bug("slow-only") else 1000)
        if not bug("no-echo"):
            self.send(wire.selection(period // 1000 if bug("echo-in-ms") else period, *uids))
        ignored = {
            "ignores-empty": not body,
            "ignores-period-zero": not period and asked,
            "ignores-no-uids": period and not asked,
            "ignores-all-unknown": asked and not uids,
        }
        ignores = any(ignored[name] for name in BUGS & ignored.keys())
        if bug("held-up") and (ignores or self.disobeyed):
            BUGS.remove("held-up")
            time.sleep(1)
        if ignores:
            self.disobeyed = True
            return
        self.captures = 0
        running = self.due.pop(self.capture, None)
        if not (running and bug("keeps-period")):
            self.period = period
        self.uids = sorted({*uids, *self.uids}) if running and uids and bug("adds-up") else uids
        if period and uids and not (bug("needs-10ms") and period < 10_000):
            self.due[self.capture] = now() + period * 1000

    def timestamp(self):
        if bug("stuck-time"):
            return self.began
        return now() // 1000 if bug("microseconds") else time.time_ns() if bug("wall-clock") else now()

    def values(self, uids, kind):
        """UID 0 counts microseconds."""
        values, total = dict.fromkeys(uids, 1), (now() - self.began) // 1000
        if 0 in values:
            values[0] = total if bug(f"{kind}-totals") else total - self.counted[kind]
            self.counted.update(dict.fromkeys([kind] if bug("two-baselines") else self.counted, total))
            if bug("job-loses-events") and self.job:
                values[0] //= 2
        if bug("saturates") and 3 in values:
            values[3] = 2**32 - 1
        return values

    def layer_time(self, time):
        if bug("layers-in-ticks"):
            return time * 12 // 625
        if bug("layers-at-wrong-rate"):
            return self.began + (time - self.began) * 4 // 5
        return time - self.began if bug("layers-without-offset") else time

    def capture(self):
        self.captures += 1
        if bug("loses-time") and self.period == 60_000 and self.captures == 6:
            time.sleep(0.27)
        if bug("held-up-later") and self.disobeyed and self.captures % 30 == 0:
            time.sleep(1)
        uids = [0, 1, 2, 3, 4] if bug("captures-all") else self.uids
        uids = [uid for uid in uids if uid <= 5 and not (uid == 2 and bug("first-core-only"))]
        for _ in range(50 if bug("dies-when-full") else 1):  # The socket must fill on a busy machine too.
            self.send(wire.capture(self.timestamp(), self.values(uids + [77] * bug("undeclared"), "periodic")))
        return self.period * (2000 if bug("half-speed") else 500 if bug("double-speed") else 1000)

    def infer(self):
        self.inferences += 1
        if self.timeline and not bug("idle"):
            start = now() // 1000 if bug("events-in-us") else time.time_ns() if bug("events-wall-clock") else now()
            end = start + (-1000 if bug("ends-first") else 1000)
            layer = (self.layer_time(start), self.layer_time(end))
            if bug("layer-lengths-in-ticks"):
                start -= 5_000_000
                layer = (start, start + (end - start) * 12 // 625)
            packet = wire.timed_inference(self.inferences, start, end, layer)
            if bug("wrong-workload"):
                packet = packet.replace(wire.pack("QQ", 0, 2), wire.pack("QQ", 0, 6))
            self.send(packet)
        for after in (0, 1) if self.job else ():
            kind = 0 if bug("job-never-ends") else after ^ bug("job-halves-swapped")
            self.send(wire.job(kind, now(), self.job[0], self.values(self.job[1], "job")))
        if bug("ends-by-itself") and self.inferences == 30:
            sys.exit(4)
        return 20e6

    def select_job(self, body):
        if bug("job-stops-captures"):
            self.due.pop(self.capture, None)
        if bug("no-jobs") or (not body and bug("job-never-stops")):
            self.disobeyed = True
            return
        object_id, *uids = struct.unpack(f"<Q{len(body) // 2 - 4}H", body) if body else (0,)
        self.job = (object_id, uids) if uids and (object_id == 7 or not bug("only-job-7")) else None
        echoed = object_id & 0xFFFFFFFF if bug("job-id-32") else object_id
        self.send(wire.packet(0, 5, wire.pack(f"Q{len(uids)}H", echoed, *uids)))

    def switch(self, on):
        if bug("switch-stops-captures"):
            self.due.pop(self.capture, None)
        if bug("no-timeline") or bug("ignores-activate" if on else "ignores-deactivate"):
            self.disobeyed = True
            return
        if bug("toggles") and not on:
            on = not self.timeline
        if on and not self.timeline and not bug("describes-once"):
            self.describe()
        self.timeline = on

    def obey(self, word, body):
        commands = {
            1: self.acknowledge,
            3: lambda: bug("ignores-request") or self.send_directory(),
            4: lambda: self.select(body),
            5: lambda: self.select_job(body),
            6: lambda: self.switch(True),
            7: lambda: self.switch(False),
        }
        kind = word >> 16 & (0x3FF if bug("ignores-family") else 0xFFFF)
        commands.get(kind, os.abort if bug("dies-on-unknown") else lambda: None)()

    def receive(self):
        data = self.socket.recv(65536)
        if not data:
            os.kill(os.getpid(), signal.SIGABRT) if bug("dies-on-close") else sys.exit()
        self.input += data
        while len(self.input) >= 8 and len(self.input) >= 8 + (length := struct.unpack("<II", self.input[:8])[1]):
            packet, self.input = self.input[: 8 + length], self.input[8 + length :]
            self.obey(struct.unpack("<I", packet[:4])[0], packet[8:])
            if bug("one-per-read") and packet[2] == 4:
                self.input = b""
        if bug("needs-whole"):
            self.input = b""

    def run(self):
        while True:
            for task, due in list(self.due.items()):
                if due <= now():
                    gap = task()
                    self.due[task] = max(due + gap, now()) if gap else float("inf")
            wait = min(self.due.values()) - now()
            if select.select([self.socket], [], [], min(max(wait, 0), 1e9) / 1e9)[0]:
                self.receive()


try:
    Agent().run()
except ConnectionError:
    if bug("dies-on-close"):
        os.abort()
