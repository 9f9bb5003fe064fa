# Builds the binaries for a tag such as v0.1.0, and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux binary needs a glibc as new as its builder's, so these are the oldest runners.
        include:
          - {runner: ubuntu-22.04, platform: linux-x86_64}
          - {runner: ubuntu-22.04-arm, platform: linux-aarch64}
          - {runner: macos-15-intel, platform: macos-x86_64}
          - {runner: macos-15, platform: macos-aarch64}
    runs-on: ${{ matrix.runner }}
    env:
      ARCHIVE: taskflow-${{ matrix.platform }}
      # The first version that has mkfifoat.
      MACOSX_DEPLOYMENT_TARGET: "13.0"
      RUSTUP_TOOLCHAIN: stable
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal
      - run: cargo test --locked
      - run: cargo build --locked --release
      - name: Run a briefing
        run: target/release/taskflow run workflows/repo-brief.lobster --yes
      - name: Make the archive
        run: |
          mkdir "$ARCHIVE"
          cp target/release/taskflow README.md LICENSE "$ARCHIVE"
          tar -czf "$ARCHIVE.tar.gz" "$ARCHIVE"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.ARCHIVE }}
          path: ${{ env.ARCHIVE }}.tar.gz
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Attach the archives and their checksums
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
