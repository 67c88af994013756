"""The peer for tables: img2table finds the cells, and PP-OCR reads each one by itself.

`python benchmarks/table_peer.py PHOTO...` prints a line of JSON for each photo: a list of tables,
each a list of rows of texts."""

import io
import json
import sys

from img2table.document import Image as Document
from PIL import Image, ImageOps
from ppocr import Recogniser

LONGEST_SIDE, INSET = 2000, 2  # pixels


def as_file(image: Image.Image) -> io.BytesIO:
    file = io.BytesIO()
    image.save(file, "BMP")
    return file


def tables_of(path: str, recogniser: Recogniser) -> list[list[list[str]]]:
    photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    photo.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    document = Document(as_file(photo).getvalue(), detect_rotation=True)
    tables, levelled = document.extract_tables(), Image.fromarray(document.images[0])

    def text(box) -> str:
        left, top, right, bottom = box.x1 + INSET, box.y1 + INSET, box.x2 - INSET, box.y2 - INSET
        if right - left < 3 or bottom - top < 3:
            return ""
        return recogniser.read_number(as_file(levelled.crop((left, top, right, bottom))))

    return [[[text(cell.bbox) for cell in row] for row in t.content.values()] for t in tables]


if __name__ == "__main__":
    reader = Recogniser()
    for name in sys.argv[1:]:
        print(json.dumps(tables_of(name, reader)))
