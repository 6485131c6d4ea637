"""The node's codes and names, as a therapist would say them."""

from datetime import datetime

from clinic.subjects import SCALES
from edge.features.words import in_words
from edge.mqtt.messages import Result
from edge.scoring.report import Report
from edge.trial import Measurement

_FORCE_FAULT = "Check that sensor's cable, and that nothing else presses on it."
_TO_DO = {
    "assisted": "The robot was helping. Switch its assistance off.",
    "source_lost": "A sensor has stopped. Check its cable; the assessment waits for it.",
    "no_rest": "There was force before the cue. Ask the patient to relax until it comes.",
    "short_window": "The effort began late. Ask the patient to start at the cue, and to hold.",
    "saturated": f"A sensor was overloaded. {_FORCE_FAULT}",
    "frozen": f"A sensor did not change. {_FORCE_FAULT}",
    "gap": "Samples were lost. Check the cables.",
    "jump": "The position jumped. Check the encoders' cables.",
}
_WITHHELD = {
    "unable": "Too many trials could not be done. A score from the others would flatter.",
    "no_model": "This node has no model yet. The assessment is kept, and can be scored later.",
    "wrong_model": "The node's model is not for this protocol. The assessment can be scored later.",
    "too_few_trials": "Too few trials were valid.",
    "missing_feature": "Something that the model needs could not be measured.",
    "outside_support": "The model has seen nobody like this, so any score would be a guess.",
}
_ORIGINS = {
    "emulated": "EMULATED: this is not from a real device or person.",
    "replay": "REPLAYED: this was played from files.",
}


def title(name: str) -> str:
    if name.startswith("estimate."):
        scale = name.removeprefix("estimate.")
        return f"Estimated {SCALES[scale][0] if scale in SCALES else scale}"
    if name == "p_normal":
        return "Probability of healthy movement"
    words = in_words(name) or name.replace("_", " ")
    return words[:1].upper() + words[1:]


def probability(p: float) -> str:
    """Never certain, however it rounds."""
    return "<0.01" if p < 0.005 else ">0.99" if p > 0.995 else f"{p:.2f}"


def when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


def withheld(why: str) -> str:
    return _WITHHELD.get(why.partition(":")[0], why)


def what_to_do(trial: Measurement) -> str | None:
    """Of a trial that the equipment or the procedure spoiled."""
    codes = [problem.partition(":")[0] for problem in trial.problems]
    if trial.outcome not in ("fault", "assisted", "partial") or codes[:1] in (
        ["skipped"],
        ["rejected"],
    ):
        return None
    return next((_TO_DO[code] for code in codes if code in _TO_DO), "Check the equipment.")


def warnings(result: Result, report: Report) -> list[str]:
    """Each starts with one word in capitals, which lists show alone."""
    marks = [
        _ORIGINS.get(result.origin),
        report.synthetic and "SYNTHETIC: the model was trained on simulated people only.",
        result.practice and "PRACTICE: this is left out of curves and exports.",
        result.ending != "completed"
        and f"{result.ending.upper()}: it ended before its last trial.",
    ]
    return [mark for mark in marks if isinstance(mark, str)]
