"""Synthetic profiles, laid out as Arm NN's profiler prints them. Times are in microseconds."""

import itertools


def measurement(label, number, values, unit="us"):
    raw = ",\n".join(f"{value:.6f}" for value in values)
    return f'"{label}_#{number}": {{\n"type": "Measurement",\n"raw": [\n{raw}\n],\n"unit": "{unit}"\n}}'


def event(label, number, durations, starts, kernels=(), inside=(), guid=None):
    """Each kernel is a label and its times."""
    parts = [f'"GUID": "{guid}"'] * (guid is not None) + ['"type": "Event"']
    parts += [measurement(name, number, values) for name, values in kernels]
    stops = [start + duration for start, duration in zip(starts, durations, strict=False)]
    for suffix, values in (("", durations), (" (Start)", starts), (" (Stop)", stops)):
        parts.append(measurement("Wall clock time" + suffix, number, values))
    return f'"{label}_#{number}": {{\n' + ",\n".join([*parts, *inside]) + "\n}"


def wrap(*members):
    return '{\n"ArmNN": {\n' + ",\n".join(members) + "\n}\n}\n"


def profile(*workloads, start=1000, before=()):
    """Each workload is a label, its time in each inference, and perhaps its kernels. Its GUID is its position."""
    totals = [sum(times) + 10 for times in itertools.zip_longest(*(one[1] for one in workloads), fillvalue=0)]
    starts = list(itertools.accumulate((total + 5 for total in totals[:-1]), initial=start))
    inside, now = [], starts
    for position, (label, times, *kernels) in enumerate(workloads, 1):
        inside.append(event(label + "_Execute", position + 11, times, now[: len(times)], kernels, guid=position))
        now = [time + step for time, step in itertools.zip_longest(now, times, fillvalue=0)]
    execute = event("Execute", 11, totals, starts, inside=inside)
    return wrap(*before, event("inference_measurements", 10, totals, starts, inside=[execute]))


def gpu(name, times, slot=0):
    return f"OpenClKernelTimer/{slot}: {name} GWS[{slot + 1},8,1]", times


CONV, POOL = "RefConvolution2dWorkload", "RefPooling2dWorkload"
ON_CPU = profile(("CopyMemGeneric", [2, 2]), (CONV, [900, 700]), (POOL, [40, 60]), (CONV, [300, 100]))
ON_GPU = profile(
    ("CopyMemGeneric", [10, 10]),
    ("conv_ClConvolution2dWorkload", [30, 30], gpu("im2col", [100, 0]), gpu("gemm_a", [5000, 4000], 1)),
    ("dense_ClFullyConnectedWorkload", [20, 20], gpu("gemm_b", [800, 80])),
    ("CopyMemGeneric", [5900, 4100]),
)
