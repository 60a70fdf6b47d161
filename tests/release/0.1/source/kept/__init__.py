import numpy as np


def double(x: np.ndarray):
    return x * 2


def greet(name: str):
    return f"Hello, {name}"


def never(x: np.ndarray):
    raise ValueError("no")


def spoil(call):
    return lambda x: call(x) + 1
