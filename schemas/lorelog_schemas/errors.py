"""Errors, named for the response that they call for. Their messages are for users, and hold no memory content."""


class LorelogError(Exception):
    """A failure whose message says all that the user needs; shown without a traceback."""


class Rejected(LorelogError):
    """The input is at fault. Sending it again will not help."""


class Unavailable(LorelogError):
    """A server does not answer. Try the same thing again later."""


class Halt(LorelogError):
    """Only an operator can decide how to go on. The message names the way."""
