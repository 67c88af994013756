"""What the docs and samples show is what the code makes today."""

import numpy as np
import pytest
from PIL import Image

import lstmcli
from docs.refresh import BLOCK, PAGES, agree, rerun
from lstmcli_samples import make_toy
from tests.helpers import ARTICLE, ROOT, SAMPLES

TEXTS = [page.read_text(encoding="utf-8") for page in PAGES]
BLOCKS = [block for text in TEXTS for block in BLOCK.finditer(text)]
ARTICLE_SEVEN = ROOT / "docs" / "images" / "article-7.png"
SHOWN = """\
      unit 89
           237
   1│ ▓█ │ ▒▓░▒▒ --░·· 4 0.31
   2│ ░▓ │ ▒▒▒░█ ≡=░-░ 7 0.66
Each strip has units 82, 93, 7: the top 3 of 128
    7   5.5749  -0.0001 ███▍
"""


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block["command"])
def test_output_in_the_docs_is_fresh(block):
    assert agree(block["output"], rerun(block)), "stale; run: python docs/refresh.py"


def test_every_mark_has_a_block():
    assert len(BLOCKS) == sum(text.count("<!-- refresh -->\n") for text in TEXTS) > 0


@pytest.mark.parametrize(
    ("old", "new", "agrees"),
    [
        ("5.5749", "5.5750", True),
        ("-0.0001", " 0.0000", True),
        ("4 0.31", "9 0.31", True),
        ("▒▓░▒▒", "▒▒░▒▒", True),
        ("███▍", "███▌", True),
        ("82, 93", "93, 82", True),
        ("89\n           237", "98\n           327", True),
        ("5.5749", "5.5752", False),
        ("5.5749", "5.575", False),
        ("▒▓░▒▒", "█████", False),
        ("▒▓░▒▒", "▒▓░▒", False),
        ("82, 93, 7", "1, 2, 3", False),
        ("128", "96", False),
        ("top", "best", False),
        ("\nEach", "\n\nEach", False),
    ],
)
def test_rounding_is_told_from_staleness(old, new, agrees):
    assert old in SHOWN
    assert agree(SHOWN, SHOWN.replace(old, new)) == agrees


def test_the_articles_model_forgets_the_top_of_its_seven():
    pixels = np.array(Image.open(ARTICLE_SEVEN))
    assert pixels.ravel().tolist() == np.ravel(ARTICLE["cases"][0]["pixels"]).tolist()
    pixels[:11] = 0
    (stem,) = lstmcli.trace(pixels, "article", raw=True)
    np.testing.assert_allclose(stem.h[-1], ARTICLE["cases"][0]["h"][-1], atol=0.01)


@pytest.mark.parametrize("toy", ["toy", "memory"])
def test_a_toy_is_what_its_script_writes(toy, tmp_path):
    make_toy.write(tmp_path)
    assert (tmp_path / f"{toy}.csv").read_text() == (SAMPLES / f"{toy}.csv").read_text()
    with np.load(tmp_path / f"{toy}.npz") as made, np.load(SAMPLES / f"{toy}.npz") as kept:
        np.testing.assert_equal(dict(made), dict(kept))
