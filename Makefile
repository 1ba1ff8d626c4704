JOBS ?= $(shell nproc)

.PHONY: all demo web test lint wheel bench clean

all:
	scripts/setup build
	cmake --preset default -DLANEWISE_TESTS=$(if $(wildcard build/tests),ON,OFF) --log-level=WARNING
	cmake --build build -j $(JOBS) --target lanewise_cli lanewise_compiler

demo: all
	cmake --build build -j $(JOBS) --target lanewise_demo
	build/bin/lanewise_demo

web: all
	scripts/setup node
	PATH="$(CURDIR)/build/bin:$$PATH" node examples/web/serve.js $(PORT)

node_modules: package-lock.json
	scripts/setup node
	npm ci --no-audit --no-fund
	touch $@

test: node_modules
	scripts/setup build test python browser
	cmake --preset default -DLANEWISE_TESTS=ON -DLANEWISE_PYTHON=ON -DPython_EXECUTABLE="$$(scripts/python)" --log-level=WARNING
	cmake --build build -j $(JOBS)
	ctest --test-dir build -j $(JOBS) --output-on-failure --no-tests=error

lint:
	scripts/setup build test python lint
	scripts/lint

wheel:
	scripts/setup build python
	scripts/wheel

bench:
	scripts/setup build python node
	cmake --preset default -DLANEWISE_PYTHON=ON -DPython_EXECUTABLE="$$(scripts/python)" --log-level=WARNING
	cmake --build build -j $(JOBS) --target lanewise_cli lanewise_compiler lanewise_python lanewise_bench_calls
	bench/run calls

clean:
	rm -rf build build-* dist
