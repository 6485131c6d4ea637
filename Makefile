# Every target sets up what it needs, in $(VENV). docs/testing.md describes them.
PYTHON ?= python3
VENV ?= .venv
SECONDS ?= 600
BIN := $(abspath $(VENV))/bin
PROGRAMS := mosquitto mosquitto-clients libfaketime chromium
NATIVE := edge/_native.abi3.so
# The tests start hundreds of processes, and each would compile every module.
unexport PYTHONDONTWRITEBYTECODE
C_FILES := $(wildcard native/*.[ch] native/*/*.h tests/fuzz/*.c)

.PHONY: demo test test-long test-system test-sanitize test-arm test-vm test-install fuzz lint format bench programs clean

demo: $(VENV)/.demo $(NATIVE)
	@$(BIN)/rehabnode demo

test: $(VENV)/.dev $(NATIVE) programs
	$(BIN)/pytest -n 3 $(ARGS)

# The same tests, with soaks and statistical checks at their full sizes.
test-long: $(VENV)/.dev $(NATIVE) programs
	REHABNODE_LONG=1 $(BIN)/pytest --timeout=3600 $(ARGS)

test-sanitize: $(VENV)/.dev
	tests/system/sanitize.sh $(BIN)

test-arm: $(VENV)/.dev $(NATIVE)
	tests/system/arm.sh $(BIN)

fuzz: $(VENV)/.dev $(NATIVE)
	tests/fuzz/run.sh $(BIN) $(SECONDS) $(ONLY)

test-vm: $(VENV)/.dev $(NATIVE) programs
	$(BIN)/pytest -x -rP --timeout=14400 tests/system/under_systemd.py $(ARGS)

# Each way of installing, outside the checkout. ONLY=node is the quick one.
test-install: $(VENV)/.dev programs
	tests/system/install.sh $(BIN) $(ONLY)

test-system: test-sanitize test-arm test-vm

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)

format: $(VENV)/.dev
	$(BIN)/ruff check --fix --quiet --exit-zero .
	$(BIN)/ruff format .
	$(BIN)/clang-format -i $(C_FILES)

bench: $(VENV)/.dev $(VENV)/.bench $(NATIVE) programs
	$(BIN)/python -m tests.benchmarks $(ONLY)

# A stamp for each extra: the demo does not wait for the test tools.
$(VENV)/.demo $(VENV)/.dev $(VENV)/.bench: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check setuptools --editable '.[$(subst .,,$(@F))]'
	touch $@ $(VENV)/.demo $(NATIVE)

$(NATIVE): $(C_FILES) native/build.py | $(VENV)/.demo
	$(BIN)/python setup.py --quiet build_ext --inplace --force

programs:
	@PATH="$$PATH:/usr/sbin:/usr/local/sbin"; \
	command -v mosquitto >/dev/null && command -v mosquitto_sub >/dev/null && \
	command -v chromium >/dev/null && ls /usr/lib/*/faketime >/dev/null 2>&1 || \
	{ [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -qq $(PROGRAMS); } || \
	{ echo "The tests need: sudo apt install $(PROGRAMS)"; exit 1; }

clean:
	rm -rf build dist *.egg-info $(NATIVE)
