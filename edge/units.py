"""Units as sensors' makers spell them."""

from edge.errors import InputError

STANDARD_GRAVITY_M_S2 = 9.80665
_LBF_N = 4.4482216152605
_NEWTONS = {
    "n": 1.0,
    "kn": 1e3,
    **dict.fromkeys(("lb", "lbf"), _LBF_N),
    **dict.fromkeys(("klb", "klbf"), 1e3 * _LBF_N),
    **dict.fromkeys(("kg", "kgf"), STANDARD_GRAVITY_M_S2),
    "g": STANDARD_GRAVITY_M_S2 / 1e3,
}
_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
_NEWTON_METRES = {
    spelling: newtons * metres
    for force, newtons in _NEWTONS.items()
    for length, metres in _METRES.items()
    for spelling in (force + length, f"{length}-{force}")
}


def _look_up(table: dict[str, float], key: str, unit: str, examples: str) -> float:
    if key not in table:
        raise InputError(f"{unit[:20]!r} is not a unit of {examples}")
    return table[key]


def newtons(unit: str) -> float:
    return _look_up(_NEWTONS, unit.strip().lower(), unit, "force, such as N or lbf")


def metres(unit: str) -> float:
    return _look_up(_METRES, unit.strip().lower(), unit, "length, such as mm or in")


def newton_metres(unit: str) -> float:
    key = "-".join(unit.lower().replace("·", " ").replace("*", " ").replace(".", " ").split())
    key = key if key in _NEWTON_METRES else key.replace("-", "")
    return _look_up(_NEWTON_METRES, key, unit, "torque, such as N-m or lbf-in")
