"""Make the part of `default`'s training data that no published set of digits has.

It is digits drawn from pen paths, digits and letters from fonts, and BHMSDS's symbols as
"not a digit". README.md beside this file names the Debian packages of the fonts.

    python weights/make_extra_data.py bhmsds.zip extra.npz
"""

import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lstmcli.imaging.fit import fit
from lstmcli.imaging.locate import AREA, first_crop
from lstmcli.inputs.pictures import open_picture
from lstmcli.inputs.sources import Contents
from lstmcli.network.activations import Floats
from lstmcli.network.model import OTHER
from lstmcli.training.synthetic import pen_paths

FONT_ROOT = Path("/usr/share/fonts")
FONT_FOLDERS = (
    *("bwht", "comic-neue", "urw-base35", "breip", "dejavu", "ecolier-court", "fifthhorseman"),
    *("freefont", "humor-sans", "liberation", "open-sans", "rufscript", "tomsontalks"),
)
SYMBOL_FONTS = ("D050000L", "StandardSymbols", "Math")
LETTERS = "ACEFHKLMNPRTUVWXYacdefhkmnprtuvwx#%&+=?@"
SYMBOLS = ("dot", "minus", "plus", "w", "x")  # its y and z are too like 9, 4 and 2

Example = tuple[Floats, int]


def drawn(rng: np.random.Generator) -> Iterator[Example]:
    for digit, paths in pen_paths.DIGIT_PATHS.items():
        for _ in range(900):
            yield (
                pen_paths.fitted(
                    pen_paths.write(rng.choice(paths), rng, rng.uniform(0.5, 1.2)), rng
                ),
                digit,
            )


def printed(rng: np.random.Generator) -> Iterator[Example]:
    for path in sorted(FONT_ROOT.rglob("*.[ot]tf")):
        if path.parent.name not in FONT_FOLDERS or any(s in path.name for s in SYMBOL_FONTS):
            continue
        for character in [*"0123456789" * 2, *rng.choice(list(LETTERS), 14)]:
            image = Image.new("L", (200, 200))
            font = ImageFont.truetype(path, int(rng.integers(24, 100)))
            ImageDraw.Draw(image).text((100, 100), character, 255, font, anchor="mm")
            ink = np.asarray(image.crop(image.getbbox()), np.float32) / 255
            yield fit(ink), int(character) if character.isdigit() else OTHER


def symbols(archive_path: str) -> Iterator[Example]:
    with zipfile.ZipFile(archive_path) as archive:
        names = [name for name in sorted(archive.namelist()) if Path(name).parent.name in SYMBOLS]
        for name in names[::5]:
            with open_picture(Contents(name, archive.read(name)), AREA) as picture:
                if (image := first_crop(picture, "dark")) is not None:
                    yield image, OTHER


def main(bhmsds: str, output: str) -> None:
    rng = np.random.default_rng(0)
    images, labels = zip(*drawn(rng), *printed(rng), *symbols(bhmsds), strict=True)
    np.savez_compressed(output, images=np.rint(np.stack(images) * 255).astype("u1"), labels=labels)
    print(f"{output}: {len(labels)} images")


if __name__ == "__main__":
    main(*sys.argv[1:])
