"""Times as the JSON gives them. Traces count nanoseconds, so further digits are the floats' own."""


def us(microseconds: float) -> float:
    return round(microseconds, 3)


def ms(microseconds: float) -> float:
    return round(microseconds / 1000, 6)
