"""What `predict` and `read` share: the whole picture is one region."""

from collections.abc import Sequence

from lstmcli.layout.locate import Looks, locate_all
from lstmcli.layout.regions import Crop, Region
from lstmcli.page.picture import Picture
from lstmcli.pipeline import Reader, Transcribed
from lstmcli.results.pages import PageResult, R


class WholePictureReader(Reader[Region, Transcribed, R]):
    """One region is too little work for the networks, so several pages share each product."""

    group_size = 128
    ink: str
    looks: Looks

    def find_layout(self, picture: Picture) -> Region:
        return Region.whole(picture)

    def cut(self, picture: Picture, layout: Region) -> list[list[Crop]]:
        return [self.cut_all([picture], self.looks)]

    def cut_all(self, pictures: Sequence[Picture], looks: Looks) -> list[Crop]:
        found = zip(pictures, locate_all(pictures, self.ink, looks), strict=True)
        return [Crop(self.find_layout(picture), picture, lines) for picture, lines in found]

    def transcribe_all(self, pictures: Sequence[Picture]) -> list[Transcribed]:
        return self.recognise(self.cut_all(pictures, self.looks))

    def read_pictures(self, pictures: Sequence[Picture]) -> list[PageResult[R]]:
        pairs = zip(pictures, self.transcribe_all(pictures), strict=True)
        return [self.judge(self.find_layout(picture), [each]) for picture, each in pairs]
