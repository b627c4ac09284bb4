"""The error that users can mend."""


class InputError(ValueError):
    """A wrong key, path or file. The message says what was found, what was expected and the remedy."""
