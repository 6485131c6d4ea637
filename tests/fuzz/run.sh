#!/bin/sh
# Coverage-guided fuzzing under the address and undefined-behaviour sanitizers, two at a time.
# Usage: run.sh VENV_BIN SECONDS [TARGET...]. Needs clang and its runtime (libclang-rt-dev).
set -eu
bin=$1 seconds=$2
shift 2
[ $# -gt 0 ] || set -- bridge bota optoforce netft text scans dat recording
command -v clang >/dev/null || { echo "This needs: sudo apt install clang libclang-rt-dev"; exit 1; }
copy=${FUZZ_DIR:-build/fuzz}
mkdir -p "$copy"
cp -r edge native calibration clinic rehabnode tests setup.py pyproject.toml README.md "$copy"
cd "$copy"
checks="address,undefined,float-cast-overflow -fno-sanitize-recover=all"
for name in "$@"; do
    "$bin/python" -m tests.fuzz seed "$name" "corpus/$name"
done

case " $* " in *" dat "* | *" recording "*)
    "$bin/pip" install --quiet --disable-pip-version-check --upgrade --target site atheris
    CC=clang LDSHARED="clang -shared" CFLAGS="-g -fsanitize=fuzzer-no-link,$checks -fsanitize-trap=undefined,float-cast-overflow" \
        "$bin/python" setup.py --quiet build_ext --inplace --force
esac

export bin seconds checks
printf '%s\n' "$@" | xargs -P 2 -I NAME sh -euc '
    options="corpus/NAME -max_total_time=$seconds -timeout=20 -max_len=20000 -artifact_prefix=NAME-"
    case NAME in
    dat | recording)
        run="env PYTHONPATH=site LD_PRELOAD=$PWD/site/asan_with_fuzzer.so ASAN_OPTIONS=detect_leaks=0
             $bin/python -m tests.fuzz NAME" ;;
    *)
        clang -g -O1 -fsanitize=fuzzer,$checks -Inative -DFORMAT=RN_$(echo NAME | tr a-z A-Z) \
            tests/fuzz/frames.c native/stream.c native/numbers.c -o NAME.fuzzer
        run=./NAME.fuzzer ;;
    esac
    $run $options >NAME.log 2>&1 || { tail -40 NAME.log; exit 1; }
    echo "NAME: $(grep DONE NAME.log)"'
