BIN := .venv/bin
UV := $(shell command -v uv || echo .tools/bin/uv)
# Triton runs on these versions. uv finds one, or downloads it.
PYTHON ?= >=3.11,<3.13
# `cpu` spares machines without an NVIDIA GPU some 3 GB of CUDA libraries. `default` is PyPI's build.
TORCH ?= $(if $(shell command -v nvidia-smi),default,cpu)
# With all three models at endpoints, `make install` leaves out the sidecar, and with it torch.
ENDPOINTS := $(shell [ $$(env | grep -oE '^LECTURE_INGEST_(DESCRIBE|TRANSCRIBE|EMBED)_ENDPOINT' | sort -u | wc -l) = 3 ] && echo all)

# Processes that run the tests. Most tests wait about as long as they compute.
WORKERS ?= 4
# Or each of the many processes that the tests start would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

INSTALL := $(UV) pip install --python $(BIN)/python --compile-bytecode --constraints constraints.txt

.PHONY: run test lint bench evaluate install youtube wheel stubs lock

run: install
	$(BIN)/python -m ingest_service.demo $(FILES)

test: .venv/.dev
	$(BIN)/python -m pytest -n $(WORKERS) $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf breaking protos --against protos/released.json

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

evaluate: .venv/.bench
	$(BIN)/python -m benchmarks.quality $(CORPUS) $(ARGS)

install: .venv/$(if $(ENDPOINTS),.service,.installed)

youtube: install
	$(INSTALL) --editable '.[youtube]'

wheel: | $(UV)
	$(UV) build --wheel

stubs: .venv/.dev
	$(BIN)/python -m grpc_tools.protoc -I protos --python_out=protos --pyi_out=protos \
		--grpc_python_out=protos protos/lecture_ingest/v1/ingest.proto
	$(BIN)/buf breaking protos --against protos/released.json
	$(BIN)/buf build protos --exclude-source-info --output protos/released.json

lock: | $(UV)
	$(UV) pip compile --quiet pyproject.toml --extra sidecar --group dev --group bench --universal \
		--python-version 3.11 --no-header --no-annotate --output-file constraints.txt

.venv/.service: pyproject.toml constraints.txt | $(UV)
	test -x $(BIN)/python || $(UV) venv --python '$(PYTHON)' .venv
	$(INSTALL) --editable .
	touch $@

.venv/.installed: .venv/.service
ifneq ($(TORCH),default)
	$(INSTALL) --torch-backend $(TORCH) torch torchvision || echo "No $(TORCH) build of torch; taking the default one."
endif
	$(INSTALL) --editable '.[sidecar]'
	touch $@

.venv/.dev: .venv/.installed
	$(INSTALL) --group dev
	touch $@

.venv/.bench: .venv/.dev
	$(INSTALL) --group bench
	touch $@

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet 'uv~=0.14.0'
