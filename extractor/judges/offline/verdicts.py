"""Whether an exchange shows a mistake, and why."""

from typing import Literal

from msgspec import Struct

from extractor.judges.offline.reading import OWN_PHRASE, Reading


class Explanation(Struct):
    verdict: Literal["kept", "possible", "dropped"]
    reasons: list[str]


def weigh(reading: Reading, strict: bool) -> Explanation:
    human = {cue for sentence in reading.human for cue in sentence.cues}
    agent = {cue for sentence in reading.agent for cue in sentence.cues}
    if OWN_PHRASE in human | agent:
        return Explanation("kept", ["It holds one of your own trigger phrases."])
    if "admits" in agent and "slip" not in agent:
        return Explanation("kept", ["The agent admits an error."])
    if human & {"wrong", "omitted", "blames", "demands_why", "reminds"} and "own_fault" not in human:
        return Explanation("kept", ["The human says that the agent got something wrong."])
    if "concedes" in agent:
        return Explanation("possible" if strict else "kept", ["The agent concedes the point."])
    if human & {"persists", "denies"}:
        return Explanation("possible", ["The human objects, but nobody names an error."])
    return Explanation("dropped", ["There is no correction and no admission."])
