"""Errors whose text is fit to show a person."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.errors import AnalysisException

from ..transforms.versions import REFUSED

# Each engine wraps a failed task in a type of its own, so errors are known by the codes in them.
BROKEN_RULES = (
    "DELTA_VIOLATE_CONSTRAINT",
    "DELTA_NOT_NULL_CONSTRAINT",
    "DELTA_EXCEED_CHAR_VARCHAR_LIMIT",
    "DELTA_CANNOT_MODIFY_APPEND_ONLY",
    "DELTA_FEATURES_REQUIRE_MANUAL_ENABLEMENT",
    "DELTA_IDENTITY_COLUMNS",
)
BAD_INPUT = {
    rf"(?:^|\] |Exception: ){REFUSED}(.*?)(?: SQLSTATE: \w+)?$": "{}",
    rf"(\[(?:{'|'.join(BROKEN_RULES)}).*)": "{}",
    r"while reading file (\S+)\.": "{} is damaged or gone.",
    r"Relative path in absolute URI: (.*)": "Spark cannot read a name with a colon. Rename {}",
}
# What the operating system and Hadoop say has no code.
BAD_STORAGE = {
    "No space left on device|Disk quota exceeded": (
        "the disk is full, there or in Spark's scratch folder (spark.local.dir). Free some space."
    ),
    "Read-only file system": "the file system is read-only. Choose another place.",
    "Permission denied": "this user is not allowed there. Get access, or choose another place.",
    "Mkdirs failed to create|DELTA_CANNOT_CREATE_LOG_PATH": (
        "a folder cannot be made there, as the place is read-only or closed to this user."
    ),
}


class InputError(ValueError):
    """The data or the arguments were refused, and nothing was changed."""


class PartialLoadError(RuntimeError):
    """A load was refused after it had written some of its tables. It is safe to run again."""


class SetupError(RuntimeError):
    """This machine cannot run Spark or Delta, or cannot store what they write."""


@contextmanager
def refusals(action: str) -> Iterator[None]:
    """Turn what a person can put right into a short error that starts "Cannot <action>"."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot {action}: {error}") from error
    except Exception as error:
        text = str(error)
        for pattern, meaning in BAD_STORAGE.items():
            if re.search(rf"(?:IOException|NotFoundException|FSError|Errno).*(?:{pattern})", text):
                raise SetupError(f"Cannot {action}: {meaning}") from None  # Java adds nothing.
        for pattern, meaning in BAD_INPUT.items():
            if found := re.search(pattern, text, re.MULTILINE):
                raise InputError(f"Cannot {action}: {meaning.format(found[1])}") from error
        if isinstance(error, AnalysisException):
            without_plan = re.split(r" SQLSTATE: |;\n|\n\nJVM stacktrace", text)[0]
            raise InputError(f"Cannot {action}: {without_plan}") from error
        raise


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
