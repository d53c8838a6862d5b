# Shared by the scripts. Source it; it prints only to standard error.
# shellcheck shell=bash

root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." && pwd)
build_folder=$root/build

build_packages=(
  cmake ninja-build clang-22 lld-22 llvm-22-dev libclang-22-dev
  libboost-dev libcli11-dev libexpected-dev libfmt-dev libxxhash-dev nlohmann-json3-dev
)
# Host code may use OpenMP. Debian allows one version of LLVM's library at a time, and any will do.
compgen -G '/usr/lib/llvm-*/lib/clang/*/include/omp.h' >/dev/null || build_packages+=(libomp-22-dev)
test_packages=(gdb libbenchmark-dev libgmock-dev libgtest-dev make pkgconf python3)
# The tests of MPI are skipped without these.
mpi_packages=(iproute2 libopenmpi-dev openmpi-bin)

# The same from conda-forge. With the headers of GCC 12's C++ library, built programs run on Debian 12 and Ubuntu 22.04.
# fmt is held at the version that Debian 12 has, since later ones deprecate what core/format.hpp uses.
conda_build_packages=(
  cmake ninja clangxx=22 lld=22 llvmdev=22 clangdev=22 llvm-openmp libstdcxx-devel_linux-64=12 libgcc-devel_linux-64=12
  libboost-devel cli11 cpp-expected fmt=9 xxhash nlohmann_json python pip
)
conda_test_packages=(gdb benchmark gmock gtest make pkg-config)
# It is outside the checkout, since an installed Heddle goes on using it.
conda_prefix=${XDG_DATA_HOME:-${HOME-}/.local/share}/heddle/conda

fail() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
can_be_root() { ((EUID == 0)) || { command -v sudo >/dev/null && { sudo --non-interactive true 2>/dev/null || sudo true; }; }; }

# missing_of PACKAGE...: prints those that are not installed.
missing_of() {
  local installed package
  installed=$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
  for package; do
    [[ $'\n'$installed == *$'\n'"$package installed"* ]] || echo "$package"
  done
}

# try_apt PACKAGE...: installs those that are missing. If this system or this user cannot, it says why and returns 1.
try_apt() {
  local missing
  mapfile -t missing < <(missing_of "$@")
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || { echo "This system has no apt." >&2 && return 1; }
  can_be_root || { echo "Only root can install ${missing[*]}." >&2 && return 1; }

  echo "Installing ${missing[*]}" >&2
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes --option DPkg::Lock::Timeout=300)
  as_root "${apt[@]}" update >&2 || echo "Some package lists could not be updated; trying with those we have." >&2
  if [[ ${missing[*]} == *-22* ]] && ! apt-cache show clang-22 >/dev/null 2>&1; then
    # Debian 12 has LLVM 22 in its security archive, which a minimal installation leaves out.
    grep -qx 'VERSION_CODENAME=bookworm' /etc/os-release || { echo "This system's apt has no LLVM 22." >&2 && return 1; }
    local list=/etc/apt/sources.list.d/bookworm-security.list
    echo "Adding Debian's security archive to $list" >&2
    echo 'deb http://deb.debian.org/debian-security bookworm-security main' | as_root tee --append "$list" >/dev/null
    as_root "${apt[@]}" update >&2
  fi
  as_root "${apt[@]}" install --no-install-recommends --no-remove "${missing[@]}" >&2 </dev/null ||
    fail "apt could not install ${missing[*]}"
}

install_missing() { try_apt "$@" || fail "install these packages, or their equivalents, and try again: $*"; }

# Makes the environment's Clang, which has a C library of its own, see the system's other libraries after its own.
open_conda_to_system() {
  local settings library
  for settings in "$conda_prefix"/bin/*-clang{,++}.cfg; do
    # This writes a new file, and so leaves conda's cache of packages alone.
    grep -q idirafter "$settings" || sed -i '$a\
-idirafter /usr/include/x86_64-linux-gnu -idirafter /usr/include\
$-Wl,-L/usr/lib/x86_64-linux-gnu,-L/usr/lib64,--allow-shlib-undefined' "$settings"
  done
  # Kernels call vector functions of glibc 2.35, and the environment's copy may be older.
  for library in /lib64/libmvec.so.1 /lib/x86_64-linux-gnu/libmvec.so.1; do
    [[ ! -e $library ]] || ln -sf "$library" "$conda_prefix"/x86_64-conda-linux-gnu/sysroot/lib64/libmvec.so.1
  done
  ln -sf libomp.so "$conda_prefix/lib/libomp.so.5"
}

# install_from_conda PACKAGE...
install_from_conda() {
  local record=$conda_prefix/heddle-packages.txt manager action=create
  if ! printf '%s\n' "$@" | grep -qvxFf <(cat "$record" 2>/dev/null); then return; fi
  manager=$(type -P micromamba mamba conda "${MAMBA_EXE-}" "${CONDA_EXE-}" | head -n 1) || true
  [[ -n $manager ]] || fail "conda-forge has what Heddle needs, and takes no root: put micromamba, mamba or conda on PATH, and try again"
  echo "Installing LLVM 22 and the rest from conda-forge into $conda_prefix" >&2
  [[ ! -d $conda_prefix/conda-meta ]] || action=install
  "$manager" $action --yes --quiet --prefix "$conda_prefix" --override-channels --channel conda-forge "$@" >&2
  open_conda_to_system
  printf '%s\n' "$@" >>"$record"
}

uses_conda() { [[ -L $build_folder/conda ]]; }

# install_tools build|test: from the system if it can serve, and otherwise from conda-forge. HEDDLE_TOOLS=system or
# conda decides instead. A build folder keeps to the source that it began with.
install_tools() {
  local debian=("${build_packages[@]}") conda=("${conda_build_packages[@]}") source=${HEDDLE_TOOLS:-auto}
  [[ $1 == build ]] || debian+=("${test_packages[@]}") conda+=("${conda_test_packages[@]}")
  [[ $source =~ ^(auto|system|conda)$ ]] || fail "HEDDLE_TOOLS is '$source', and must be auto, system or conda"
  if [[ -f $build_folder/CMakeCache.txt ]]; then
    local began=system
    ! uses_conda || began=conda
    [[ $source == auto || $source == "$began" ]] || fail "$build_folder was built with other tools; remove it first"
    source=$began
  fi
  rm -f "$build_folder/conda"
  [[ $source != system ]] || { install_missing "${debian[@]}" && return; }
  [[ $source != auto ]] || ! try_apt "${debian[@]}" || return 0

  mkdir -p "$build_folder"
  ln -s "$conda_prefix" "$build_folder/conda"
  install_from_conda "${conda[@]}"
  export PATH=$conda_prefix/bin:$PATH CMAKE_PREFIX_PATH=$conda_prefix
}

# install_wheel NAME TITLE PATH: puts the folder PATH of the wheel that scripts/NAME.txt pins, and its licence, in the
# build folder as NAME, unless that version is there.
install_wheel() {
  local pin=$root/scripts/$1.txt folder=$build_folder/$1 staging=$build_folder/$1-download
  cmp -s "$pin" "$folder/$1.txt" && return
  echo "Installing $2 into $folder" >&2
  # Another project's build must not change the system.
  python3 -m pip --version &>/dev/null || { [[ $build_folder == "$root/build" ]] && (try_apt ca-certificates python3-pip); } ||
    return
  rm -rf "$staging" && mkdir -p "$staging" &&
    PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --retries 1 --timeout 15 \
      --no-user --no-deps --no-compile --only-binary :all: --require-hashes --requirement "$pin" --target "$staging" >&2 &&
    cp "$pin" "$staging/$3/" &&
    find "$staging"/*.dist-info -iname 'licen[cs]e*' -type f -exec cp {} "$staging/$3/LICENSE" ';' &&
    rm -rf "$folder" && mv "$staging/$3" "$folder" && rm -r "$staging"
}

install_cccl() { install_wheel cccl "Thrust, CUB and libcu++" nvidia/cu13/include/cccl; }
install_openblas() { install_wheel openblas OpenBLAS scipy_openblas32/lib; }

# try_to_install NAME CONSEQUENCE: all else works without it. After a failure, which leaves the staging folder behind,
# this waits a day to try again.
try_to_install() {
  [[ -z $(find "$build_folder/$1-download" -maxdepth 0 -mtime 0 2>/dev/null) ]] || return 1
  "install_$1" && return
  mkdir -p "$build_folder/$1-download" && touch "$build_folder/$1-download"
  echo "Carrying on $2; run scripts/install-$1 when this machine is online." >&2
  return 1
}

try_to_install_wheels() {
  try_to_install cccl "without Thrust, CUB and libcu++" || true
  try_to_install openblas "with Debian's older OpenBLAS" || uses_conda || (try_apt libopenblas0-pthread) || true
}

# configure NAME=VALUE...: runs CMake unless build/ already has these settings.
configure() {
  local setting
  for setting; do
    if [[ ! -f $build_folder/build.ninja ]] ||
      ! grep -qx "${setting%%=*}:[A-Z]*=${setting#*=}" "$build_folder/CMakeCache.txt"; then
      cmake -S "$root" --preset default --log-level=WARNING "${@/#/-D}" >&2
      return
    fi
  done
}

# build TARGET: silent if there is nothing to do.
build() {
  [[ $(ninja -C "$build_folder" -n "$1" 2>&1) == *'no work to do'* ]] || ninja -C "$build_folder" -j "$(nproc)" "$1" >&2
}

# Builds the tools and the runtime, and no test.
build_product() {
  [[ -f $build_folder/build.ninja ]] || configure HEDDLE_BUILD_TESTS=OFF
  build heddle_tool
}

# with_build_lock COMMAND...: lets several scripts start at once on one checkout.
with_build_lock() {
  mkdir -p "$build_folder"
  {
    flock 9
    "$@"
  } 9>"$build_folder/.lock" </dev/null
}
