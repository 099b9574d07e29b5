"""Why a command ends early, when that is no bug."""


class InputError(ValueError):
    """Bad input. The message names the file, the line and the fix; the command line prints it without a traceback."""


class Interrupted(Exception):
    """Training saved itself and stopped because of a signal."""

    def __init__(self, signal: int, message: str) -> None:
        super().__init__(message)
        self.signal = signal
