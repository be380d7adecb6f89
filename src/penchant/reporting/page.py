"""The report as one file, with its data and its scripts inside."""

import base64
import gzip
import json
from importlib import resources
from typing import Any

import jinja2
import numpy as np

from penchant.log import cells
from penchant.reporting import plots
from penchant.reporting.accuracy import POOLED, Accuracy
from penchant.reporting.gallery import Gallery

PEOPLE_BYTES, LONGEST_ID, STEPS = 4_000_000, 200, 20
"""An effect is stored in steps, of which its usual interval reaches `STEPS`."""


def rendered(
    accuracy: Accuracy,
    gallery: Gallery,
    answers: list[tuple[str, str, str]],
    drawn: dict[str, plots.Plot],
    wanted: list[int],
) -> str:
    profile, everyone = gallery.profile, len(gallery.lengths)
    tracked, tracks = gallery.usual_tracks
    if wanted:
        tracked, tracks = np.append(wanted, tracked), np.concatenate([gallery.tracks(np.array(wanted)), tracks])
    order = np.append(tracked, np.setdiff1d(np.arange(everyone), tracked))
    count = len(order)
    while len(packed := _packed(gallery, order[:count], tracks)) > PEOPLE_BYTES:
        count = int(0.9 * count * PEOPLE_BYTES / len(packed))
    names = [gallery.names[place] for place in gallery.dividing]
    own = resources.files("penchant.reporting")
    return (
        jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
        .from_string((own / "page.html").read_text(encoding="utf-8"))
        .render(
            title=profile.log.name.replace("\\", "/").rpartition("/")[2],
            method=profile.model.method.name,
            people=everyone,
            decisions=len(profile.log),
            held=min(count, everyone),
            tracked=len(set(tracked.tolist())),
            accuracy=accuracy,
            scores=accuracy.evaluation.sections()[1],
            pooled=accuracy.rival == POOLED,
            answers=answers,
            kinds=profile.kinds.rows(),
            colours=plots.COLOURS,
            unidentified=profile.unidentified,
            data={"plots": drawn, "person": plots.person(names, [], np.zeros((len(names), 3, 0))), "names": names},
            packed=packed,
            plotly=(resources.files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8"),
            script=(own / "page.js").read_text(encoding="utf-8"),
        )
    )


def _packed(gallery: Gallery, people: np.ndarray, tracks: np.ndarray) -> str:
    profile = gallery.profile
    figures = gallery.figures(*(part[people] for part in profile.estimates[:2]))
    step = np.median(figures[:, :, 1], axis=0) / STEPS

    def whole(values: np.ndarray) -> Any:
        return np.rint(values / step[:, None]).astype(int)

    content = {
        "places": np.diff(people, prepend=0).tolist(),
        "ids": cells.as_text(profile.log.people.gather(people)).str.head(LONGEST_ID).to_list(),
        "decisions": gallery.lengths[people].tolist(),
        "kinds": (profile.memberships[people].argmax(axis=1) + 1).tolist(),
        "steps": step.tolist(),
        "figures": whole(figures).transpose(1, 2, 0).tolist(),
        "moments": gallery.moments,
        "tracks": whole(tracks[: len(people)]).tolist(),
    }
    return base64.b64encode(gzip.compress(json.dumps(content, separators=(",", ":")).encode(), 4, mtime=0)).decode()
