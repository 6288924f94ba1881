"""Copies of the installed Arm NN that stand for other builds of it."""

import re
import struct
from pathlib import Path

from helpers.programs import PLAIN_APP, run

SYMBOL_SIZE, VISIBILITY_FIELD, PROTECTED = 24, 5, 3


def installed_armnn():
    return Path(re.search(r"libarmnn\.so\.\d+ => (\S+)", run("ldd", PLAIN_APP).out)[1])


def variables_for(folder, image):
    """Makes a program load these bytes as its Arm NN."""
    folder.mkdir()
    (folder / installed_armnn().name).write_bytes(image)
    return {"LD_LIBRARY_PATH": str(folder.resolve())}


def bound_locally():
    """No call inside it can be interposed, as after linking with -Bsymbolic-functions."""
    library = installed_armnn()
    image = bytearray(library.read_bytes())
    table = int(re.search(r"\.dynsym +DYNSYM +\w+ (\w+)", run("readelf", "-WS", library).out)[1], 16)
    defined = re.findall(
        r"^ *(\d+): \w+ +\w+ FUNC +\w+ +DEFAULT +\d+ ", run("readelf", "-W", "--dyn-syms", library).out, re.M
    )
    assert len(defined) > 1000
    for index in defined:
        image[table + SYMBOL_SIZE * int(index) + VISIBILITY_FIELD] = PROTECTED
    return bytes(image)


def with_entries_swapped():
    """BufferManager's Release and MarkRead change places in its vtable. They do the same, so it works as before."""
    library = installed_armnn()
    relocations = run("readelf", "-Wr", library).out
    (one, its), (other, others) = (
        [
            int(field, 16)
            for field in re.search(rf"(\w+) +(\w+) R_\w+64 +\w+ \w+13BufferManager{name}", relocations).groups()
        ]
        for name in ("7Release", "8MarkRead")
    )
    image = library.read_bytes().replace(struct.pack("QQ", one, its), struct.pack("QQ", one, others))
    return image.replace(struct.pack("QQ", other, others), struct.pack("QQ", other, its))
