"""The one function that XLA calls: it starts, steps, observes or resamples each row's match.

A record travels in the user's pytree, where anything may happen to it, and the engine checks no
index. So each record leaves here with a checksum, and only one that still has it gets back in.
"""

import hashlib
from typing import Any

import numpy as np

from .._engine.intrinsics import array_at, create_xla_error
from .._engine.legal import allows, legal_actions
from .._engine.moves import apply, begin_match, pay, prepare_match
from .._engine.observe import counted_from, prefetch_observation, write_mask, write_observation
from .._engine.rng import HIDDEN_CARDS, NEXT_MATCH, derive
from .._engine.search.determinize import FITS, lay_out_rest, read_observation, try_deal
from .._engine.state import OVER, RECORD, Floats, State, blank_states
from .._util.checks import Reward
from .._util.jit import CFunction, inlined
from ..cards import NUM_ACTIONS
from ..errors import forfeit_rewards
from ..observation import OBSERVATION_SIZE
from ..rules import MAX_PLAYERS, Rules
from . import ffi

START, STEP, OBSERVE, RESAMPLE = range(4)

NUM_WORDS = RECORD.itemsize // 4
# The engine's slots, the same bytes as words, and their checksum.
CHECKED_RECORD = ffi.struct(
    **dict(RECORD.fields or {}),
    words=(np.dtype((np.uint32, NUM_WORDS)), 0),
    checksum=(np.uint64, RECORD.itemsize),
)
# What a call takes for each row. The operation decides which fields are meant.
ARGUMENT = ffi.struct(
    seed=(np.uint64, 0), seat=(np.int32, 0), action=(np.int32, 0), wait=(np.int32, 4)
)
# What is the same for all rows.
SETTINGS = np.dtype(
    [
        ("salt", np.uint64),
        ("blank", np.uint32, NUM_WORDS),
        ("forfeit", np.float32, MAX_PLAYERS),  # The rewards, counted from the offender.
        *((name, np.int32) for name in ("operation", "num_players", "by_points", "auto_reset")),
    ]
)
_MULTIPLIERS = np.frombuffer(hashlib.shake_128().digest(RECORD.itemsize), np.uint32) | 1

BAD_STATE = (
    "This State is no match of this environment. It was made under other rules or by another "
    "release of maumau, or its _record was changed: by arithmetic, or by padding with zeros."
)
BAD_SEAT = "player must be from 0 to num_players - 1."
NO_FIT = "No game fits this position, which is a fault of maumau."


def pack_settings(operation: int, rules: Rules, reward: Reward, auto_reset: bool) -> Any:
    blank, settings = blank_states(rules, 1).tobytes(), np.zeros(1, SETTINGS)
    # A record of other rules, or with other slots, then fails the checksum too.
    settings["salt"] = int.from_bytes(hashlib.shake_128(blank + str(RECORD).encode()).digest(8))
    settings["blank"] = np.frombuffer(blank, np.uint32)
    settings["forfeit"][0, : rules.num_players] = forfeit_rewards(rules, reward, offender=0)
    settings["operation"], settings["num_players"] = operation, rules.num_players
    settings["by_points"], settings["auto_reset"] = reward == "points", auto_reset
    return settings.view(np.uint32)


@inlined
def checksum(state: Any, settings: Any) -> np.uint64:
    """A multilinear hash. It notices every change of one word, and misses 1 in 2**31 of others."""
    total: np.uint64 = settings.salt
    for index in range(NUM_WORDS):
        total += np.uint64(state.words[index]) * np.uint64(_MULTIPLIERS[index])
    return total


@inlined
def clear(state: Any, settings: Any) -> None:
    for index in range(NUM_WORDS):
        state.words[index] = settings.blank[index]


@inlined
def rotate(by_seat: Any, seats: int) -> None:
    for seat in range(1, seats):
        by_seat[0], by_seat[seat] = by_seat[seat], by_seat[0]


@inlined
def move_seats_left(state: State) -> None:
    """Every player takes the next seat, with all that is theirs."""
    seats = state.num_players
    rotate(state.hands, seats)
    rotate(state.scores, seats)
    for by_seat in (state.calls, state.last_wish, state.last_suit):
        rotate(by_seat, seats)
    for suit in range(4):
        rotate(state.declined_suits[:, suit], seats)
    state.mover = (state.mover + 1) % seats
    state.owner = (state.owner + 1) % seats
    state.dealer = (state.dealer + 1) % seats


@inlined
def resample(state: State, settings: Any, seed: np.uint64, seen: Floats) -> bool:
    """Rebuild the match from the mover's observation alone, so that no secret can stay behind."""
    mover = state.mover
    clear(state, settings)
    if read_observation(state, seen) != FITS:
        return False
    state.seed, state.stream = seed, derive(seed, HIDDEN_CARDS, 0)
    while not try_deal(state, seen):
        pass
    lay_out_rest(state)
    state.legal = legal_actions(state)
    for _ in range(mover):  # An observation puts its observer into seat 0.
        move_seats_left(state)
    return True


@CFunction
def handler(address: int) -> int:
    """Takes an `XLA_FFI_CallFrame`, and returns an `XLA_FFI_Error` or null.

    It is one long function, since each layer around `apply` compiles the whole engine once more.
    """
    frame = ffi.read(address, ffi.FRAME)
    if ffi.answer_query(frame):
        return 0
    create_error = ffi.read(frame.api, ffi.API).create_error
    settings = ffi.read(ffi.first_attribute(frame), SETTINGS)
    operation, rows = settings.operation, ffi.count_rows(ffi.result(frame, 0))
    arguments = array_at(ffi.argument(frame, 1).data, (rows,), ARGUMENT)
    states = array_at(ffi.result(frame, 0).data, (rows,), CHECKED_RECORD)  # Also argument 0.
    movers = array_at(ffi.result(frame, 1).data, (rows,), np.int32)
    observations = array_at(ffi.result(frame, 2).data, (rows, OBSERVATION_SIZE), np.float32)
    rewards = array_at(ffi.result(frame, 3).data, (rows, settings.num_players), np.float32)
    terminated = array_at(ffi.result(frame, 4).data, (rows,), np.bool_)
    masks = array_at(ffi.result(frame, 5).data, (rows, NUM_ACTIONS), np.int8)

    for row in range(rows):
        state, argument, observation = states[row], arguments[row], observations[row]
        prefetch_observation(observation)
        if operation == START:
            clear(state, settings)
        elif state.checksum != checksum(state, settings):
            return create_xla_error(create_error, BAD_STATE)

        ended = False
        for seat in range(settings.num_players):
            rewards[row, seat] = 0
        if operation == STEP and not argument.wait:
            if not allows(state.legal, argument.action):
                ended = True
                for seat in range(settings.num_players):
                    rewards[row, seat] = settings.forfeit[counted_from(state, state.mover, seat)]
            elif apply(state, argument.action):
                ended = state.phase == OVER
                pay(state, settings.by_points, rewards[row])
        if operation == START or (ended and settings.auto_reset):
            seed = argument.seed if operation == START else derive(state.seed, NEXT_MATCH, 0)
            prepare_match(state, seed)
            begin_match(state)

        if operation == OBSERVE and not 0 <= argument.seat < settings.num_players:
            return create_xla_error(create_error, BAD_SEAT)
        observer = argument.seat if operation == OBSERVE else state.mover
        write_observation(state, observer, observation)
        resamples = operation == RESAMPLE and state.phase != OVER
        if resamples and not resample(state, settings, argument.seed, observation):
            return create_xla_error(create_error, NO_FIT)
        write_mask(state.legal, masks[row])
        movers[row], terminated[row] = state.mover, ended
        state.checksum = checksum(state, settings)
    return 0
