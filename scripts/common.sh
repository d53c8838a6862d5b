# Shared by the scripts. Source it; it prints only to standard error.
# shellcheck shell=bash

root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." && pwd)

build_packages=(
  cmake ninja-build clang-22 lld-22 llvm-22-dev libclang-22-dev
  libboost-dev libcli11-dev libexpected-dev libfmt-dev libxxhash-dev nlohmann-json3-dev
)
# Host code may use OpenMP. Debian allows one version of LLVM's library at a time, and any will do.
compgen -G '/usr/lib/llvm-*/lib/clang/*/include/omp.h' >/dev/null || build_packages+=(libomp-22-dev)
test_packages=(gdb libbenchmark-dev libgmock-dev libgtest-dev make python3)

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "there is no sudo here, so install those packages as root and try again"
  fi
}

# install_missing PACKAGE...
install_missing() {
  command -v dpkg-query >/dev/null ||
    fail "this needs Debian's packages; on another system, install the equivalents of these and use CMake: $*"
  local installed package missing=()
  installed=$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed == *$'\n'"$package installed"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing ${missing[*]}" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes --option DPkg::Lock::Timeout=300)
  as_root "${apt[@]}" update >&2 || echo "Some package lists could not be updated; trying with those we have." >&2
  if ! apt-cache show clang-22 >/dev/null 2>&1; then
    # Debian 12 has LLVM 22 in its security archive, which a minimal installation leaves out.
    grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release ||
      fail "apt has no clang-22; add a source for LLVM 22, such as https://apt.llvm.org, and try again"
    local list=/etc/apt/sources.list.d/bookworm-security.list
    echo "Adding Debian's security archive to $list" >&2
    echo 'deb http://deb.debian.org/debian-security bookworm-security main' | as_root tee --append "$list" >/dev/null
    as_root "${apt[@]}" update >&2
  fi
  as_root "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >&2 </dev/null
}

# install_wheel NAME TITLE PATH: puts the folder PATH of the wheel that scripts/NAME.txt pins at build/NAME, unless that
# version is there.
install_wheel() {
  local pin=$root/scripts/$1.txt folder=$root/build/$1 staging=$root/build/$1-download
  cmp -s "$pin" "$folder/$1.txt" && return
  echo "Installing $2 into $folder" >&2
  python3 -m pip --version &>/dev/null || (install_missing ca-certificates python3-pip) || return
  rm -rf "$staging" && mkdir -p "$staging" &&
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --retries 1 --timeout 15 \
      --no-user --no-deps --no-compile --only-binary :all: --require-hashes --requirement "$pin" --target "$staging" >&2 &&
    cp "$pin" "$staging/$3/" &&
    rm -rf "$folder" && mv "$staging/$3" "$folder" && rm -r "$staging"
}

install_cccl() { install_wheel cccl "Thrust, CUB and libcu++" nvidia/cu13/include/cccl; }
install_openblas() { install_wheel openblas OpenBLAS scipy_openblas32/lib; }

# try_to_install NAME CONSEQUENCE: all else works without it. After a failure, which leaves the staging folder behind,
# this waits a day to try again.
try_to_install() {
  [[ -z $(find "$root/build/$1-download" -maxdepth 0 -mtime 0 2>/dev/null) ]] || return 1
  "install_$1" && return
  mkdir -p "$root/build/$1-download" && touch "$root/build/$1-download"
  echo "Carrying on $2; run scripts/install-$1 when this machine is online." >&2
  return 1
}

try_to_install_wheels() {
  try_to_install cccl "without Thrust, CUB and libcu++" || true
  try_to_install openblas "with Debian's older OpenBLAS" || (install_missing libopenblas0-pthread) || true
}

# configure NAME=VALUE...: runs CMake unless build/ already has these settings.
configure() {
  local setting
  for setting; do
    if [[ ! -f $root/build/build.ninja ]] ||
      ! grep -qx "${setting%%=*}:[A-Z]*=${setting#*=}" "$root/build/CMakeCache.txt"; then
      cmake -S "$root" --preset default --log-level=WARNING "${@/#/-D}" >&2
      return
    fi
  done
}

# build TARGET: silent if there is nothing to do.
build() {
  [[ $(ninja -C "$root/build" -n "$1" 2>&1) == *'no work to do'* ]] || ninja -C "$root/build" -j "$(nproc)" "$1" >&2
}

# with_build_lock COMMAND...: lets several scripts start at once on one checkout.
with_build_lock() {
  mkdir -p "$root/build"
  {
    flock 9
    "$@"
  } 9>"$root/build/.lock" </dev/null
}
