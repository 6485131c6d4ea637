"""A FHIR R4 transaction for each result, which a server can be sent twice without harm.

All codes are this project's own. An estimate is not the clinical score, and never has its code.
"""

import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import msgspec

from clinic.archive import Archive, stamp
from clinic.exports import NOTHING
from clinic.filed import Filed, Selection, selected
from edge.errors import InputError, naming
from edge.features.reach import unit_of

Json = dict[str, Any]

_OWN, _HL7 = "urn:rehabnode:", "http://terminology.hl7.org/CodeSystem/"


def _code(code: str, text: str | None = None) -> Json:
    return {"coding": [{"system": f"{_OWN}measure", "code": code}], "text": text or code}


def _value(value: float | None, unit: str | None = "1", why: str | None = None) -> Json:
    if value is None:
        absent = {"coding": [{"system": f"{_HL7}data-absent-reason", "code": "unknown"}]}
        return {"dataAbsentReason": absent | ({"text": why} if why else {})}
    ucum = {"unit": unit, "system": "http://unitsofmeasure.org", "code": unit} if unit else {}
    return {"valueQuantity": {"value": value} | ucum}


def _feature(name: str, value: float | None) -> Json:
    """An effort's features have no unit in their names, so none is claimed."""
    unit = unit_of(name) or (None if "." in name else "1")
    return {"code": _code(name), **_value(value, unit)}


def _entry(resource: Json, *identity: object) -> Json:
    url = uuid.uuid5(uuid.NAMESPACE_URL, _OWN + repr(identity)).urn
    identifier = {"system": "urn:ietf:rfc:3986", "value": url}
    unless = urlencode({"identifier": "{system}|{value}".format(**identifier)})
    return {
        "fullUrl": url,
        "resource": resource | {"identifier": [identifier]},
        "request": {"method": "POST", "url": resource["resourceType"], "ifNoneExist": unless},
    }


def _observed(filed: Filed) -> dict[str, Json]:
    report, score = filed.report, filed.report.score
    parts = (
        {"prior": score.prior, "log_likelihood_ratio": score.log_likelihood_ratio} if score else {}
    )
    parts |= {f"trials_{name}": n for name, n in msgspec.structs.asdict(report.counts).items()}
    found = {
        "p_normal": {
            "code": _code("p_normal", "Probability that the assessment is a healthy person's"),
            **_value(score.p_normal if score else None, why=report.withheld),
            "component": [_feature(*item) for item in (parts | report.features).items()],
        }
    }
    for name, estimate in score.estimates.items() if score else ():
        ends = {"low": estimate.low, "high": estimate.high} if estimate else {}
        found[f"estimate.{name}"] = {
            "code": _code(
                f"estimate.{name}", f"Estimate of {name} from the movement; not a rating"
            ),
            **_value(
                estimate.value if estimate else None,
                "{score}",
                score.estimates_withheld.get(name) if score else None,
            ),
            "component": [
                {"code": _code(f"interval_90_{end}"), **_value(value, "{score}")}
                for end, value in ends.items()
            ],
        }
    for name, value in (report.factors or {}).items():
        text = f"Factor {name}, in standard deviations of the controls"
        found[f"factor.{name}"] = {"code": _code(f"factor.{name}", text), **_value(value)}
    return found


def bundle_of(filed: Filed) -> Json:
    r, report = filed.result, filed.report
    versions = {"software": r.versions.software, "model": report.model, **r.versions.calibration}
    device = {
        "resourceType": "Device",
        "deviceName": [{"name": r.node, "type": "user-friendly-name"}],
        "version": [{"type": {"text": name}, "value": v} for name, v in versions.items() if v],
    }
    entries = [_entry(device, r.node, versions)]
    common: Json = {
        "status": "preliminary",
        "subject": {"identifier": {"system": f"{_OWN}subject", "value": r.subject}},
        "effectivePeriod": {"start": stamp(r.started_utc), "end": stamp(r.ended_utc)},
    }
    marks = [r.origin] * (r.origin != "device") + ["synthetic"] * report.synthetic
    if marks := marks + ["practice"] * r.practice:
        tags = [{"system": f"{_OWN}mark", "code": mark} for mark in marks]
        test_data = {"system": f"{_HL7}v3-ActReason", "code": "HTEST"}
        common["meta"] = {"security": [test_data], "tag": tags}
    # A corrected or rescored result is another resource, or the server would keep the old one.
    identity = r.id, r.subject, r.side, report.model
    for name, own in _observed(filed).items():
        observation = {
            "resourceType": "Observation",
            **common,
            "category": [{"coding": [{"system": f"{_HL7}observation-category", "code": "exam"}]}],
            "bodySite": {"text": f"{r.side.title()} arm"},
            "method": {"text": f"Protocol {r.protocol} on rig {r.rig}"},
            "device": {"reference": entries[0]["fullUrl"]},
            **{field: value for field, value in own.items() if value},
        }
        entries.append(_entry(observation, *identity, name))
    summary = {
        "resourceType": "DiagnosticReport",
        **common,
        "code": _code(f"assessment.{r.protocol}", "Upper-limb assessment by research software"),
        "result": [{"reference": entry["fullUrl"]} for entry in entries[1:]],
    }
    if remarks := [*filter(None, [report.withheld]), *report.cautions]:
        summary["conclusion"] = "; ".join(remarks)
    return {
        "resourceType": "Bundle",
        "type": "transaction",
        "entry": [*entries, _entry(summary, *identity)],
    }


def export_fhir(archive: Archive, selection: Selection, out: Path) -> int:
    count = 0
    for filed in selected(archive, selection):
        with naming(out):
            out.mkdir(parents=True, exist_ok=True)
            (out / f"result{filed.key}.json").write_bytes(msgspec.json.encode(bundle_of(filed)))
        count += 1
    if not count:
        raise InputError(NOTHING)
    return count
