#!/bin/sh
# Installs as users do, into new environments outside the checkout.
# Usage: install.sh VENV_BIN [node] [wheel] [sdist] [git]
set -eu
bin=$1 checkout=$PWD
shift
[ $# -gt 0 ] || set -- node wheel sdist git
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$bin/python" -m build --outdir "$work/dist" . >"$work/log" 2>&1 || { cat "$work/log"; exit 1; }
wheel=$(echo "$work"/dist/*-cp311-abi3-*.whl)
cd "$work"

for way in "$@"; do
    case $way in
    node) what=$wheel ;;
    wheel) what="$wheel[demo]" ;;
    sdist) what="$(echo dist/*.tar.gz)[demo]" ;;
    # Before pip 24.1 such an address needs a host.
    git) what="rehabnode[demo] @ git+file://localhost$checkout" ;;
    esac
    rm -rf env
    "$bin/python" -m venv env
    env/bin/pip install --quiet --disable-pip-version-check --no-compile "$what"
    if [ "$way" = node ]; then
        if env/bin/pip list 2>/dev/null | grep -iE '^(scipy|matplotlib|nicegui) '; then exit 1; fi
        env/bin/rehabnode update --self-test
        for file in clinic/console/static/console.css calibration/report/templates/page.html; do
            test -f env/lib/*/site-packages/$file
        done
        (cd "$checkout" && REHABNODE_COMMAND=$work/env/bin/rehabnode "$bin/pytest" -q \
            tests/clinic/test_delivery.py::test_an_archive_restored_from_an_old_backup_is_filled_again)
    else
        env/bin/rehabnode demo | grep -c 'Score: P(normal)' | grep -qx 4
    fi
    echo "$way: works on $(env/bin/python -V)"
done
