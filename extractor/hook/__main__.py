"""`python -m extractor.hook AGENT STATE`, with the agent's event on stdin."""

import json
import sys

from extractor.hook.answers import answer

try:
    if reply := answer(sys.argv[1], sys.argv[2], json.loads(sys.stdin.buffer.read())):
        print(json.dumps(reply))
except Exception:  # Whatever is wrong, the agent goes on. `doctor` is where it gets told.
    pass
