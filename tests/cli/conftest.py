from typing import NamedTuple

import pytest

from wirelex.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        result = Result(ended.value.code, *capsys.readouterr())
        assert "a fault in wirelex" not in result.err
        return result

    return run
