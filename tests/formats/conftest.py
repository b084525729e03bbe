import pytest


@pytest.fixture
def write(tmp_path):
    """Make a file, and give its path."""

    def make(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return make
