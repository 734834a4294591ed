import pytest

from idtprob.tables import read_table


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file and read it, asking for `decision` and a numeric `risk`."""
    folder = tmp_path_factory.mktemp("tables")

    def save_and_read(content, name="log.csv", **options):
        path = folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        if "columns" not in options:
            options = {"columns": ["decision", "risk"], "numeric": ["risk"], **options}
        return read_table(path, **options)

    return save_and_read
