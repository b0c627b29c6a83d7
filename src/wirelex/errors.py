"""Failures that a user can mend. A message gives the failure, its likely cause and the next step."""


class WirelexError(Exception):
    """An input or output failed. The command line prints the message and exits with 1."""


class InputError(WirelexError):
    """One input cannot be read. The message is the cause alone: whoever catches it knows the input's name."""


class UsageError(WirelexError):
    """The options or the settings are wrong. The command line exits with 2."""
