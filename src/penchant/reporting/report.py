"""What a model makes of a log's people: the answer first, then the plots behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from penchant import storage
from penchant.analysis.profiles import Profile
from penchant.analysis.watching import need_answers
from penchant.formats.tables import Table
from penchant.learning.threads import in_threads
from penchant.log import cells
from penchant.log.log import Log
from penchant.log.roles import RoleKeywords
from penchant.methods.model import Model
from penchant.progress import part_of, showing
from penchant.reporting import page, plots
from penchant.reporting.accuracy import POOLED, Accuracy
from penchant.reporting.gallery import Gallery
from penchant.reporting.plots import Plot
from penchant.scoring import Scores
from penchant.text import Section, Shown

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FEATURES_SHOWN, PEOPLE_SHOWN = 14, 3_000


def report(
    model: Model, log: "Table | Log", *, kinds: int | None = None, progress: bool = True, **roles: Unpack[RoleKeywords]
) -> "Report":
    """How predictable a log's people are, and how they differ. `save` writes it as one page that works offline."""
    read = model.read(log, roles, weighted=True)
    need_answers(read)
    read = read if read.answered.all() else read.take(read.answered)

    def gallery(advance: Any) -> Gallery:
        return Gallery.of(Profile.of(model, read, None, kinds, advance))

    with showing("Reporting", progress) as advance:
        jobs: list[Any] = [lambda advance: Accuracy.of(model, read, advance), gallery]
        return Report(*in_threads(lambda job, advance: job(part_of(advance, 0.5)), jobs, advance))


@dataclass(frozen=True, repr=False, eq=False)
class Report(Shown):
    accuracy: Accuracy
    gallery: Gallery

    @property
    def profile(self) -> Profile:
        return self.gallery.profile

    @property
    def held_out(self) -> bool:
        """Whether the accuracy figures come only from people who were not seen in training."""
        return self.accuracy.held_out

    def save(self, path: storage.PathLike, show: Sequence[object] = ()) -> None:
        """The page. If there are too many people for it to hold, those in `show` are sure of a place."""
        content = page.rendered(self.accuracy, self.gallery, self._answers, self._plots, self.gallery.places_of(show))
        storage.save(path, content.encode())

    def learning_curve(self) -> "Figure":
        return _figure(self._plots["curve"])

    def calibration(self) -> "Figure":
        return _figure(self._plots["calibration"])

    def features(self) -> "Figure":
        return _figure(self._plots["features"])

    def people(self) -> "Figure":
        return _figure(self._plots["people"])

    def person(self, person: object) -> "Figure":
        """What is believed of one person's effects, as their decisions are seen."""
        return _figure(self.gallery.plot_of(self.gallery.places_of([person])[0]))

    def sections(self) -> list[Section]:
        return [self.accuracy.standing, *(f"{question} {figure} {words}" for question, figure, words in self._answers)]

    @cached_property
    def _answers(self) -> list[tuple[str, str, str]]:
        """A question, a figure, and the words that follow it."""
        accuracy, labelled = self.accuracy, isinstance(self.accuracy.own, Scores)
        own, *others = accuracy.evaluation.summary.values()
        if not labelled:
            first = f"{own['squared_error'].value ** 0.5:.3g}", "is the usual error in predicting an amount."
        elif accuracy.chance is None:
            first = f"{own['top1'].value:.0%}", "of the time, the likeliest option is among those taken."
        else:
            first = f"{own['top1'].value:.0%}", f"of decisions are predicted. Guessing would get {accuracy.chance:.0%}."
        answers = [("How predictable are these people?", *first)]
        question = "How much does knowing the person add?"
        if (gain := accuracy.gain) is None:
            return [*answers, (question, "Nothing", "for this model, which treats everyone alike.")]
        rival = "a pooled model" if accuracy.rival == POOLED else "the same model knowing nobody"
        if labelled:
            figure = f"{gain.value / others[0]['log_loss'].value:.0%}"
            words = (
                f"less log-loss than {rival}, whose likeliest option is right {others[0]['top1'].value:.0%} of "
                "the time."
            )
        else:
            figure, words = f"{gain.value:.2f}", f"more log-density for each decision than {rival}."
        if gain.low <= 0:
            return [*answers, (question, "Nothing clear", f"beside {rival}. The log-loss saved is {gain}.")]
        needed, when = accuracy.decisions_needed(), "After how many decisions?"
        last = (
            (when, f"{needed:,}", "seen of a person is enough for half of that gain.")
            if needed
            else (when, "Unclear", "from so few people.")
        )
        return [*answers, (question, figure, words), last]

    @cached_property
    def _plots(self) -> dict[str, Plot]:
        accuracy, gallery, profile = self.accuracy, self.gallery, self.profile
        labelled = isinstance(accuracy.own, Scores)
        measure = ("top1", "decisions predicted") if accuracy.chance else ("log_loss", "log-loss (lower is better)")
        promise = (
            ("probability given to the top pick", "how often it was right")
            if labelled
            else ("interval", "how often it held")
        )
        typical, spreads = profile.typical.ravel(), profile.spreads.ravel()
        shown = gallery.leading(np.hypot(typical, spreads), FEATURES_SHOWN)
        some = np.sort(np.random.default_rng(0).permutation(len(profile.log.people))[:PEOPLE_SHOWN])
        axes = [*gallery.dividing, gallery.dividing[0]][:2]
        drawn = plots.people(
            cells.as_text(profile.log.people.gather(some)).to_list(),
            gallery.in_units(profile.estimates.means[some])[:, axes],
            profile.memberships[some].argmax(axis=1),
            [f"effect of {gallery.names[place]}" for place in axes],
        )
        for trace in drawn["data"]:
            trace["customdata"] = some[trace["customdata"]].tolist()
        return {
            "curve": plots.learning_curve(accuracy.evaluation.curve, *measure),
            "calibration": plots.calibration(*accuracy.calibration(), promise),
            "features": plots.features(
                [gallery.names[place] for place in shown],
                typical[shown],
                spreads[shown],
                "log-odds" if labelled else "typical amounts",
            ),
            "people": drawn,
        }


def _figure(plot: Plot) -> "Figure":
    from plotly.graph_objects import Figure

    return Figure(plot)
