"""HTTP's Retry-After header, which has either seconds or a date."""

import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime


def retry_after(headers: Mapping[str, str], default: float) -> float:
    told = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0, float(told))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(told).timestamp() - time.time())
    return default
