"""Single records of Claude Code's and Codex's logs, for tests that need more than a plain conversation."""

from tests.logs import START, iso

BEGAN = START.timestamp()


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def assistant(content, model="m", **fields):
    return {"type": "assistant", "message": {"role": "assistant", "model": model, "content": content}, **fields}


def result(text, *beside, is_error=True, **fields):
    return user(
        [{"tool_use_id": "t1", "type": "tool_result", "content": text, "is_error": is_error}, *beside], **fields
    )


def line(kind, time=BEGAN, **payload):
    return {"timestamp": iso(time), "type": kind, "payload": payload}


def item(role, *texts, **fields):
    content = [{"type": "input_text", "text": text} for text in texts]
    return line("response_item", type="message", role=role, content=content, **fields)


def prompt(text, time=BEGAN):
    return line("event_msg", time, type="user_message", message=text)


def output(text):
    return line("response_item", type="function_call_output", call_id="c", output=text)
