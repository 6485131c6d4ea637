"""Builds the kernels into `edge._native`, in cffi's API mode."""

from pathlib import Path

from cffi import FFI

NATIVE = Path("native")

# -fno-math-errno lets sqrt() vectorise and changes no result. Vectors never cross a public
# function, so -Wpsabi's warning about how they are passed does not apply.
FLAGS = [
    "-std=c11",
    "-O3",
    "-Wall",
    "-Wextra",
    "-Wno-psabi",
    "-ffp-contract=off",
    "-fno-math-errno",
]

header = (NATIVE / "rehabnode.h").read_text().splitlines()
ffi = FFI()
ffi.cdef("\n".join(line for line in header if not line.startswith("#")))
ffi.set_source(
    "edge._native",
    '#include "rehabnode.h"',
    sources=sorted(map(str, NATIVE.glob("*.c"))),
    depends=sorted(map(str, NATIVE.rglob("*.h"))),
    include_dirs=[str(NATIVE)],
    libraries=["m"],
    extra_compile_args=FLAGS,
    py_limited_api=True,
)
