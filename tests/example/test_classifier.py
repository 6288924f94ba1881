import os
import subprocess

import pytest

APP = os.environ.get("CLASSIFIER", "./classifier")


@pytest.mark.parametrize("count", [1, 10, 100, 1000])
def test_every_inference_is_reported(gatord, count):
    gatord.run([APP, f"inferences={count}"])
    gatord.expect(f"counter 'Inferences run' total == {count}")
    assert gatord.report().agent.inferences == count


@pytest.mark.gatord(commands="EXPECT gatord accepts\nEXPECT layer softmax p99 < 5s")
def test_gatord_would_keep_it(gatord):
    gatord.run([APP], stdout=subprocess.DEVNULL)


def test_fails_on_purpose(gatord):
    gatord.run([APP])
    gatord.expect("backend CpuRef layers == 0")
