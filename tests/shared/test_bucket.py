from types import SimpleNamespace

import pyarrow as pa
import pytest

from streamaudit.store.archive import Archive, MissingFileError
from streamaudit.store.storage import Bucket


def test_a_file_that_is_merged_away_during_its_read_is_missing_and_no_failure(shared, monkeypatch):
    settings, table = shared(), pa.table({"n": [1]})
    bucket = Bucket(settings["archive"], settings["s3_endpoint"], "us-east-1")
    archive, files = Archive(bucket), bucket._files
    name = archive.write("events", table).name

    def open_and_lose(path):
        file = files.open_input_file(path)
        files.delete_file(path)
        return file

    racing = SimpleNamespace(open_input_file=open_and_lose, get_file_info=files.get_file_info)
    monkeypatch.setattr(bucket, "_files", racing)
    with pytest.raises(MissingFileError):
        archive.read([name], table.schema)
