"""Reading folders of files."""

from .csv_files import read_csv
from .new_files import for_new_csv

__all__ = ["for_new_csv", "read_csv"]
