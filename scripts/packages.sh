# shellcheck shell=bash
# Sourced by the other scripts: Debian's packages by purpose, and the steps that all of them share.
# shellcheck disable=SC2034

# An entry lists alternatives, best first, and each is a regular expression. Boost.JSON brings Boost's headers.
build_packages=(g++ make cmake ninja-build 'libboost-json-dev libboost-json1\.8[1-9]-dev'
  'libboost-url-dev libboost-url1\.8[1-9]-dev' libspdlog-dev libfmt-dev libcli11-dev libtomlplusplus-dev
  libprotozero-dev libpugixml-dev libjs-dygraphs)
test_packages=(libgtest-dev libgmock-dev libarmnn-dev 'libarmnn-cpuref-backend[0-9]+' libarmnntfliteparser-dev
  python3-pyarmnn python3-pytest python3-pytest-xdist python3-pip python3-setuptools python3-wheel prometheus chromium chromium-driver
  python3-selenium nodejs iproute2 util-linux git dpkg-dev file mandoc pkgconf curl jq)
bench_packages=(libbenchmark-dev python3-pytest)
lint_packages=(clang-format clang-tidy-22 shellcheck pyflakes3 mypy eslint)
debootstrap_packages=(debootstrap debian-archive-keyring util-linux)
aarch64_packages=(g++-aarch64-linux-gnu qemu-user googletest python3-pytest)

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 2
jobs=${JOBS:-$(nproc)}

# choose_package ENTRY NAMES: prints the name that matches the entry's best alternative, or fails.
choose_package() {
  local alternatives pattern
  read -ra alternatives <<<"${1//g++/g[+][+]}"
  for pattern in "${alternatives[@]}"; do
    grep -Ex -m 1 -- "$pattern" <<<"$2" && return
  done
  return 1
}

# Installs what is missing, as far as the system offers it. CMake then names any library that it cannot do without.
need_packages() {
  local names entry name missing=() chosen=() as_root=()
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt, so nothing is installed. CMake will name any library that is missing." >&2
    return
  fi
  names=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p')
  for entry in "$@"; do
    choose_package "$entry" "$names" >/dev/null || missing+=("$entry")
  done
  ((${#missing[@]})) || return 0

  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  names=$(apt-cache pkgnames | sort -rV)
  for entry in "${missing[@]}"; do
    if name=$(choose_package "$entry" "$names"); then
      chosen+=("$name")
    else
      echo "This system offers no package that matches: $entry" >&2
    fi
  done
  ((${#chosen[@]})) || return 0
  echo "Installing: ${chosen[*]}" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${chosen[@]}" >&2
}

# The sanitizers' runtime has to be of the same release as the compiler that scripts/cmake/clang.cmake takes.
need_clang() {
  local version
  need_packages 'clang-22 clang' mold
  version=$("$(command -v clang++-22 || echo clang++)" -dumpversion)
  need_packages "libclang-rt-${version%%.*}-dev" "llvm-${version%%.*}"
}

# The cross build links Debian's static pugixml for arm64, and its Boost.URL where that has no source among its headers.
# They are unpacked in the build tree, which needs neither root nor a foreign architecture on this system.
need_board_libraries() {
  local board=$PWD/build-aarch64/board packages=(libpugixml-dev) file
  if [[ -e $board/usr/include/pugixml.hpp ]] || ! command -v apt-get >/dev/null; then return; fi
  [[ -e /usr/include/boost/url/impl/url.ipp ]] ||
    packages+=("$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' 'libboost-url1.*-dev' | sed -n 's/^installed //p')")
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null
    -o "Dir::State::lists=$board/lists" -o "Dir::Cache=$board/cache")
  mkdir -p "$board/lists/partial" "$board/cache"
  "${apt[@]}" update
  (cd "$board/cache" && "${apt[@]}" download "${packages[@]}")
  for file in "$board"/cache/*_arm64.deb; do dpkg-deb -x "$file" "$board"; done
  rm -r "$board/lists" "$board/cache"
}

# compile COMMAND...: runs compilers so that they give way to tests. Huge pages save them about a twentieth of their time.
compile() {
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1 nice -n 19 "$@"
}

# configure_release [-DOPTION=VALUE]...: prefers Ninja, but keeps the generator of a tree that exists.
configure_release() {
  if command -v ninja >/dev/null; then local -x CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake --preset release --log-level=WARNING "$@" >/dev/null
}
