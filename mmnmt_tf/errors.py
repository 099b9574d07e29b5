"""The error that users can mend themselves."""


class InputError(ValueError):
    """Bad input. The message names the file, the line and the fix; the command line prints it without a traceback."""
