"""How the JVM is tuned for tests. None of this reaches a job."""

# Tests are short and small, so the quick compiler and the simplest collector win.
TUNED_OPTIONS = [
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Xmn256m",
    "-XX:MetaspaceSize=512m",
    "-XX:-UsePerfData",
]
