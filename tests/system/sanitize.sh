#!/bin/sh
# Runs the kernels' tests on a copy built with the address and undefined-behaviour sanitizers.
# Usage: sanitize.sh VENV_BIN
set -eu
copy=build/sanitize
rm -rf $copy
mkdir -p $copy
cp -r edge native calibration clinic rehabnode tests setup.py pyproject.toml README.md $copy
cd $copy
flags="-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
CFLAGS="-g $flags" LDFLAGS="$flags" "$1/python" setup.py --quiet build_ext --inplace --force

# Python is not built with the sanitizers, so their runtime goes in first; and it leaks on purpose.
export LD_PRELOAD="$(cc -print-file-name=libasan.so) $(cc -print-file-name=libstdc++.so.6)"
export ASAN_OPTIONS=detect_leaks=0
"$1/python" -c 'import edge._native as m; assert b"__asan_report" in open(m.__file__, "rb").read()'
"$1/python" -m pytest -q --capture=sys tests/native
