"""Features in plain words, for the reports and the console."""

from edge.features import isometric

_REACH = {
    "duration_s": "movement time",
    "mv_m_s": "mean speed",
    "npk": "number of speed peaks",
    "sigma_s": "width of a submovement",
    "mv_n_m_s": "mean sideways speed",
    "mv_l_m_s": "mean speed towards the target",
    "ratio_npk": "forward peaks for each speed peak",
    "amp_m_s": "height of the speed peaks",
    "md_m": "mean distance from the straight line",
    "overlap": "how much submovements blend",
    "peak_speed_m_s": "peak speed",
    "time_to_peak_s": "time to peak speed",
    "sparc": "smoothness (SPARC)",
    "ldlj": "smoothness (jerk)",
    "ldlj_4hz": "smoothness (jerk below 4 Hz)",
    "extent_m": "how far the hand gets",
    "path_length_m": "length of the path",
    "path_length_ratio": "length of the path, against the straight line",
    "initial_direction_error_rad": "error in the first movement's direction",
    "initial_distance_ratio": "share of the path covered by the first movement",
    "initial_speed_ratio": "the first movement's speed, against the peak",
    "end_point_error_m": "distance from the target at the end",
    "reaction_time_s": "reaction time",
    "forearm_excursion_rad": "how far the forearm turns",
}
for _axis, _way, _signs in (
    ("l", "forward", ("forward", "backward")),
    ("n", "sideways", ("inward", "outward")),
):
    _REACH[f"cont_{_axis}"] = f"{_way} peaks that make a speed peak"
    _REACH[f"cont_amp_{_axis}"] = f"height of the {_way} peaks that make a speed peak, against it"
    _REACH[f"ratio_amp_{_axis}"] = f"height of the {_way} peaks, against the speed peaks"
    for _sign, _word in zip(("pos", "neg"), _signs, strict=True):
        _REACH[f"amp_{_axis}_{_sign}_m_s"] = f"height of the {_word} peaks"
        _REACH[f"npk_{_axis}_{_sign}"] = f"number of {_word} peaks"
for _joint in ("shoulder", "elbow"):
    _REACH[f"{_joint}_start_rad"] = f"{_joint} angle at the start"
    _REACH[f"{_joint}_end_rad"] = f"{_joint} angle at the end"
    _REACH[f"{_joint}_excursion_rad"] = f"how far the {_joint} turns"

_QUANTITIES = {"velocity": "accumulated force", "angular_velocity": "accumulated torque"}
_SERIES = {
    "deviation": "how far the {} strays from its mean direction",
    "step": "how fast the {} changes direction",
    "magnitude": "size of the {}",
}
_STATISTICS = {
    "max": "maximum",
    "sd": "spread",
    "skew": "lopsidedness",
    "kurtosis": "spikiness",
    "max_dev": "largest departure",
    "ar_order": "length of memory",
    "ar_noise": "unpredictable part",
    **{f"ar{lag}": f"dependence on {10 * lag} ms before" for lag in (1, 2, 3)},
}
_FITS = {
    "a": "size of the slow part of",
    "r": "rate of the slow part of",
    "b": "size of the fast part of",
    "s": "rate of the fast part of",
    "residual": "departure from a smooth rise and decay of",
}


def _of_effort(sensor: str, quantity: str, *rest: str) -> str:
    if "+" in sensor:
        what = "coordination" if rest == ("mi",) else "delay"
        return f"{what} between the {quantity}s at {sensor.replace('+', ' and ')}"
    if rest[0] == "fit":
        if len(quantity) == 2:
            quantity = f"{quantity[1]} {'force' if quantity[0] == 'f' else 'torque'}"
        return f"{_FITS[rest[1]]} the {sensor}'s {quantity}"
    plane, series, statistic = rest
    what = _SERIES[series].format(f"{sensor}'s {_QUANTITIES.get(quantity, quantity)}")
    where = f" in the {plane} plane" * (plane != "xyz")
    return f"{what}{where}: {_STATISTICS.get(statistic, statistic)}"


def in_words(name: str) -> str:
    """Empty for a feature that is not one of ours."""
    if not isometric.are_features([name]):
        return _REACH.get(name, "")
    task, attempt, feature = isometric.split_name(name)
    return f"{_of_effort(*feature.split('.'))} ({task}, attempt {attempt})"
