set positional-arguments
set shell := ["bash", "-euo", "pipefail", "-c"]

torch_version := "2.16.0"
cache := env("LSI_CACHE", env("XDG_CACHE_HOME", home_directory() / ".cache") / "ls-imagine")
torch := cache / "torch-" + torch_version
python := cache / "python/bin/python"
seaweedfs := cache / "seaweedfs"
bin := env("CARGO_TARGET_DIR", "target") / "release"

[private]
default:
    @just --list --unsorted

# Set up, build, and call `lsi run [MANIFEST...] [KEY=VALUE...]`
run *args:
    @exec {{ just_executable() }} lsi run "$@"

# Set up, build, and call any `lsi` command, as in `just lsi status`
lsi *args: (build "lsi")
    #!/usr/bin/env bash
    set -euo pipefail
    # An argument, or a manifest that one names, may ask for an environment that we can install.
    mentions() { [[ " ${*:2} " == *" $1 "* ]] || grep -qsw -d skip -- "$1" "${@:2}" /dev/null; }
    for environment in miniworld vizdoom crafter atari dmc; do
        if [[ -z ${LSI_PYTHON:-} ]] && mentions "$environment" "$@"; then
            [[ -e "{{ cache }}/python/$environment.done" ]] || just "_$environment"
            export LSI_PYTHON="{{ python }}"
        fi
    done
    # A login node has no GPU of its own to go by.
    if [[ " $* " =~ --executor[=\ ]slurm\  && $(sinfo --all --noheader --format=%G 2>/dev/null) == *gpu* ]]; then just cuda; fi
    exec "{{ bin }}/lsi" "$@"

# Review a run's jump pairs in the browser: `just audit [MANIFEST...] [KEY=VALUE...]`
audit *args: (build "lsi") (build "lsi-audit")
    #!/usr/bin/env bash
    set -euo pipefail
    # The agent's pairs if it has been trained, and otherwise those that it would start from.
    pairs=$("{{ bin }}/lsi" path stage=train-agent "$@" 2>/dev/null || "{{ bin }}/lsi" path stage=relabel "$@")
    exec "{{ bin }}/lsi-audit" pairs "$pairs"

# Set up, build, and call any `lsi-audit` command
lsi-audit *args: (build "lsi-audit")
    @exec "{{ bin }}/lsi-audit" "$@"

# Run the tests. Arguments go to `cargo test`, and then the wheel's are left out
test *args: _torch (_pip "gymnasium==1.* nvidia-cuda-crt==13.* pillow playwright pyarrow tensorboard zarr==3.*")
    @command -v chromium >/dev/null || just _apt chromium
    LSI_PYTHON="{{ python }}" cargo test --release --workspace --locked "$@"
    @(( $# )) || just test-python

# Install the wheel with torch in an environment of its own, and test it there. Arguments go to pytest
test-python *args: wheel
    #!/usr/bin/env bash
    set -euo pipefail
    python="{{ cache }}/wheel/bin/python" wheel=$(ls -t target/wheels/*.whl | head -1)
    "$python" -m pip --version &>/dev/null || python3 -m venv --clear "{{ cache }}/wheel"
    "$python" -m pip uninstall --quiet --yes ls-imagine 2>/dev/null
    "$python" -m pip install --quiet --no-compile "$wheel" pytest
    PYTHONDONTWRITEBYTECODE=1 "$python" -m pytest -p no:cacheprovider tests/module "$@"

# Run the tests that need real services: Slurm from apt-get, and SeaweedFS by micromamba
test-services *args: _torch
    @command -v weed >/dev/null || [[ -x "{{ seaweedfs }}/bin/weed" ]] || micromamba create -qy -p "{{ seaweedfs }}" -c conda-forge seaweedfs >&2
    PATH="$PATH:{{ seaweedfs }}/bin" just slurm cargo test --release --workspace --locked --test services "$@"

# Run a command, or a shell, beside a Slurm cluster of one node on loopback
slurm *command:
    @[[ -x /usr/sbin/slurmctld ]] || just _apt --no-install-recommends slurm-wlm
    @exec tests/services/cluster.sh "${@:-$SHELL}"

# Time the units of work, or one of them: `just bench [NAME]`
bench *args: (build "lsi")
    #!/usr/bin/env bash
    set -euo pipefail
    [[ -e "{{ cache }}/python/miniworld.done" ]] || just _miniworld
    LSI_PYTHON="{{ python }}" exec "{{ bin }}/lsi" bench "$@"

# On a GPU: every network against the CPU, the CUDA graph against eager, whole runs, memory, and the timings
gpu-check: (build "lsi")
    #!/usr/bin/env bash
    set -euo pipefail
    lsi() { echo "== $*" && "{{ bin }}/lsi" --device cuda "$@"; }
    store=$(mktemp -d)
    trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$store"' EXIT
    plain=(--precision f32 --cuda-graph=false)
    fast=(--precision bf16 --cuda-graph)
    lsi check-device
    lsi run smoke "${plain[@]}" --store "$store/plain"
    lsi run smoke train-agent.overlap=true "${fast[@]}" --store "$store/fast"

    nvidia-smi --query-gpu=memory.used --format=csv,noheader,nounits --loop-ms=200 >"$store/used" &
    lsi run smoke stage=train-agent train-agent.steps=10_000 "${fast[@]}" --store "$store/fast"
    kill "$!"
    echo "MiB in use over those 50 rounds: $(uniq "$store/used" | xargs)"

    for name in update-small update-paper label-exact label-fast act; do
        lsi bench "$name" "${plain[@]}"
        lsi bench "$name" "${fast[@]}"
    done

# Install CUDA's libraries. That happens by itself on a machine with a GPU, and before Slurm jobs on a cluster with one
cuda: _torch
    @[[ -e "{{ torch }}/nvidia/cudnn" ]] || just _cuda

# Build a wheel of both commands and the Python module into target/wheels
wheel: _torch _venv
    LIBTORCH="{{ torch }}/torch" "{{ python }}" -m pip wheel --no-deps --wheel-dir target/wheels .

# Check formatting, lints, Python's types and the ledger
lint: _torch (_pip "gymnasium==1.* hatchling mypy ruff")
    cargo fmt --check
    cargo clippy --release --workspace --all-targets --locked -- -D warnings
    cargo build --release --workspace --locked --example ledger && "{{ bin }}/examples/ledger" check
    "{{ python }}" -m ruff check
    "{{ python }}" -m ruff format --check
    "{{ python }}" -m mypy

# After editing a stage, keep the results of each node that still computes the same: `just ledger [CHANGED NODE...]`
ledger *changed: _torch (_pip "gymnasium==1.*")
    #!/usr/bin/env bash
    set -euo pipefail
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    export CARGO_TARGET_DIR=$(realpath -m "{{ bin }}/..") LSI_PYTHON="{{ python }}"
    # The binary of the ledger's last commit is what the present one is compared with.
    mkdir "$scratch/source"
    git archive "$(git log -1 --format=%H -- stages/ledger.toml)" | tar -xm -C "$scratch/source"
    (cd "$scratch/source" && just build lsi)
    cp "{{ bin }}/lsi" "$scratch/earlier"
    # Both share the dependencies' builds, and Cargo would take the earlier source for the present one.
    cargo clean --release --workspace
    cargo build --release --workspace --bin lsi --example ledger
    "{{ bin }}/examples/ledger" record "$scratch/earlier" "{{ bin }}/lsi" "$@"

# Build `lsi` or `lsi-audit` into target/release
build binary: _torch
    #!/usr/bin/env bash
    set -euo pipefail
    # Cargo takes longer to find nothing to do than a cached run takes, so it is asked only after a change.
    stamp=".cargo/{{ binary }}.built" built="{{ bin }}/{{ binary }}"
    if [[ ! -x $built || ! -e $stamp || -n $(find Cargo.* pipeline stages manifests .git/logs/HEAD -newer "$stamp" -print -quit 2>/dev/null) || $built -nt $stamp.after ]]; then
        touch "$stamp.before"
        # With the whole workspace selected, both binaries and the tests share their dependencies' builds.
        cargo build --release --workspace --locked --bin "{{ binary }}"
        mv "$stamp.before" "$stamp"
        touch "$stamp.after"
    fi

# libtorch comes from PyTorch's wheel. Without a GPU it needs just two of CUDA's libraries.
_torch:
    #!/usr/bin/env bash
    set -euo pipefail
    if [[ ! -d "{{ torch }}" ]]; then
        just _venv
        rm -rf "{{ torch }}.partial"
        "{{ python }}" -m pip install --target "{{ torch }}.partial" "torch=={{ torch_version }}" \
            --no-deps nvidia-cuda-cupti==13.2.86 nvidia-cuda-runtime==13.2.86 >&2
        mv "{{ torch }}.partial" "{{ torch }}"
    fi
    if [[ ! -e "{{ torch }}/nvidia/cudnn" ]] && nvidia-smi &>/dev/null; then just _cuda; fi
    # Plain `cargo` and editors then find it too.
    config='env.LIBTORCH = "{{ torch }}/torch"'
    [[ -e .cargo/config.toml && $(<.cargo/config.toml) == "$config" ]] || { mkdir -p .cargo && echo "$config" >.cargo/config.toml; }

# Only the libraries are taken, so nothing is built again. cuDNN marks them as complete, and so comes last.
_cuda: _venv
    #!/usr/bin/env bash
    set -euo pipefail
    all="{{ torch }}.cuda"
    rm -rf "$all"
    "{{ python }}" -m pip install --no-compile --target "$all" "torch=={{ torch_version }}" >&2
    mv "$all/nvidia/cudnn" "$all/cudnn"
    cp -aln "$all/nvidia" "{{ torch }}"
    mv "$all/cudnn" "{{ torch }}/nvidia/cudnn"
    rm -rf "$all"

_venv:
    @"{{ python }}" -m pip --version &>/dev/null || python3 -m venv --clear "{{ cache }}/python"

_pip packages: _venv
    @set -f; "{{ python }}" -m pip install --quiet {{ packages }} >&2

_apt *packages:
    #!/usr/bin/env bash
    set -euo pipefail
    echo "Installing $* with apt-get. On a system without it, install their equivalents and run this again." >&2
    as_root=(); [[ $EUID == 0 ]] || as_root=(sudo)
    "${as_root[@]}" apt-get update -q >&2
    "${as_root[@]}" apt-get install -qy "$@" >&2

# Installs OpenGL with apt-get, unless this Python code can draw already.
_opengl code:
    #!/usr/bin/env bash
    set -euo pipefail
    if ! "{{ python }}" -c "$1" &>/dev/null; then
        just _apt libegl1 libgl1 libglu1-mesa libgl1-mesa-dri
        "{{ python }}" -c "$1" >/dev/null
    fi

_miniworld: (_pip "miniworld==2.1.0")
    @PYGLET_HEADLESS=true just _opengl 'import gymnasium; gymnasium.make("miniworld:MiniWorld-OneRoom-v0")'
    @touch "{{ cache }}/python/miniworld.done"

_vizdoom: (_pip "vizdoom==1.3.4")
    @touch "{{ cache }}/python/vizdoom.done"

# With numba, making a world is fifteen times faster.
_crafter: (_pip "crafter==1.8.3 numba")
    @touch "{{ cache }}/python/crafter.done"

_atari: (_pip "ale-py==0.12.1 gymnasium==1.*")
    @touch "{{ cache }}/python/atari.done"

_dmc: (_pip "dm_control==1.0.54")
    @MUJOCO_GL=egl just _opengl 'from dm_control import suite; suite.load("cartpole", "balance").physics.render(8, 8)'
    @touch "{{ cache }}/python/dmc.done"
