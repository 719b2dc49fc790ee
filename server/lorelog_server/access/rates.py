"""The request rate of each credential."""

from collections import OrderedDict
from collections.abc import Hashable

BURST_SECONDS = 2


class RateLimiter:
    """A token bucket, kept as the time at which it is full again. Full buckets take no memory."""

    def __init__(self, per_second: int) -> None:
        self.per_second = per_second
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()

    def admits(self, credential: Hashable, now: float) -> bool:
        full_at = max(self._full_at.get(credential, now), now) + 1 / self.per_second
        if full_at - now > BURST_SECONDS:
            return False
        self._full_at[credential] = full_at
        self._full_at.move_to_end(credential)
        while self._full_at[oldest := next(iter(self._full_at))] < now:
            del self._full_at[oldest]
        return True

    def __len__(self) -> int:
        return len(self._full_at)
