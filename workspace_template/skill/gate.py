"""Finds reminders that were left in a manuscript."""

from chelate.readers.documents import READABLE, read_document
from chelate.skill import Job, Result, SkillOptions


class Options(SkillOptions):
    words: tuple[str, ...] = ("TODO", "FIXME")
    """What a finished manuscript does not say."""


def run(job: Job[Options]) -> Result:
    result = Result()
    for passage in read_document(job.input).of(*READABLE):
        result.checked(job.input.path)
        for word in job.options.words:
            if word in passage.text:
                at = passage.place(passage.text.index(word))
                message = f"{word} is left in the text"
                result.error("reminder", message, at, hint="Do it.", subject=passage.text)
    return result
