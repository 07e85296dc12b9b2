"""Stands in for `claude`, `codex` or any command, by the name under which it is run.

It hands what it was given to the loopback service, and prints the reply in the forms that Claude Code 2.1.358 and
Codex 0.177.3 were seen to use.
"""

import json
import os
import sys
from http.client import HTTPConnection

NAME, ADDRESS, *ARGUMENTS = sys.argv[1:]
TOOLS = {"tool_mode": "code_mode_only", "apply_patch_tool_type": "freeform", "supports_search_tool": True}


def after(flag):
    return ARGUMENTS[ARGUMENTS.index(flag) + 1]


def text_of(path):
    with open(path) as file:  # noqa: PTH123 (it starts faster without pathlib)
        return file.read()


def ask(**given):
    given |= {"prompt": sys.stdin.read(), "arguments": ARGUMENTS, "environment": dict(os.environ), "pid": os.getpid()}
    connection = HTTPConnection(ADDRESS)
    connection.request("POST", "/program", json.dumps(given | {"folder": os.listdir()}))  # noqa: PTH208
    reply = connection.getresponse()
    body = json.load(reply)
    return reply.status, body["text"] if reply.status == 200 else body["error"]["message"]


def claude():
    if ARGUMENTS == ["auth", "status"]:
        return int("LOGGED_OUT" in os.environ)
    if "OLD_VERSION" in os.environ:
        return "error: unknown option '--safe-mode'"
    result = {
        "type": "result",
        "subtype": "success",
        "is_error": True,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
    if "LOGGED_OUT" in os.environ and "ANTHROPIC_API_KEY" not in os.environ:
        result |= {"api_error_status": None, "result": "Not logged in · Please run /login"}
    elif (reply := ask(schema=json.loads(after("--json-schema"))))[0] != 200:
        why = "Server is temporarily limiting requests (not your usage limit) · " * (reply[0] == 429)
        result |= {"api_error_status": reply[0], "result": f"API Error: {why}{reply[1]}"}
    else:
        usage = {"input_tokens": 10, "cache_read_input_tokens": 990, "output_tokens": 100}
        result |= {"is_error": False, "result": reply[1], "usage": usage}
        result |= {"structured_output": json.loads(reply[1])} if reply[1][:1] + reply[1][-1:] == "{}" else {}
    print(json.dumps(result))
    return int(result["is_error"])


def codex():
    if ARGUMENTS == ["debug", "models"]:
        return print(json.dumps({"models": [{"slug": "large"} | TOOLS]}))
    if "OLD_VERSION" in os.environ:
        return "error: unexpected argument '--ignore-rules' found\n\nUsage: codex exec [OPTIONS] [PROMPT]"
    (catalog,) = (json.loads(word.partition("=")[2]) for word in ARGUMENTS if word.startswith("model_catalog_json="))
    status, text = ask(schema=json.loads(text_of(after("--output-schema"))), catalog=json.loads(text_of(catalog)))
    events = [{"type": "turn.started"}, {"type": "item.completed", "item": {"type": "error", "message": "No metadata"}}]
    if status == 200:
        events.append({"type": "item.completed", "item": {"type": "agent_message", "text": text}})
        events.append({"type": "turn.completed", "usage": {"input_tokens": 1000, "output_tokens": 100}})
    else:
        events.append({"type": "turn.failed", "error": {"message": f"unexpected status {status}: {text}"}})
    print("\n".join(map(json.dumps, events)))
    return int(status != 200)


def command():
    status, text = ask()
    return print(text) if status == 200 else f"Error: {text}"


sys.exit({"claude": claude, "codex": codex}.get(NAME, command)())
