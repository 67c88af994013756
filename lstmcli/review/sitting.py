"""A person's way through the questions."""

from collections.abc import Sequence

from lstmcli.errors import Error
from lstmcli.inputs.fingerprints import fingerprint
from lstmcli.review.answers import Answers, Place
from lstmcli.review.questions import Question, typed_label


def _in_order(questions: Sequence[Question]) -> list[Question]:
    """The least sure first, but the numbers of a failed check one after another."""
    sets: dict[object, list[Question]] = {}
    for each in sorted(questions, key=lambda each: each.confidence or 0):
        sets.setdefault(each.terms or each.place, []).append(each)
    return [each for together in sets.values() for each in together]


class Sitting:
    def __init__(self, questions: Sequence[Question], answers: Answers) -> None:
        self.all, self.index, self._answers = _in_order(questions), 0, answers
        self.given: dict[Place, str] = {}
        self._groups_out: set[object] = set()

    @property
    def current(self) -> Question:
        return self.all[self.index]

    @property
    def is_over(self) -> bool:
        return self.index == len(self.all)

    def is_left_out(self, question: Question) -> bool:
        return question.group in self._groups_out and question.place not in self.given

    @property
    def left_out(self) -> int:
        return sum(map(self.is_left_out, self.all)) if self._groups_out else 0

    @property
    def left(self) -> int:
        return len(self.all) - len(self.given) - self.left_out

    def answer(self, typed: str) -> None:
        """Saves it, and goes on to the next that has no answer. With nothing typed, it is the
        earlier answer or the guess."""
        place = self.current.place
        default = self.given.get(place, self.current.guess)
        label = typed_label(typed, self.current) if typed.strip() else default
        if label is None:
            raise Error("there is no guess to accept; type an answer, or press down to skip")
        if place.picture and place.picture != fingerprint(place.path):
            raise Error("the picture has changed since it was read; run the command again")
        self._answers.add(place, label)
        self.given[place] = label
        self._pass_settled()

    def back(self) -> None:
        self.index = max(0, self.index - 1)

    def skip(self) -> None:
        self.index += 1
        while not self.is_over and self.is_left_out(self.current):
            self.index += 1

    def leave_out(self) -> None:
        """Asks no more about this column or field, or takes that back."""
        if self.current.group is None:
            raise Error("this is in no column or field; press down to skip it")
        self._groups_out ^= {self.current.group}
        if self.current.group in self._groups_out:
            self._pass_settled()

    def _pass_settled(self) -> None:
        while not self.is_over and (
            self.current.place in self.given or self.is_left_out(self.current)
        ):
            self.index += 1
