#!/usr/bin/env bash
# Sets up what is missing, builds into build/, and runs the suite or the tests.
set -euo pipefail

usage() {
  cat <<'USAGE'
usage: ./build.sh run [ARGS]    run the suite on the best backend present; ARGS go to 'fp4check run'
       ./build.sh test [ARGS]   run ctest; ARGS go to it
       ./build.sh build [ARGS]  build everything; ARGS go to cmake, such as -DFP4CHECK_REQUIRE_GPU=ON
USAGE
}

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
build=$root/build
source "$root/cmake/packages.sh"

configure() {
  local generator=()
  if [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then generator=(-G Ninja); fi
  cmake -S "$root" -B "$build" "${generator[@]}" "$@" >&2
}

compile() { cmake --build "$build" --parallel "$(nproc)" "$@" >&2; }

# The Python package's tests get an environment of their own. Where PyPI is out of reach, ctest skips them.
set_up_python() {
  local requirements=$root/tests/python/requirements.txt
  cmp -s "$requirements" "$build/venv/requirements.txt" && return
  echo "Installing tests/python/requirements.txt into $build/venv" >&2
  python3 -m venv "$build/venv" &&
    "$build/venv/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" >&2 &&
    cp "$requirements" "$build/venv/"
}

build_everything() {
  install_missing "${PROGRAM_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  # shellcheck disable=SC2046
  install_missing $(python_packages)
  local python=(-DFP4CHECK_PYTHON=ON -DPython_EXECUTABLE="$build/venv/bin/python")
  set_up_python || python=(-DFP4CHECK_PYTHON=OFF)
  configure -DFP4CHECK_TESTS=ON "${python[@]}" "$@"
  compile
}

command=${1:-}
shift || true
case $command in
  run)
    install_missing "${PROGRAM_PACKAGES[@]}"
    # Unless another command has set up the whole build, leave out what a run on this machine does not use.
    if [[ ! -f $build/CMakeCache.txt ]] || grep -q '^FP4CHECK_WAS_FOR_A_RUN:INTERNAL=ON' "$build/CMakeCache.txt"; then
      configure -DFP4CHECK_TESTS=OFF -DFP4CHECK_ONLY_FOR_A_RUN=ON
    else
      configure --log-level=WARNING
    fi
    compile --target fp4check
    exec "$build/fp4check" run "$@"
    ;;
  test)
    build_everything
    exec ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
    ;;
  build) build_everything "$@" ;;
  -h | --help) usage ;;
  *)
    usage >&2
    exit 2
    ;;
esac
