"""The commands that pip installs. Each replaces Python by the program of its name."""

import os
import sys
from pathlib import Path
from typing import NoReturn

from fovea._errors import Error
from fovea._libraries import PACKAGE, program_environment


def main() -> NoReturn:
    called_as = Path(sys.argv[0]).name
    name = called_as if (PACKAGE / "bin" / called_as).is_file() else "fovea"
    try:
        environment = program_environment()
    except Error as error:
        sys.exit(f"error: {error}")
    os.execve(PACKAGE / "bin" / name, [name, *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
