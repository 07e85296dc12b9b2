"""What can go wrong in asking Claude, and whose fault it is."""

import re

from extractor.errors import ExtractorError
from extractor.transcript.redaction import redact
from extractor.transcript.text import clip, one_line

LONGEST_WAIT = 20

_STOPS = {
    "refusal": "Claude refused to read a passage.",
    "max_tokens": "Claude's answer was cut off.",
    "model_context_window_exceeded": "A prompt was too long for the model.",
}
_STATUSES = {
    401: ("claude_key", "Claude rejected the API key", "Check ANTHROPIC_API_KEY."),
    402: ("claude_billing", "Claude wants payment", "Check the account's billing."),
    403: ("claude_key", "The API key may not do this", "Check the key's permissions."),
    404: ("claude_model", "Claude does not know the model", "Check --model and ANTHROPIC_BASE_URL."),
    429: ("claude_rate_limit", "Claude's rate limit was reached", "The next run tries again."),
    529: ("claude_overloaded", "Claude is overloaded", "The next run tries again."),
}


class Unavailable(ExtractorError):
    """Claude cannot be asked anything just now."""


class BadAnswer(ExtractorError):
    """This question got no usable answer. Another may."""

    @classmethod
    def stopped(cls, reason: str) -> "BadAnswer":
        message = _STOPS.get(reason, "Claude's answer was malformed.")
        return cls(f"claude_{reason if reason in _STOPS else 'malformed'}", message, "It will be asked again.")


def seconds_to_wait(error: Exception, attempt: int) -> float | None:
    """How long to wait before trying again, or None when that would not help in this run."""
    import anthropic

    backoff = 0.25 * 2.0**attempt
    if isinstance(error, anthropic.APIStatusError) and (
        error.status_code in (408, 409, 429) or error.status_code >= 500
    ):
        asked = error.response.headers.get("retry-after", "")
        wait = float(asked) if re.fullmatch(r"\d{1,9}(\.\d+)?", asked) else backoff
        return wait if wait <= LONGEST_WAIT else None
    return backoff if type(error) is anthropic.APIConnectionError else None


def fault_of(error: Exception) -> ExtractorError:
    import anthropic

    if isinstance(error, TimeoutError | anthropic.APITimeoutError):
        return Unavailable("claude_timeout", "Claude timed out: no answer came in time.", "The next run tries again.")
    if not isinstance(error, anthropic.APIStatusError):
        message = f"Cannot reach Claude ({type(error).__name__})."
        return Unavailable("claude_network", message, "Check the network, the key and ANTHROPIC_BASE_URL.")
    status = error.status_code
    details = error.body.get("error") if isinstance(error.body, dict) else None
    said = clip(one_line(redact(str(details.get("message", "")))), 160) if isinstance(details, dict) else ""
    # Other 400s, such as the account's own spend limit, say nothing against the question.
    if status == 413 or (status == 400 and re.search(r"too long|context (?:size|window|length)", said)):
        return BadAnswer.stopped("model_context_window_exceeded")
    code, what, fix = _STATUSES.get(
        status, ("claude_error", "Claude answered with an error", "The next run tries again.")
    )
    return Unavailable(code, f"{what} (HTTP {status}{': ' if said else ''}{said.rstrip('.')}).", fix)
