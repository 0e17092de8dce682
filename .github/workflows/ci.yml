name: CI

on: [push, pull_request]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # The oldest Rust that Cargo.toml allows. A newer clippy would bring new warnings.
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Allow the user namespaces that the harnesses' sandboxes need
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Install the GNU tools that the tests' own scripts use
        run: |
          brew install coreutils gnu-sed grep
          sudo ln -sf "$(brew --prefix)"/opt/{coreutils,gnu-sed,grep}/libexec/gnubin/* /usr/local/bin/
          sudo tee /usr/local/bin/script <<'END'
          #!/bin/sh
          exec /usr/bin/script -q "$3" sh -c "$2"
          END
          sudo chmod +x /usr/local/bin/script
      - run: cargo test --locked

  archive:
    strategy:
      fail-fast: false
      matrix:
        # Each is built on its own kind of machine, since the binary writes its own completions.
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release --target "$TARGET"
      - name: Pack
        run: |
          binary=target/$TARGET/release/agent-ops
          version=$("$binary" --version | cut -d ' ' -f 2)
          if [[ $GITHUB_REF == refs/tags/v* && $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml says $version."
            exit 1
          fi
          name=agent-ops-$version-$TARGET
          mkdir -p "$name/completions" "$name/man" dist
          cp "$binary" README.md "$name/"
          "$binary" completions bash >"$name/completions/agent-ops.bash"
          "$binary" completions zsh >"$name/completions/_agent-ops"
          "$binary" completions fish >"$name/completions/agent-ops.fish"
          "$binary" man >"$name/man/agent-ops.1"
          (cd "$name" && shasum -a 256 agent-ops >agent-ops.sha256)
          # The variable keeps macOS from adding a `._` file for each file.
          COPYFILE_DISABLE=1 tar -czf "dist/$name.tar.gz" "$name"
          (cd dist && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")
      - uses: actions/upload-artifact@v5
        with:
          name: agent-ops-${{ matrix.target }}
          path: dist/
          if-no-files-found: error

  release:
    if: github.event_name == 'push' && startsWith(github.ref, 'refs/tags/v')
    needs: [linux, macos, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - name: Attach the archives
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          if gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1; then
            gh release upload "$GITHUB_REF_NAME" dist/* --clobber
          else
            gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
          fi
