"""The pages of a TIFF."""

from collections.abc import Iterator
from itertools import count, islice

from PIL import Image, TiffImagePlugin

from lstmcli.errors import Error
from lstmcli.inputs.limits import no_such_page

MAX_FRAMES = 10_000  # finding a page means passing all those before it
_NEW_SUBFILE_TYPE, _THUMBNAIL_OR_MASK = 254, 0b101
_SUBFILE_TYPE, _THUMBNAIL = 255, 2  # the older tag


def _page_frames(image: Image.Image) -> Iterator[int]:
    """The frames that are pages, and not a page's thumbnail or mask. It seeks to each."""
    assert isinstance(image, TiffImagePlugin.TiffImageFile)
    has_pages = False
    for frame in count():
        if frame > MAX_FRAMES:
            raise Error(
                f"has more than {MAX_FRAMES:,} pages, which is the limit for a TIFF; split it"
            )
        try:
            image.seek(frame)
        except EOFError:
            break
        except Exception:  # a damaged page is a page too, and its record will say what is wrong
            if image.tell() != frame:
                yield frame
                return
        kind, older_kind = (image.tag_v2.get(tag, 0) for tag in (_NEW_SUBFILE_TYPE, _SUBFILE_TYPE))
        if not (kind & _THUMBNAIL_OR_MASK or older_kind == _THUMBNAIL):
            has_pages = True
            yield frame
    if not has_pages:  # a thumbnail that was saved on its own
        yield 0


def count_pages(image: Image.Image) -> int:
    return sum(1 for _ in _page_frames(image))


def find_page(image: Image.Image, number: int) -> tuple[int, bool]:
    """The frame of page `number`, from 1, and whether there are other pages."""
    frames = list(islice(_page_frames(image), number + 1))
    if number > len(frames):
        raise no_such_page(number, len(frames))
    return frames[number - 1], len(frames) > 1
