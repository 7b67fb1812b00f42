"""`review.summarize`: what a model sees, and what any summary must pass. It runs on the event loop."""

from collections.abc import Iterator

from melmastoon_adapters.language.sentences import sentences_in
from melmastoon_adapters.language.spelling import NAMES, language_in
from melmastoon_core.catalog.rules import Job, Rules
from melmastoon_core.errors import Problem
from melmastoon_core.json_values import JsonObject

DEFAULT_SENTENCES = 3
DEFAULT_THEMES = 8
MAX_QUOTE_CHARS = 240
MAX_TOTAL_CHARS = 10_000_000

_SHOWN_REVIEWS = 200
_SHOWN_CHARS = 80_000


class ReviewRules(Rules):
    second_opinion = True

    def check_inputs(self, inputs: JsonObject) -> Iterator[Problem]:
        if sum(len(review["text"]) for review in inputs["reviews"]) > MAX_TOTAL_CHARS:
            yield Problem("reviews", f"has more than {MAX_TOTAL_CHARS:,} characters in all")
        elif not any(review["text"].strip() for review in inputs["reviews"]):
            yield Problem("reviews", "has no text")

    def variables(self, job: Job) -> JsonObject:
        inputs = job.inputs
        reviews = inputs["reviews"]
        shown = _shown(len(reviews))
        room = _SHOWN_CHARS // len(shown)
        return {
            "reviews": [{"index": index, "text": reviews[index]["text"][:room]} for index in shown],
            "total": len(reviews),
            "maxSentences": inputs.get("maxSentences", DEFAULT_SENTENCES),
            "maxThemes": inputs.get("maxThemes", DEFAULT_THEMES),
            "language": NAMES[language_in(inputs["locale"])] if "locale" in inputs else "that of most reviews",
        }

    def finish(self, job: Job, output: JsonObject) -> JsonObject:
        total = len(job.inputs["reviews"])
        themes = [
            {**theme, "reviews": (listed := sorted(set(map(int, theme["reviews"])))), "count": len(listed)}
            for theme in output.get("themes", ())
        ]
        themes.sort(key=lambda theme: -theme["count"])
        return {"reviewsRead": min(total, _SHOWN_REVIEWS), **output, "themes": themes, "reviewCount": total}

    def reconcile(self, job: Job, by_model: JsonObject, by_method: JsonObject) -> JsonObject:
        """A model that read a sample cannot count the whole, so only its summary is kept."""
        if by_model["reviewsRead"] < by_method["reviewsRead"] and by_method["themes"]:
            return {**by_method, "summary": by_model["summary"]}
        return by_model

    def check_output(self, job: Job, output: JsonObject) -> Iterator[Problem]:
        reviews = job.inputs["reviews"]
        if len(sentences_in(output["summary"])) > (limit := job.inputs.get("maxSentences", DEFAULT_SENTENCES)):
            yield Problem("summary", f"has more than {limit} sentences")
        if len(output["themes"]) > (limit := job.inputs.get("maxThemes", DEFAULT_THEMES)):
            yield Problem("themes", f"has more than {limit} themes")
        seen = set(range(len(reviews)) if output["reviewsRead"] == len(reviews) else _shown(len(reviews)))
        for number, theme in enumerate(output["themes"]):
            if not seen.issuperset(theme["reviews"]):
                yield Problem(f"themes.{number}.reviews", "names a review that was not given")
            elif not all(any(quote in reviews[at]["text"] for at in theme["reviews"]) for quote in theme["quotes"]):
                yield Problem(f"themes.{number}.quotes", "must be copied exactly from the theme's reviews")


def _shown(total: int) -> list[int]:
    """Evenly spaced, so that a list sorted by date or by rating is fairly sampled."""
    count = min(total, _SHOWN_REVIEWS)
    return [step * total // count for step in range(count)]
