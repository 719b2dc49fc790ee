"""Arithmetic on amounts."""

from decimal import Decimal

from lorelog_schemas.jsontext import EXACT

EXTRA_PLACES = 12


def average(total: Decimal, count: int) -> Decimal:
    """Exact if that takes at most `EXTRA_PLACES` more than the total has, and else rounded there, half to even."""
    mean = EXACT.divide(total, count)
    finest = int(total.as_tuple().exponent) - EXTRA_PLACES
    return mean if int(mean.as_tuple().exponent) >= finest else EXACT.quantize(mean, Decimal(f"1e{finest}"))
