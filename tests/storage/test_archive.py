import errno
import json
import os
import pickle
from zipfile import ZipFile

import numpy as np
import pytest

from gnnexplainer.storage import read_archive, replacing, write_archive

ARRAYS = {"a/b.weight": np.arange(6.0).reshape(2, 3), "zeros": np.zeros(500, np.int16), "one": np.array(True)}


@pytest.fixture
def path(tmp_path):
    write_archive(tmp_path / "file", "model", 1, {"name": "Zoë", "count": np.int64(3)}, ARRAYS)
    return tmp_path / "file"


def test_header_and_arrays_come_back(path):
    header, arrays = read_archive(path, "model", 1)
    assert header == {"name": "Zoë", "count": 3}
    assert list(arrays) == list(ARRAYS)
    for name, array in arrays.items():
        np.testing.assert_array_equal(array, ARRAYS[name], strict=True)


def test_numpy_alone_reads_the_arrays(path):
    with np.load(path, allow_pickle=False) as archive:
        np.testing.assert_array_equal(archive["a/b.weight"], ARRAYS["a/b.weight"])


def test_every_truncation_is_named(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated or damaged"):
            read_archive(path, "model", 1)


def test_a_changed_byte_never_gives_other_numbers(path):
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x15]) + whole[place + 1 :])
        try:
            _, arrays = read_archive(path, "model", 1)
        except ValueError as error:
            assert str(path) in str(error)
            refused += 1
        else:
            np.testing.assert_equal(arrays, ARRAYS)
    assert refused > len(whole) / 2


def test_a_newer_version_asks_for_an_upgrade(path):
    write_archive(path, "model", 2, {}, {})
    with pytest.raises(ValueError, match=r"version 2, newer than the version 1.*Upgrade"):
        read_archive(path, "model", 1)


def test_another_kind_is_named(path):
    with pytest.raises(ValueError, match="is a gnnexplainer model file"):
        read_archive(path, "explanations", 1)


def test_foreign_files_are_refused(tmp_path):
    (tmp_path / "table").write_text("a,b\n1,2\n")
    (tmp_path / "pickle").write_bytes(pickle.dumps({}))
    np.savez(tmp_path / "arrays.npz", a=np.ones(3))
    with ZipFile(tmp_path / "other", "w") as archive:
        archive.writestr("header.json", json.dumps([1]))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="is not a gnnexplainer model file"):
            read_archive(path, "model", 1)


def test_objects_are_neither_written_nor_read(path):
    objects = np.array([{"a": 1}], dtype=object)
    with pytest.raises(ValueError, match="allow_pickle"):
        write_archive(path, "model", 1, {}, {"a": objects})
    with ZipFile(path) as archive:
        header = archive.read("header.json")
    with ZipFile(path, "w") as archive:
        archive.writestr("header.json", header)
        with archive.open("a/b.weight.npy", "w") as entry:
            np.save(entry, objects)
    with pytest.raises(ValueError, match=r"damaged.*allow_pickle"):
        read_archive(path, "model", 1)


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failed_write_keeps_the_old_file_and_leaves_nothing(path, monkeypatch, fault):
    def fail(_):
        raise fault

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        write_archive(path, "model", 1, {}, {})
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_replacing_makes_folders_follows_links_and_keeps_permissions(tmp_path):
    path, link = tmp_path / "new" / "file", tmp_path / "link"
    with replacing(path) as file:
        file.write(b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(ValueError, match="folder"):
        write_archive(tmp_path, "model", 1, {}, {})
