"""How functions are compiled, and where compiled code is kept between runs."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import jax

# On small arrays these halve both the time to compile and the time to run.
CPU_OPTIONS = {
    "xla_cpu_use_fusion_emitters": False,
    "xla_cpu_prefer_vector_width": 512,
    "xla_backend_optimization_level": 1,
}


def compiled(function: Callable[..., Any], in_bulk: bool = False) -> Any:
    """`in_bulk` says that most work is sums over large arrays, where XLA's library kernels repay their overhead."""
    _keep_compiled_code()
    return jax.jit(in_float32(function), compiler_options=_options(in_bulk))


def on_gpu() -> bool:
    return jax.default_backend() != "cpu"


def in_float32(function: Callable[..., Any]) -> Callable[..., Any]:
    """The host program may have switched JAX to 64 bits, and a GPU would multiply matrices in fewer than 32."""

    @wraps(function)
    def narrow(*arguments: Any) -> Any:
        with jax.enable_x64(False), jax.default_matmul_precision("float32"):
            return function(*arguments)

    return narrow


def compiled_whole(function: Callable[..., jax.Array]) -> Any:
    """For tiny vectors: one kernel in place of a hundred, which XLA would hand from thread to thread.

    This takes a third of the time. The hint is internal to XLA, so it goes only to the release it was checked on.
    """
    if jax.__version_info__[:2] != (0, 10) or on_gpu():
        return compiled(function)
    from jax.experimental.scheduling_groups import xla_metadata_call

    def reading_all(*vectors: jax.Array) -> jax.Array:
        # XLA aborts on a kernel with an argument that it never reads. Each vector must start with a finite number.
        return function(*vectors) + 0 * sum(vector[0] for vector in vectors if len(vector))

    return compiled(xla_metadata_call(reading_all, xla_cpu_small_call="true", inlineable="false"))


@cache
def _options(in_bulk: bool) -> dict[str, Any]:
    """XLA's options change between releases, and it refuses any that it does not know."""
    options = CPU_OPTIONS | ({} if in_bulk else {"xla_cpu_experimental_ynn_fusion_type": ""})
    with suppress(jax.errors.JaxRuntimeError):
        jax.jit(lambda: (), compiler_options=options).lower().compile()
        return options
    return {}


@cache
def _keep_compiled_code() -> None:
    """Turn on JAX's own cache, unless the user has set one up or there is nowhere to write."""
    if jax.config.jax_compilation_cache_dir is not None:  # type: ignore[attr-defined]
        return
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "penchant"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
