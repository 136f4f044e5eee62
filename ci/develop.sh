#!/usr/bin/env bash
# Makes .venv and builds the native modules in place, redoing only what has changed.
#
#   ci/develop.sh [--release]
#
# Set PYTHON to choose the interpreter, and UV to the path of uv to install with it instead of pip.
set -euo pipefail
cd "$(dirname "$0")/.."

case "$*" in
    "") profile=dev folder=debug ;;
    --release) profile=release folder=release ;;
    *) echo "usage: ci/develop.sh [--release]" >&2; exit 2 ;;
esac

[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
python=$PWD/.venv/bin/python
config() { "$python" -c "import sysconfig; print(sysconfig.$1)"; }

wanted=$("$python" - <<'PY'
import tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)
print(*project["build-system"]["requires"], *project["project"]["dependencies"], sep="\n")
print(*project["dependency-groups"]["dev"], sep="\n")
PY
)
if [ "$wanted" != "$(cat .venv/installed.txt 2>/dev/null)" ]; then
    echo "Installing the Python packages into .venv" >&2
    echo "$wanted" > .venv/wanted.txt
    if [ -n "${UV:-}" ]; then
        "$UV" pip install --quiet --python "$python" -r .venv/wanted.txt
    else
        "$python" -m pip install --quiet -r .venv/wanted.txt
    fi
    # What `pip install -e .` would leave, without its release build.
    echo "$PWD/python" > "$(config 'get_path("purelib")')/shoal.pth"
    printf '#!%s\nfrom shoal._cli import main\n\nmain()\n' "$python" > .venv/bin/shoal
    chmod +x .venv/bin/shoal
    mv .venv/wanted.txt .venv/installed.txt
fi

suffix=so
link=()
if [ "$(uname)" = Darwin ]; then
    suffix=dylib
    link=(-undefined dynamic_lookup)
    export RUSTFLAGS="${RUSTFLAGS:-} -C link-arg=-undefined -C link-arg=dynamic_lookup"
fi
# Setting this makes cargo rebuild PyO3 after each `cargo test`, so it is left out where the
# interpreter has a shared library to link to.
if [ "$(config 'get_config_var("Py_ENABLE_SHARED")')" != 1 ]; then
    export PYO3_BUILD_EXTENSION_MODULE=1
fi

# Libraries are renamed into place: writing over one would crash a process that has it mapped.
cargo build --profile "$profile"
built=${CARGO_TARGET_DIR:-target}/$folder/lib_core.$suffix
core=python/shoal/_core.abi3.so
if ! cmp -s "$built" "$core"; then
    cp "$built" "$core.new"
    mv "$core.new" "$core"
fi

for source in cython/*.pyx; do
    name=$(basename "$source" .pyx)
    library=python/shoal/_kernels/$name.abi3.so
    [ "$library" -nt "$source" ] && continue
    echo "Compiling $source" >&2
    .venv/bin/cython --module-name "shoal._kernels.$name" "$source"
    "${CC:-cc}" -shared -fPIC -O2 -DPy_LIMITED_API=0x030B0000 -I "$(config 'get_path("include")')" \
        ${link[@]+"${link[@]}"} "cython/$name.c" -o "$library.new"
    mv "$library.new" "$library"
done
