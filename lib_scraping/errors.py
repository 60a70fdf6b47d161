"""The failures that a user is told about. Any other exception is a fault of the tool."""


class EverycallError(Exception):
    """A failure whose message is written for the user."""

    exit_code = 4


class InputError(EverycallError):
    """Bad usage or input. The message names the cause and, where there is one, the mend."""

    exit_code = 2


class StoppedError(EverycallError):
    """The work stopped early and is saved: the same command resumes it."""

    exit_code = 3
