"""Put frames on one clock that never runs backwards, whatever their time stamps do.

Stamps leap when taps disagree, files are spliced or a record is damaged. Each leap starts a
timeline, and a frame that fits an earlier timeline goes back to it.
"""

import numpy as np
from numpy.typing import NDArray

from aegis_core.capture.records import NO_TIME, SECOND
from aegis_core.kernels import Record, Records, inline, kernel

_LONGEST_STEP = 3600 * SECOND
_LONGEST_DISORDER = 60 * SECOND
_TIMELINES = 8
_UNDONE_WITHIN, _WARY_FOR = 16, 1 << 16  # frames
_FAR = 1 << 61  # nothing here may overflow
_NO_FIT = 3 * _FAR  # longer than any step: the stamp lies behind every timeline
_STATE = np.dtype(
    [
        *((name, "i8") for name in ("clock", "frames", "leapt_at", "wary_until", "made", "line")),
        # For each timeline: a time stamp, and what the clock showed then.
        *((name, "i8", (_TIMELINES,)) for name in ("stamps", "clocks")),
    ]
)


class Clock:
    def __init__(self, captures: int) -> None:
        self.leaps = np.zeros(captures, np.int64)  # how often each capture's stamps went back
        self._state = np.zeros(1, _STATE)
        self._state["clock"] = _LONGEST_STEP

    def set(self, frames: Records) -> None:
        _set(frames, self._state, self.leaps)


@kernel
def _set(frames: Records, states: Records, leaps: NDArray[np.int64]) -> None:
    state = states[0]
    for frame in frames:
        state.frames += 1
        ahead = 0
        if frame.time != NO_TIME:
            if not state.made:
                _begin_timeline(state, frame.time)
            ahead = _ahead(state, state.line, frame.time)
            if abs(ahead) > _LONGEST_DISORDER:
                leaps[frame.capture % len(leaps)] += ahead < 0  # a followed folder counts as one
                ahead = _leap(state, frame.time)
        frame.moment = min(state.clock + ahead, _FAR)
        frame.clock = state.clock = max(state.clock, frame.moment)


@inline
def _ahead(state: Record, line: int, stamp: int) -> int:
    since = max(-2 * _FAR, min(stamp - state.stamps[line], 2 * _FAR))
    return int(since - (state.clock - state.clocks[line]))


@inline
def _leap(state: Record, stamp: int) -> int:
    """Move to the timeline that needs the shortest step, and return the step."""
    step = _NO_FIT
    for line in range(min(state.made, _TIMELINES)):
        ahead = _ahead(state, line, stamp)
        if -_LONGEST_DISORDER <= ahead < step:
            state.line, step = line, ahead
    if step <= _LONGEST_STEP:
        return step
    if step == _NO_FIT:
        # A leap that is undone at once was damage, so more of them would not be silences either.
        if state.leapt_at and state.frames - state.leapt_at <= _UNDONE_WITHIN:
            state.wary_until = state.frames + _WARY_FOR
    elif state.frames > state.wary_until:
        state.clock, state.leapt_at = min(state.clock + _LONGEST_STEP, _FAR), state.frames
    _begin_timeline(state, stamp)
    return 0


@inline
def _begin_timeline(state: Record, stamp: int) -> None:
    state.line = state.made % _TIMELINES
    state.made += 1
    state.stamps[state.line], state.clocks[state.line] = stamp, state.clock
