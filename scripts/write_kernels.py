"""Lists the kernels that a default run compiles, the slowest first: `python scripts/write_kernels.py`."""

import json
import os
import tempfile
import time
from typing import Any

from fundusbench.core.compiling import KERNELS, address_of, numba_type, package_of


def written(kind: Any) -> Any:
    """The inverse of `numba_type`."""
    from numba import types

    if isinstance(kind, types.Array):
        return [written(kind.dtype), kind.ndim, kind.layout, not kind.mutable]
    if isinstance(kind, types.BaseTuple):
        own = getattr(kind, "instance_class", tuple)
        return {f"{own.__module__}:{own.__qualname__}": list(map(written, kind))}
    if isinstance(kind, types.Omitted):
        return {"default": kind.value}
    return "boolean" if kind == types.boolean else kind.name


def main() -> None:
    from numba.core import event

    from fundusbench.benchmark.config.composition import compose
    from fundusbench.benchmark.config.scoring import RunConfig

    seconds: dict[Any, float] = {}
    starts: list[float] = []

    class Outermost(event.Listener):
        def on_start(self, _: Any) -> None:
            starts.append(time.process_time())

        def on_end(self, ended: Any) -> None:
            spent, dispatcher = time.process_time() - starts.pop(), ended.data["dispatcher"]
            if not starts:
                seconds[dispatcher] = seconds.get(dispatcher, 0) + spent

    KERNELS.write_text("{}")
    config = compose(RunConfig, [])
    with event.install_listener("numba:compile", Outermost()):
        for case in config.open():
            config.scoring().score(case, config.segmenter.segment(case.photo))
    listed: dict[str, list[str]] = {}
    for dispatcher in sorted(seconds, key=lambda each: -seconds[each]):
        signatures = [list(map(written, each)) for each in dispatcher.signatures]
        assert [tuple(map(numba_type, each)) for each in signatures] == dispatcher.signatures, dispatcher
        line = f'  "{address_of(dispatcher)}": {json.dumps(signatures)}'
        listed.setdefault(package_of(dispatcher), []).append(line)
    blocks = (f' "{package}": {{\n' + ",\n".join(lines) + "\n }" for package, lines in listed.items())
    KERNELS.write_text("{\n" + ",\n".join(blocks) + "\n}\n")
    print(f"{len(seconds)} kernels took {sum(seconds.values()):.1f} CPU seconds to compile.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        main()
