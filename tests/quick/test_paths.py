from concurrent.futures import ThreadPoolExecutor

import pytest

from jaxrepro.system import paths


def test_threads_can_replace_one_file_at_once(tmp_path):
    target, texts = tmp_path / "shared.json", [digit * 10_000 for digit in "0123"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: paths.write_atomically(target, text), texts * 50))
    assert target.read_text() in texts
    assert list(tmp_path.iterdir()) == [target]


def test_a_failed_write_keeps_the_old_file_even_under_the_longest_name(tmp_path):
    target = tmp_path / ("n" * 255)
    paths.write_atomically(target, "old")
    with pytest.raises(UnicodeError):
        paths.write_atomically(target, "\ud800")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
