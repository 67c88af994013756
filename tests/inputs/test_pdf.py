"""PDFs, written by hand so that each has one thing odd about it."""

import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.inputs.decoding import decode_file
from tests.drawing import sheet
from tests.helpers import run

SCAN = sheet(2).convert("L")
SQUARE = b"/MediaBox [0 0 72 72]"


def pdf(page=b"", *more, catalog=b"", trailer=b""):
    """Its own objects are 1 to 3. Readers rebuild the table of offsets that it lacks."""
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R %s >>" % catalog,
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R %s >>" % page,
        *more,
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % each for each in enumerate(objects, 1))
    return b"%%PDF-1.6\n%strailer\n<< /Root 1 0 R %s >>\n%%%%EOF\n" % (body, trailer)


def stream(data, keys=b""):
    return b"<< /Length %d %s >>\nstream\n%s\nendstream" % (len(data), keys, data)


def scanned(data, coding=b"DCT", size=(200, 200), bits=8, page=SQUARE, nested=False, keys=b""):
    """A scan with a stamp on it, so that the page is not blank even if the scan is lost."""
    keys += b"/Subtype /Image /Width %d /Height %d /Filter /%sDecode " % (*size, coding)
    return pdf(
        page + b" /Contents 4 0 R /Resources << /XObject << /A 5 0 R /B 6 0 R >> >>",
        stream(b"0 0 1 1 re f 72 0 0 72 0 0 cm /%s Do 0 0 .01 .01 re f" % b"AB"[nested:][:1]),
        stream(data, keys + b"/ColorSpace /DeviceGray /BitsPerComponent %d" % bits),
        stream(b"/A Do", b"/Subtype /Form /BBox [0 0 1 1]"),
        b"2.5",
    )


def saved(form):
    SCAN.save(file := io.BytesIO(), form)
    return file.getvalue()


def decoded(data, share=1.0):
    return decode_file(io.BytesIO(data), 1, lambda size: share)


def test_a_page_has_200_pixels_an_inch_and_keeps_its_own_turn():
    page = decoded(pdf(b"/MediaBox [0 0 612 792] /Rotate 90"), share=0.1)
    assert page.size == page.image.size == (2200, 1700)


@pytest.mark.parametrize(("unit", "side"), [(b"10", 2000), (b"7 0 R", 500), (b"0", 200)])
def test_a_page_is_as_large_as_its_user_unit_says(unit, side):
    page = decoded(scanned(saved("JPEG"), page=SQUARE + b" /UserUnit " + unit))
    assert page.size == page.image.size == (side, side)
    assert np.abs(np.asarray(page.image.convert("L").resize((200, 200)), int) - SCAN).mean() < 3


def test_colours_keep_their_order():
    page = decoded(pdf(SQUARE + b" /Contents 4 0 R", stream(b"1 0 0 rg 0 0 72 72 re f")))
    assert page.image.getpixel((100, 100)) == (255, 0, 0)


FOUR_BITS = (np.asarray(SCAN)[:, ::2] & 0xF0 | np.asarray(SCAN)[:, 1::2] >> 4).tobytes()
SCANS = {
    "jpeg": (saved("JPEG"), b"DCT", 8),
    "jpeg 2000": (saved("JPEG2000"), b"JPX", 8),
    "deflated": (zlib.compress(SCAN.tobytes()), b"Flate", 8),
    "four bits": (zlib.compress(FOUR_BITS), b"Flate", 4),
    "one bit": (zlib.compress(SCAN.convert("1").tobytes()), b"Flate", 1),
}


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", SCANS)
def test_a_scan_is_read_whole_or_is_an_error(kind, nested):
    data, coding, bits = SCANS[kind]
    page = decoded(scanned(data, coding, bits=bits, nested=nested))
    assert np.abs(np.asarray(page.image.convert("L"), int) - SCAN).mean() < 3
    for damaged in data[: len(data) * 2 // 3], b"nonsense" * 50:
        with pytest.raises(lstmcli.Error, match=r"damaged PDF \(.*an image in it"):
            decoded(scanned(damaged, coding, bits=bits, nested=nested))


BLACK_AND_WHITE = SCAN.point(lambda level: 255 * (level > 128)).convert("1")


def faxed(coding):
    BLACK_AND_WHITE.save(file := io.BytesIO(), "TIFF", compression=coding)
    [start], [length] = (Image.open(file).tag_v2[tag] for tag in (273, 279))
    return file.getvalue()[start : start + length]


def fax_page(data, k=-1, more=b""):
    keys = b"/DecodeParms << /K %d /Columns 200 /BlackIs1 true %s >>" % (k, more)
    return decoded(scanned(data, b"CCITTFax", bits=1, keys=keys)).image.convert("L")


@pytest.mark.parametrize(
    ("coding", "k", "end"), [("group4", -1, None), ("group4", -1, -3), ("group3", 0, None)]
)
def test_a_whole_fax_is_read_with_its_end_mark_or_without(coding, k, end):
    page = fax_page(faxed(coding)[:end], k)
    assert np.abs(np.asarray(page, int) - BLACK_AND_WHITE.convert("L")).mean() < 1


@pytest.mark.parametrize("kept", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_a_fax_that_is_cut_short_or_corrupt_is_an_error(kept):
    data = faxed("group4")
    start = data[: int(kept * len(data))]
    for damaged in start, start + b"\x02\x03" * 6 + data[len(start) + 12 :]:
        with pytest.raises(lstmcli.Error, match=r"damaged PDF \(.*an image in it"):
            fax_page(damaged)


@pytest.mark.parametrize("kept", [0.1, 0.5, 0.9])
def test_a_group_3_fax_that_is_cut_short_is_an_error(kept):
    data = faxed("group3")
    with pytest.raises(lstmcli.Error, match=r"damaged PDF \(.*an image in it"):
        fax_page(data[: int(kept * len(data))], k=0)


def test_group_4_may_have_a_mark_before_each_row():
    data = int(("000000000001" + "1") * 200, 2).to_bytes(325)  # each row is like the one above
    assert np.median(fax_page(data, more=b"/EndOfLine true")) == 0
    with pytest.raises(lstmcli.Error, match="damaged PDF"):
        fax_page(data[:200], more=b"/EndOfLine true")


def segment(number, kind, data, refers_to=b"\0", page=b"\1"):
    """Of JBIG2, as in section 7.2 of ITU-T T.88."""
    start = struct.pack(">IB", number, kind | 0x40 * (len(page) == 4))
    return start + refers_to + page + struct.pack(">I", len(data)) + data


JBIG2_PAGE = segment(0, 48, struct.pack(">4IBH", 200, 200, 0, 0, 0, 0))
JBIG2_REGION = struct.pack(">4IBB", 200, 200, 0, 0, 0, 1) + faxed("group4")


@pytest.mark.parametrize(
    "region",
    [
        segment(1, 38, JBIG2_REGION),
        segment(1, 38, JBIG2_REGION) + b"\r\n",
        segment(1, 38, JBIG2_REGION) + segment(2, 49, b"") + b"padding after the page's end",
        segment(1, 38, JBIG2_REGION, page=b"\0\0\0\1"),
        segment(1, 38, JBIG2_REGION, refers_to=b"\x20\0"),
        segment(300, 38, JBIG2_REGION, refers_to=b"\x40\0\0\0\0"),
        segment(70_000, 38, JBIG2_REGION, refers_to=b"\x20\0\0\0\0"),
    ],
    ids=range(7),
)
def test_a_jbig2_scan_is_read_whole_or_is_an_error(region):
    page = decoded(scanned(JBIG2_PAGE + region, b"JBIG2", bits=1)).image.convert("L")
    assert np.abs(255 - np.asarray(page, int) - BLACK_AND_WHITE.convert("L")).mean() < 1
    for damaged in JBIG2_PAGE + region[: len(region) // 2], b"nonsense" * 50:
        with pytest.raises(lstmcli.Error, match=r"damaged PDF \(.*an image in it"):
            decoded(scanned(damaged, b"JBIG2", bits=1))


def test_a_photo_on_huge_paper_is_drawn_no_finer_than_is_of_use():
    Image.new("L", (4608, 3456), "grey").save(file := io.BytesIO(), "PDF")  # at 72 an inch
    page = decoded(file.getvalue(), share=0.05)
    assert (page.size, page.image.size) == ((12_800, 9600), (1152, 864))  # as its JPEG would be
    assert decoded(file.getvalue()).image.size == pytest.approx((4608, 3456), abs=1)


def form(value, catalog, xfa=b""):
    field = b"/Subtype /Widget /FT /Tx /F 4 /T (a[0]) /DA (/Helv 40 Tf 0 g) /Rect [10 10 60 60]"
    page = SQUARE + b" /Annots [4 0 R]"
    return pdf(page, b"<< %s %s >>" % (field, value), stream(xfa), catalog=catalog)


XFA = b"/AcroForm << /Fields [4 0 R] /XFA 5 0 R >>"
TYPED = b"<xfa:datasets><xfa:data><form><a\n>7</a></form></xfa:data></xfa:datasets>"


@pytest.mark.parametrize("catalog", [b"", b"/AcroForm << /Fields [4 0 R] >>", XFA])
def test_what_was_typed_into_a_field_is_drawn(catalog):
    assert (np.asarray(decoded(form(b"/V (7)", catalog, TYPED)).image) < 128).mean() > 0.02
    assert np.asarray(decoded(form(b"", catalog)).image).min() == 255


LOCK = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >>" % (
    b"ab" * 32,
    b"cd" * 32,
)
BAD_PDFS = {
    "locked with a password": pdf(trailer=LOCK),
    "damaged PDF .*format": pdf()[:60],
    "200×200 inches, past the limit of 100 megapixels": pdf(b"/MediaBox [0 0 14400 14400]"),
    "100×100 inches": pdf(SQUARE + b" /UserUnit 100"),
    "250 megapixels": scanned(b"", size=(20_000, 20_000)),
    "typed in XFA": form(b"", XFA + b" /NeedsRendering true"),
    "XFA, whose fields cannot be read": form(b"", XFA, TYPED),
}


@pytest.mark.parametrize("cause", BAD_PDFS)
def test_a_bad_pdf_gets_a_record_with_its_cause(tmp_path, cause):
    (tmp_path / "a.pdf").write_bytes(BAD_PDFS[cause])
    [result] = lstmcli.predict_many([tmp_path / "a.pdf"])
    assert result.status == "error"
    assert re.search(cause, result.reason)


def test_a_pdf_that_unpacks_past_the_limit_costs_only_its_own_page():
    packer = zlib.compressobj()
    start = packer.compress(b" " * 10**7) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(b" " * 10**7) + packer.flush(zlib.Z_FULL_FLUSH)
    gigabyte = stream(zlib.compress(start + more * 99), b"/Filter [/FlateDecode /FlateDecode]")
    with pytest.raises(lstmcli.Error, match=r"limit of 1\.4 GB"):
        decoded(pdf(SQUARE + b" /Contents [4 0 R 5 0 R]", gigabyte, gigabyte))
    assert decoded(pdf(SQUARE)).size == (200, 200)


@pytest.mark.parametrize("name", ["~scan.pdf", "~/scan.pdf"])
def test_a_tilde_is_a_character_like_any_other(tmp_path, name):
    (tmp_path / "~").mkdir()
    sheet(2).save(tmp_path / name, resolution=200)
    sheet(7).save(tmp_path / "scan.pdf", resolution=200)
    done = run("predict", f"./{name}", "-f", "digit", cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert done.stdout == "2\n"


def test_the_library_says_nothing_of_a_blank_page(tmp_path):
    Image.new("RGB", (200, 200), "white").save(tmp_path / "a.pdf")
    done = run("predict", tmp_path / "a.pdf", "-f", "digit")
    assert (done.stdout, done.stderr) == ("?\n", "")
