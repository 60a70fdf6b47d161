"""The failures that a user is told about. Any other exception is a fault of the tool."""

import errno

_OUT_OF_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class EverycallError(Exception):
    """A failure whose message is written for the user."""

    exit_code = 4


class InputError(EverycallError):
    """Bad usage or input. The message names the cause and, where there is one, the mend."""

    exit_code = 2


class StoppedError(EverycallError):
    """The work stopped early and is saved: the same command resumes it."""

    exit_code = 3


def explained(error: Exception) -> EverycallError:
    """What to tell the user. A full disk can stop any write, and is never the tool's fault."""
    if isinstance(error, InputError | StoppedError):
        return error
    if isinstance(error, OSError) and error.errno in _OUT_OF_ROOM:
        return InputError(
            f"Cannot write {error.filename or 'a file'}: {error.strerror}. "
            "Make room in the results folder, the cache and TMPDIR, and run again."
        )
    if isinstance(error, FileNotFoundError) and "No usable temporary directory" in str(error):
        return InputError(f"{error.strerror}. Make room, or set TMPDIR to another folder.")
    return EverycallError(
        f"everycall itself failed ({type(error).__name__}: {error}). "
        "Please report it, with the output under EVERYCALL_TRACEBACK=1."
    )
