"""Pages that are at hand are read in groups, which change no reading."""

import os
import signal

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli import pipeline
from lstmcli.batch import read_all
from lstmcli.inputs.pages import Page
from lstmcli.pipeline import Reader
from lstmcli.results.digits import Result
from lstmcli.results.pages import PageResult
from tests.helpers import SAMPLES


def counter(kills=None):
    class Counter(Reader):
        """A page's digit is the size of the group that it was read in."""

        kind, area, group_size = Result, 100, 4
        find_layout = cut = recognise = judge = None

        def read_pictures(self, pictures):
            if any(picture.size[0] == kills for picture in pictures):
                os.kill(os.getpid(), signal.SIGKILL)
            return [PageResult([Result(status="ok", digit=len(pictures))]) for _ in pictures]

    return Counter()


def group_sizes(sources, jobs=1, are_at_hand=True, kills=None):
    pages = [Page(Image.new("L", (x, 10)) if isinstance(x, int) else x) for x in sources]
    return [each.digit for each in read_all(counter(kills), pages, jobs, are_at_hand)]


@pytest.mark.parametrize("jobs", [1, 2, None])
def test_groups_depend_only_on_the_order(jobs):
    assert group_sizes([10] * 10, jobs) == [4] * 8 + [2] * 2


def test_large_files_make_small_groups(tmp_path):
    Image.new("L", (600, 1000)).save(large := tmp_path / "large.bmp")  # 600 KB
    assert group_sizes([large] * 5) == [2, 2, 2, 2, 1]


def test_a_page_that_may_be_slow_to_come_waits_for_no_other():
    assert group_sizes([10] * 3, are_at_hand=False) == [1] * 3


def test_large_pages_are_not_held_together(monkeypatch):
    monkeypatch.setattr(pipeline, "_MOST_PIXELS", 1000)
    assert group_sizes([10, 200, 200, 10]) == [2, 2, 1, 1]


def test_a_bad_file_or_a_death_costs_only_its_own_page():
    assert group_sizes([10, "gone.png", 10, 10, 10, 10]) == [1, None, 1, 1, 2, 2]
    assert group_sizes([10, 13, 10, 10, 10, 10], jobs=2, kills=13) == [1, None, 1, 1, 2, 2]


@pytest.mark.parametrize("read_many", [lstmcli.predict_many, lstmcli.read_many])
def test_a_reading_is_the_same_in_a_group_as_alone(read_many):
    paths = [*sorted(SAMPLES.glob("*.jpg")), *sorted(SAMPLES.glob("numbers/*.jpg"))]
    together, alone = list(read_many(paths)), list(read_many(iter(paths)))
    assert [(x.status, x.box, x.reason) for x in together] == [
        (x.status, x.box, x.reason) for x in alone
    ]
    chances = [[x.confidence or 0 for x in each] for each in (together, alone)]
    np.testing.assert_allclose(*chances, atol=1e-5)
