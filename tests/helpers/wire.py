"""The protocol, written out from its description. It shares nothing with the code under test."""

import struct

MAGIC = 0x45495434
WORDS = (
    "name type backendId child execution_of network layer workload inference workload_execution "
    "start_of_life end_of_life"
).split()
GUID = {word: (1 << 63) + number for number, word in enumerate(WORDS)}
START, END = (1 << 63) + 100, (1 << 63) + 101


def as_bytes(text):
    return text if isinstance(text, bytes) else text.encode()


def counter(uid, name=None, **fields):
    defaults = dict(max_uid=uid, device=0, set=0, kind=0, interpolation=0, multiplier=1.0, description="", units="")
    return {"uid": uid, "name": name or f"c{uid}", **defaults, **fields}


class Wire:
    def __init__(self, order="<"):
        self.order = order

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def packet(self, family, number, body=b""):
        return self.pack("II", family << 26 | number << 16, len(body)) + body

    def string(self, text):
        data = as_bytes(text) + b"\0"
        return self.pack("I", len(data)) + data + b"\0" * (-len(data) % 4)

    def metadata(self, name="test", pid=7, software="test 1", version=1 << 22, largest=1 << 24, table=(0, 1)):
        """`table` has the control ids whose versions are listed."""
        offsets, pool = [], b""
        for text in ("info", "hardware", software, name):
            offsets.append(40 + len(pool))
            pool += as_bytes(text) + b"\0"
        fixed = self.pack("10I", MAGIC, version, largest, pid, *offsets, 40 + len(pool), 0)
        versions = b"".join(self.pack("II", number << 16, 1 << 22) for number in table)
        return self.packet(0, 0, fixed + pool + self.pack("I", len(table) << 16) + versions)

    def _table(self, records):
        pointers, at = [], 4 * len(records)
        for record in records:
            pointers.append(at)
            at += len(record)
        return self.pack(f"{len(records)}I", *pointers) + b"".join(records)

    def _counter(self, c):
        name, description = self.string(c["name"]), self.string(c["description"])
        units = self.string(c["units"]) if c["units"] else b""
        words = (c["max_uid"] << 16 | c["uid"], c["device"] << 16 | c["set"], c["kind"] << 16 | c["interpolation"])
        offsets = (32, 32 + len(name), 32 + len(name) + len(description) if units else 0)
        return self.pack("3Id3I", *words, c["multiplier"], *offsets) + name + description + units

    def directory(self, counters, devices=(), sets=(), category="Test"):
        """Devices and sets are (uid, amount, name)."""
        name = self.string(category)
        record = self.pack("3I", len(counters) << 16, 12 + len(name), 12) + name
        record += self._table([self._counter(c) for c in counters])
        named = [
            [self.pack("II", u << 16 | n, 8) + self.string(text) for u, n, text in group] for group in (devices, sets)
        ]
        header, tables = b"", b""
        for records in (*named, [record]):
            header += self.pack("II", len(records) << 16, 24 + len(tables))
            tables += self._table(records)
        return self.packet(0, 2, header + tables)

    def hello(self, counters=2, **metadata):
        return self.metadata(**metadata) + self.directory([counter(uid) for uid in range(counters)])

    def selection(self, period, *uids):
        return self.packet(0, 4, self.pack(f"I{len(uids)}H", period, *uids))

    def _samples(self, values):
        return b"".join(self.pack("HI", *pair) for pair in values.items())

    def capture(self, time, values):
        return self.packet(3, 0, self.pack("Q", time) + self._samples(values))

    def job(self, after, time, object_id, values):
        return self.packet(3, 8 + after, self.pack("QQ", time, object_id) + self._samples(values))

    def declarations(self, pointer_size=8):
        kinds = {"Label": "ps", "Entity": "p", "EventClass": "pp", "Relationship": "Ipppp", "Event": "@tp"}
        body = bytes([4, pointer_size, 4]) + self.pack("I", 5)
        for number, (name, types) in enumerate(kinds.items()):
            body += self.pack("I", number) + b"".join(map(self.string, ("declare" + name, name, types, "names")))
        return self.packet(1, 0, body)

    def messages(self, *messages):
        return self.packet(1, 1, b"".join(messages))

    def label(self, guid, text):
        return self.pack("IQ", 0, guid) + self.string(text)

    def mark(self, word, number=0):
        """As the preload library makes it. The GUID is the text's FNV-1a hash, with the top bit set."""
        text, guid = f"gatord-preload {word} {number}", 0xCBF29CE484222325
        for byte in text.encode():
            guid = (guid ^ byte) * 0x100000001B3 % (1 << 64)
        return self.messages(self.label(guid | 1 << 63, text))

    def link(self, kind, head, tail, attribute):
        return self.pack("II4Q", 3, kind, 0, head, tail, GUID.get(attribute, attribute))

    def typed(self, entity, word):
        return self.pack("IQ", 1, entity) + self.link(3, entity, GUID[word], "type")

    def text(self, entity, key, text):
        guid = (3 << 62) + 2 * entity + (key == "name")
        return self.label(guid, text) + self.link(3, entity, guid, key)

    def stamp(self, entity, event_class, time, thread=1):
        event = (1 << 40) + 2 * entity + (event_class == END)
        return self.pack("IQIQ", 4, time, thread, event) + self.link(1, entity, event, event_class)

    def vocabulary(self):
        body = b"".join(self.label(guid, word) for word, guid in GUID.items())
        return body + self.pack("IQQ", 2, START, GUID["start_of_life"]) + self.pack("IQQ", 2, END, GUID["end_of_life"])

    def layer(self, guid, network, name):
        return self.typed(guid, "layer") + self.text(guid, "name", name) + self.link(0, network, guid, "child")

    def workload(self, guid, layer, backend="Cpu"):
        return self.typed(guid, "workload") + self.text(guid, "backendId", backend) + self.link(0, layer, guid, "child")

    def load(self, network, layers, backend="Cpu"):
        """The GUIDs after the network's go to each layer and its workload in turn. `backend` may be one for each."""
        body = self.typed(network, "network") + self.stamp(network, START, 1)
        backends = [backend] * len(layers) if isinstance(backend, (str, bytes)) else backend
        for index, name in enumerate(layers):
            layer = network + 2 * index + 1
            body += self.layer(layer, network, name) + self.workload(layer + 1, layer, backends[index])
        return body

    def network(self, *layers, backend="Cpu"):
        """Network 0, with layers 1, 3, 5... and their workloads 2, 4, 6..."""
        return self.declarations() + self.messages(self.vocabulary() + self.load(0, layers, backend))

    def listing(self, layers, workloads):
        """Network 0 after a late activation: the workloads 100, 101... under each of the layers."""
        body = self.vocabulary() + self.typed(0, "network")
        for guid, name in enumerate(layers, 1):
            body += self.layer(guid, 0, name) + b"".join(self.workload(100 + k, guid) for k in range(workloads))
        return self.declarations() + self.messages(body)

    def execution(self, guid, workload, start, end, thread=1):
        body = self.typed(guid, "workload_execution") + self.link(0, workload, guid, "execution_of")
        for event_class, time in ((START, start), (END, end)):
            body += b"" if time is None else self.stamp(guid, event_class, time, thread)
        return body

    def inference(self, number, start, *durations, thread=1, network=0):
        guid, time = 100_000 + max(100, len(durations) + 1) * number, start
        body = self.typed(guid, "inference") + self.link(0, network, guid, "execution_of")
        body += self.stamp(guid, START, start, thread)
        for index, duration in enumerate(durations):
            body += self.execution(guid + 1 + index, network + 2 * index + 2, time, time + duration, thread)
            time += duration
        return self.messages(body + self.stamp(guid, END, time, thread))

    def timed_inference(self, number, start, end, *layers, linked=True, ends_first=False):
        """Each layer is (start, end), on whatever clock. `ends_first` sends the inference's end before them."""
        guid = 100_000 + 100 * number
        body = self.typed(guid, "inference") + self.link(0, 0, guid, "execution_of") + self.stamp(guid, START, start)
        executions = b""
        for execution, (begin, finish) in enumerate(layers, guid + 1):
            executions += self.execution(execution, 2 * (execution - guid), None, None)
            executions += self.link(0, guid, execution, "child") if linked else b""
            executions += self.stamp(execution, START, begin) + self.stamp(execution, END, finish)
        ending = self.stamp(guid, END, end)
        return self.messages(body, *((ending, executions) if ends_first else (executions, ending)))

    def model_run(self, layers, times, backend="Cpu", **metadata):
        """A whole stream, with a list of the layers' times for each inference."""
        inferences = (self.inference(number, number * 10**10, *map(round, row)) for number, row in enumerate(times))
        return self.hello(**metadata) + self.network(*layers, backend=backend) + b"".join(inferences)

    def asynchronous_inference(self, number, start, duration):
        """As Arm NN's Execute reports it: the inference ends at once, and then its first layer runs."""
        guid = 100_000 + 100 * number
        body = self.typed(guid, "inference") + self.link(0, 0, guid, "execution_of")
        body += self.stamp(guid, START, start) + self.stamp(guid, END, start + 1)
        layer = self.execution(guid + 1, 2, None, None) + self.link(0, guid, guid + 1, "child")
        return self.messages(
            body, layer, self.stamp(guid + 1, START, start + 2), self.stamp(guid + 1, END, start + 2 + duration)
        )


wire = Wire()
ACK = wire.packet(0, 1)
