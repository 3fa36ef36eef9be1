"""The one line that matters in an error from Spark."""

import re


def cause_of(error: BaseException) -> str:
    text = str(error).strip()
    if _is_sparks(error):
        if "Traceback (most recent call last)" in text:  # From a UDF: its error and its last frame.
            python = re.split(r"\n+(?:\tat |JVM stacktrace)", text)[0]
            frame, *rest = python[python.rfind('File "') :].splitlines()
            said = [line for line in rest if line and not line.startswith(" ")]
            text = "\n".join([*said, frame, *[line for line in rest if line not in said and line]])
        else:
            causes = re.findall(r"^(?:Caused by)?: (.*)", text, re.MULTILINE)
            text = causes[-1] if causes and not text.startswith("[") else text.partition("\n")[0]
    return f"{type(error).__name__}: {text}"


def _is_sparks(error: BaseException) -> bool:
    return type(error).__module__.partition(".")[0] in ("pyspark", "py4j", "delta")


def from_spark(error: BaseException | None) -> bool:
    return error is not None and (
        _is_sparks(error) or from_spark(error.__cause__ or error.__context__)
    )
