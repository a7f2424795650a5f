# docs/contributing.md describes each target.
PYTHON ?= python3
PINS := requirements-dev.txt
UV := .venv-uv/bin/uv

# The development environment, and whatever `make peers` has installed.
DEVELOP := export PATH="$(CURDIR)/.venv/bin:$$PATH:/usr/sbin:/sbin"; [ ! -f .peers/env.sh ] || . .peers/env.sh;

.PHONY: demo demo-estate test test-packaging recordings lint bench peers pins clean

demo: .venv-demo/installed
	@PATH="$(CURDIR)/.venv-demo/bin:$$PATH" scripts/demo

demo-estate: .venv-estate/installed
	@PATH="$(CURDIR)/.venv-estate/bin:$$PATH:$(CURDIR)/.peers/bin" scripts/demo-estate

test: .venv/installed
	@$(DEVELOP) scripts/offline --if-possible pytest --numprocesses=auto --dist=loadfile --no-loadscope-reorder $(ARGS)

test-packaging: .venv/installed $(UV)
	@$(DEVELOP) PATH="$$PATH:$(CURDIR)/$(dir $(UV))" pytest --numprocesses=auto tests/packaging/check_installs.py $(ARGS)

recordings: .venv/installed peers
	@$(DEVELOP) scripts/offline --if-possible pytest --numprocesses=auto --record tests/conformance/test_recordings.py $(ARGS)

lint: .venv/installed
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy --strict
	.venv/bin/lint-imports --no-cache --no-logo

bench: .venv/installed peers
	@$(DEVELOP) scripts/offline --if-possible python -m benchmarks $(or $(ARGS),--chart=docs/performance.svg)

peers:
	@scripts/peers

pins: $(UV)
	$(UV) pip compile pyproject.toml --extra=dev --universal --python-version=3.11 \
	  --quiet --no-header --no-annotate --output-file=$(PINS) $(ARGS)

clean:
	rm -rf .venv .venv-demo .venv-estate .venv-uv .peers

.venv/installed: EXTRAS := [dev]
.venv-estate/installed: EXTRAS := [pg,temporal]
.venv/installed .venv-demo/installed .venv-estate/installed: pyproject.toml $(PINS)
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: set PYTHON.")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --constraint=$(PINS) --editable='.$(EXTRAS)'
	@touch $@

# Apart from .venv, which cannot be built while the pins contradict pyproject.toml.
$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet --disable-pip-version-check uv==0.13.15
