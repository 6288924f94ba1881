# shellcheck shell=bash
# Sourced by the other scripts: Debian 12's packages by purpose, and the steps that all of them share.
# shellcheck disable=SC2034

build_packages=(g++ make cmake ninja-build libboost1.81-dev libboost-json1.81-dev libspdlog-dev libfmt-dev
  libcli11-dev libtomlplusplus-dev libprotozero-dev libjs-dygraphs)
test_packages=(libgtest-dev libgmock-dev libarmnn-dev libarmnn-cpuref-backend22 python3-pyarmnn python3-pytest
  prometheus chromium iproute2 util-linux git dpkg-dev file)
bench_packages=(libbenchmark-dev)
lint_packages=(clang-format clang-tidy shellcheck pyflakes3)
fuzz_packages=(clang libclang-rt-14-dev)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user googletest)

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 2
jobs=${JOBS:-$(nproc)}

# Installs those of the named packages that are missing.
need_packages() {
  local missing=() package as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed. The equivalents of these are needed: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure_release [-DOPTION=VALUE]...: prefers Ninja, but keeps the generator of a tree that exists.
configure_release() {
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake --preset release --log-level=WARNING "$@" >/dev/null
}
