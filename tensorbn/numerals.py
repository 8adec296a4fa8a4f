"""The grammar of a number in a cell of a table."""


def numeral(marks: str = ".", whole: str = r"\d*") -> str:
    """A regular expression: a sign, the `whole` part, a fraction after one of `marks`, an exponent.

    Each is optional, but a digit must come before the mark or right after it.
    """
    return rf"[+-]?(?=[{marks}]?\d)(?:{whole})(?:[{marks}]\d*)?(?:[eE][+-]?\d+)?"
