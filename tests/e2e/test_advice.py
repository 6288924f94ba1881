"""What a failed run tells the user of an Arm NN application."""

import json
from pathlib import Path

import pytest

from helpers.programs import CORPUS, MOCK, SIM, needs_corpus, run
from helpers.wire import wire

ARMNN = wire.hello(software="Armnn 22.0")
CAPTURE = wire.capture(1, {0: 1})
WHOLE = ARMNN + CAPTURE + wire.network("a") + wire.inference(0, 10, 5)


def advice_for(stream, ending="true", status=1):
    Path("stream").write_bytes(stream)
    Path("f").write_text("EXPECT layer a executions == 2")
    script = f"ulimit -c 0; {SIM} replay stream; {ending}"
    options = ("--listen", "127.0.0.1:0", "-f", "f", "--report", "report")
    text = run(MOCK, "run", *options, "--", "sh", "-c", script, status=status).out
    advice = json.loads(Path("report").read_text()).get("advice", [])
    assert all(paragraph in text and "--preload" in paragraph for paragraph in advice)
    return advice, text


@pytest.mark.parametrize(
    ("stream", "ending", "status", "cause"),
    [
        (WHOLE, "kill -ABRT $$", 134, "BufferExhaustion"),
        (WHOLE, "kill -PIPE $$", 141, "the server hangs up"),
        (ARMNN + wire.network("a"), "true", 1, "ended before its counter selection"),
        (ARMNN + CAPTURE + wire.declarations(), "exit 3", 3, "never described a network"),
    ],
    ids=["abort", "pipe", "early end", "no network"],
)
def test_each_habit_is_named_with_its_cure(stream, ending, status, cause):
    (paragraph,), text = advice_for(stream, ending, status)
    assert cause in paragraph and "m_TimelineEnabled" not in text


def test_there_is_no_advice_on_armnn_where_it_does_not_apply():
    assert advice_for(WHOLE)[0] == []
    assert advice_for(wire.hello(), "kill -ABRT $$", 134)[0] == []


def test_with_no_agent_it_names_preload():
    assert "--preload" in run(MOCK, "run", "--listen", "127.0.0.1:0", "--", "true", status=1).out


@needs_corpus
def test_a_load_that_failed_is_not_taken_for_a_timeline_that_was_off():
    text = run(MOCK, "dump", CORPUS / "models/abort-before-first-inference.pipe").out
    assert "never described a network" in text and "m_TimelineEnabled" not in text
