"""Folding new claims, wherever in time they fall, into a topic whose earlier steps are stored."""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lorelog_schemas.knowledge.claims import Claim, Position
from lorelog_schemas.knowledge.fold import Belief, Opening, State, Step, apply
from lorelog_schemas.knowledge.settings import KnowledgeSettings


class Window(NamedTuple):
    """What is stored around a position."""

    before: State  # after the last step before it
    opening: Opening | None  # the last before it
    steps: Sequence[Step]  # at least two from it on, if there are as many


class Refold:
    """Call `feed` for as long as something is `wanted`, then `finish`.

    Claims later than all stored ones need no window. After a late one, stored steps are redone only until one comes
    out as it was, so the cost follows the number of new claims and not the length of the history.
    """

    def __init__(self, stored: Belief | None, claims: Iterable[Claim], rules: KnowledgeSettings) -> None:
        self.stored = stored
        self.changed: list[Step] = []  # new or different
        self.history_changed = False
        self._claims = deque(sorted({claim.position: claim for claim in claims}.values(), key=lambda c: c.position))
        self._name = self._claims[0].topic, self._claims[0].scope
        self._rules = rules
        self._state = State()
        self._opening: Opening | None = None
        self._reached: Position | None = None
        self._settled = True  # whether the stored steps after `_reached` hold, up to the next new claim

    @property
    def wanted(self) -> Position | None:
        if self.stored is None or self._reached == self.stored.position:
            return None
        if not self._settled:
            return self._reached
        return self._claims[0].position if self._claims and self._claims[0].position <= self.stored.position else None

    def feed(self, window: Window) -> None:
        if self._settled:
            self._skip_to(window.before, window.opening)
        for old in window.steps:
            position = old.claim.position
            if self._reached is not None and position <= self._reached:
                continue
            while self._claims and self._claims[0].position <= position:
                if (claim := self._claims.popleft()).position != position:
                    self._take(claim, None)
            self._settled = self._take(old.claim, old).state == old.state

    def finish(self) -> Belief:
        if self.stored is not None and self._reached != self.stored.position:
            self._skip_to(self.stored.state, self.stored.opening)
            self._reached = self.stored.position
        while self._claims:
            self._take(self._claims.popleft(), None)
        assert self._reached is not None
        return Belief(*self._name, self._reached, self._state, self._opening)

    def _skip_to(self, state: State, opening: Opening | None) -> None:
        self._state = state
        if opening is not None and (self._reached is None or opening.position > self._reached):
            self._opening = opening

    def _take(self, claim: Claim, old: Step | None) -> Step:
        step = apply(self._state, claim, self._rules)
        self._state, self._opening, self._reached = step.state, step.opening or self._opening, claim.position
        if step != old:
            self.changed.append(step)
            self.history_changed |= step.opening != (old and old.opening)
        return step
