import io
import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import lstmcli
from lstmcli.page.picture import open_picture
from tests.drawing import sheet

PAGE = sheet(2, size=(240, 200), left=30, top=60)
GREY = np.asarray(PAGE.convert("L"))
INK = Image.fromarray(255 - GREY)


def check(path, scale=1):
    """The 2 that `PAGE` holds, and where it was drawn."""
    result = lstmcli.predict(path)
    assert (result.status, result.digit) == ("ok", 2)
    np.testing.assert_allclose(np.divide(result.box, scale), [47, 57, 116, 164], atol=4)
    return result


def with_alpha(colour):
    image = colour.copy() if isinstance(colour, Image.Image) else sheet(None, colour, PAGE.size)
    image.putalpha(INK)
    return image


def junk_under_alpha():
    junk = np.random.default_rng(0).integers(0, 256, (200, 240, 3), np.uint8)
    return with_alpha(Image.fromarray(junk * (GREY[..., None] > 0)))


def transparent_corner():
    image = PAGE.convert("RGBA")
    image.paste((0, 0, 0, 0), (150, 0, 240, 60))
    return image


def transparent_palette():
    image = Image.fromarray(np.uint8(GREY == 0)).convert("P")
    image.putpalette([0] * 6)
    image.info["transparency"] = 0
    return image


KINDS = {
    **{f"plain.{end}": lambda: PAGE for end in ("png", "JPG", "bmp", "gif", "webp", "jp2", "ppm")},
    "plain.avif": lambda: PAGE,
    "one-bit.tif": lambda: PAGE.convert("1"),
    "cmyk.jpg": lambda: PAGE.convert("CMYK"),
    "16-bit.png": lambda: Image.fromarray(GREY.astype(np.uint16) * 200 + 5000),
    "12-bit.png": lambda: Image.fromarray(GREY.astype(np.uint16) * 14 + 300),
    "int32.tif": lambda: Image.fromarray(GREY.astype(np.int32) * 99_999 - 7),
    "float.tif": lambda: Image.fromarray(GREY.astype(np.float32) / 255),
    "black-in-alpha.png": lambda: with_alpha("black"),
    "white-in-alpha.png": lambda: with_alpha("white").convert("LA"),
    "junk-under-alpha.png": junk_under_alpha,
    "transparent-corner.png": transparent_corner,
    "transparent-palette.png": transparent_palette,
    "equal-luminance.png": lambda: ImageOps.colorize(INK, (30, 180, 10), (255, 57, 57)),
}


@pytest.mark.parametrize("name", KINDS)
def test_each_way_of_saving(tmp_path, name):
    KINDS[name]().save(tmp_path / name)
    check(tmp_path / name)


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns(tmp_path, extension, orientation):
    stored = [GREY, GREY[:, ::-1], GREY[::-1, ::-1], GREY[::-1]]
    stored += [GREY.T, GREY.T[::-1], GREY.T[::-1, ::-1], GREY.T[:, ::-1]]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(stored[orientation - 1]).save(tmp_path / f"a.{extension}", exif=exif)
    check(tmp_path / f"a.{extension}")


def test_malformed_exif_and_a_wrong_extension(tmp_path):
    PAGE.save(tmp_path / "a.jpg", "PNG", exif=b"Exif\0\0nonsense")
    check(tmp_path / "a.jpg")


def test_a_turned_jpeg_past_pillows_limit_keeps_its_own_coordinates(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[0x0112] = 6
    PAGE.resize((2400, 2000)).rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    check(tmp_path / "a.jpg", scale=10)
    assert Image.MAX_IMAGE_PIXELS == 1000


@pytest.mark.parametrize("name", ["pages.tif", "frames.gif"])
def test_only_the_first_page_is_read_and_it_says_so(tmp_path, name):
    PAGE.save(tmp_path / name, save_all=True, append_images=[sheet(7, size=PAGE.size)])
    assert "only the first page" in check(tmp_path / name).reason


def test_heic_with_and_without_its_extra(tmp_path, monkeypatch):
    import pillow_heif

    pillow_heif.from_pillow(PAGE).save(tmp_path / "a.heic")
    check(tmp_path / "a.heic")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(lstmcli.Error, match=r"lstmcli\[heic\]"):
        lstmcli.predict(tmp_path / "a.heic")


def saved(form):
    PAGE.save(buffer := io.BytesIO(), form)
    return buffer.getvalue()


def claiming(width, height):
    data = saved("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


BAD = {
    "empty": b"",
    "not an image": b"Dear diary",
    "[Tt]runcated": saved("PNG")[:400],
    "damaged": saved("JPEG")[:1500],
    "250 megapixels": claiming(16_000, 16_000),
    "1,000,000 pixels a side": claiming(1, 200_000_000),
    "damaged PDF": b"%PDF-1.4\n",
    "gs ": saved("EPS"),
    "rsvg-convert": b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>',
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_named_with_its_cause(tmp_path, cause):
    (tmp_path / "bad.png").write_bytes(BAD[cause])
    with pytest.raises(lstmcli.Error, match=f"bad.png: .*{cause}"):
        lstmcli.predict(tmp_path / "bad.png")


@pytest.mark.parametrize("form", ["PNG", "JPEG", "GIF", "WEBP"])
def test_random_damage_never_escapes_as_another_exception(tmp_path, form):
    rng, statuses = np.random.default_rng(0), set()
    for _ in range(25):
        data = np.frombuffer(saved(form), np.uint8).copy()
        data[rng.integers(20, min(len(data), 700), size=4)] = rng.integers(256, size=4)
        (tmp_path / "a").write_bytes(data.tobytes())
        statuses |= {result.status for result in lstmcli.predict_many([tmp_path / "a"])}
    assert "error" in statuses


def test_a_wrong_png_checksum_is_damage(tmp_path):
    data = bytearray(saved("PNG"))
    data[-13] ^= 1  # the last byte before the IEND chunk
    (tmp_path / "a.png").write_bytes(data)
    for source in tmp_path / "a.png", Image.open(tmp_path / "a.png"):
        with pytest.raises(lstmcli.Error, match=r"damaged image .*checksum"):
            lstmcli.predict(source)


def test_a_bad_fax_code_is_damage_and_libtiff_says_nothing_itself(tmp_path, capfd):
    PAGE.convert("1").save(tmp_path / "a.tif", compression="group4")
    check(tmp_path / "a.tif")
    data = bytearray((tmp_path / "a.tif").read_bytes())
    data[60:64] = b"\x00\x80\x00\x80"
    (tmp_path / "a.tif").write_bytes(data)
    with pytest.raises(lstmcli.Error, match=r"a\.tif: damaged image \(bad code word\)"):
        lstmcli.predict(tmp_path / "a.tif")
    assert capfd.readouterr().err == ""


def pixels_of(path):
    with open_picture(path, 10**6) as picture:
        return picture.view((0, 0, *picture.size), 10**6)[0]


def test_a_deep_tiff_whose_zero_is_white(tmp_path):
    Image.fromarray((255 - GREY).astype(np.uint16) * 257).save(tmp_path / "a.tif")
    black_is_zero, white_is_zero = (struct.pack("<HHII", 262, 3, 1, value) for value in (1, 0))
    data = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(data.replace(black_is_zero, white_is_zero))
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_deep_pngs_transparent_colour(tmp_path, channels):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    levels = np.where(GREY > 0, 0x0312, 0).repeat(channels, axis=1).astype(">u2")  # all but black
    (tmp_path / "a.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", *PAGE.size, 16, channels - 1, 0, 0, 0))
        + chunk(b"tRNS", b"\x03\x12" * channels)
        + chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in levels)))
        + chunk(b"IEND", b"")
    )
    np.testing.assert_array_equal(pixels_of(tmp_path / "a.png"), GREY)


@pytest.mark.parametrize("sideways", [False, True])
@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_faxs_tall_pixels_are_squared_and_its_box_is_in_its_own(tmp_path, name, sideways):
    fax, dpi, exif = PAGE.resize((240, 100)), (200, 100), Image.Exif()
    if sideways:
        fax, dpi, exif[0x0112] = fax.rotate(90, expand=True), (100, 200), 6
    fax.save(tmp_path / name, dpi=dpi, exif=exif)
    assert pixels_of(tmp_path / name).shape == GREY.shape
    check(tmp_path / name, scale=[1, 0.5, 1, 0.5])


def test_running_out_of_memory_is_not_called_damage(monkeypatch):
    def allocate(*arguments):
        raise MemoryError

    image = Image.open(io.BytesIO(saved("PNG")))
    monkeypatch.setattr(Image.core, "new", allocate)
    [result] = lstmcli.predict_many([image])
    assert result.reason.startswith("out of memory")
