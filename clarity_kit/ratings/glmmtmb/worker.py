"""Call `fit.R` through rpy2: from arguments.json to answer.json, in the working folder.

This runs as a process of its own. R brings its own C++ runtime and BLAS, and often cannot be
loaded into a process that has imported NumPy.
"""

import json
import sys
from pathlib import Path
from typing import Any

from rpy2 import robjects
from rpy2.rinterface_lib.embedded import RRuntimeError


def _to_r(value: list[Any]) -> Any:
    if not value or isinstance(value[0], list):
        return robjects.r["list"](*map(_to_r, value))
    return robjects.FloatVector(value)


def _from_r(value: Any) -> list[Any]:
    return [_from_r(item) if isinstance(value, robjects.ListVector) else item for item in value]


def main() -> None:
    """Fit one model. If R fails, its message is the last line of standard error."""
    arguments = json.loads(Path("arguments.json").read_text())
    try:
        fit = robjects.r(Path(__file__).with_name("fit.R").read_text())
        answer = fit(**{name: _to_r(value) for name, value in arguments.items()})
    except RRuntimeError as error:
        sys.exit("\n" + " ".join(str(error).split()))
    named = dict(zip(answer.names, _from_r(answer), strict=True))
    Path("answer.json").write_text(json.dumps(named))


if __name__ == "__main__":
    main()
