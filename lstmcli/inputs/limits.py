"""How large an image may be, and how many pages a file has."""

from lstmcli.errors import Error

MAX_PIXELS = 250_000_000
MAX_SIDE = 1_000_000  # Pillow spends 8 bytes on each row, however narrow
TOO_LARGE = f"past the limit of {MAX_PIXELS // 10**6} megapixels; crop it or scale it down"

Size = tuple[int, int]  # width, height


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Error(TOO_LARGE)
    if max(width, height) > MAX_SIDE:
        raise Error(
            f"is {width:,}×{height:,}, past the limit of {MAX_SIDE:,} pixels a side; crop it"
        )


def no_such_page(number: int, count: int) -> Error:
    return Error(f"has {count:,} page{'s' * (count != 1)}, so there is no page {number}")
