"""What this process counts for `/metrics`. Only the event loop touches it, so counting needs no lock."""

from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from models.system.runtime import runtime

DURATION_BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, float("inf"))


@dataclass
class ToolTally:
    outcomes: Counter[str] = field(default_factory=Counter)
    durations: list[int] = field(default_factory=lambda: [0] * len(DURATION_BOUNDS))
    seconds: float = 0


def _no_calls() -> dict[str, ToolTally]:
    return defaultdict(ToolTally)


def tool_tallies() -> dict[str, ToolTally]:
    return runtime().shared(_no_calls)


def count_call(tool: str, outcome: str, seconds: float) -> None:
    """Count one tool call. `tool` and `outcome` become labels, so neither may be a caller's own text."""
    tally = tool_tallies()[tool]
    tally.outcomes[outcome] += 1
    tally.durations[bisect_left(DURATION_BOUNDS, seconds)] += 1
    tally.seconds += seconds
