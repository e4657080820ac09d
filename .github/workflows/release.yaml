# Publishes the package, the image, the chart and the executables for a tag such as v1.2.3 or v1.3.0-rc.1.
# CONTRIBUTING.md says what the first release needs.
name: Release
on:
  push:
    tags: ['v*']
permissions:
  contents: read
jobs:
  # Whatever can be known beforehand fails here, before anything is published.
  check:
    runs-on: ubuntu-latest
    outputs:
      version: ${{ steps.version.outputs.version }}
      owner: ${{ steps.owner.outputs.owner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        id: version
        run: |
          version=$(jq -r .version package.json)
          if [ "v$version" != "$GITHUB_REF_NAME" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and package.json has $version."
            exit 1
          fi
          echo "version=$version" >> "$GITHUB_OUTPUT"
      - name: Name the place of the image and the chart
        id: owner
        run: echo "owner=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_OUTPUT"
      - name: Check that npm can take the package
        env:
          HAS_TOKEN: ${{ secrets.NPM_TOKEN != '' }}
        run: |
          if [ "$HAS_TOKEN" != true ] && ! npm view crdshift name; then
            echo '::error::A trusted publisher cannot publish the first version. Set the secret NPM_TOKEN for this release.'
            exit 1
          fi

  test:
    needs: check
    uses: ./.github/workflows/ci.yaml

  executable:
    needs: check
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux_amd64 }
          - { runner: ubuntu-24.04-arm, platform: linux_arm64 }
          - { runner: macos-15-intel, platform: darwin_amd64 }
          - { runner: macos-15, platform: darwin_arm64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - run: npm ci
      - name: Point the chart, which the executable holds, at the image
        env:
          OWNER: ${{ needs.check.outputs.owner }}
        run: .github/name-image "$OWNER/crdshift"
      - run: test/package/binary
      - name: Pack it, with the licences of all that it holds
        env:
          ARCHIVE: crdshift_${{ needs.check.outputs.version }}_${{ matrix.platform }}.tar.gz
        run: |
          cp "$(dirname "$(node -p process.execPath)")/../LICENSE" build/LICENSE-node.txt
          tar -czf "$ARCHIVE" -C build crdshift LICENSES.txt LICENSE-node.txt
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: crdshift_*.tar.gz
          if-no-files-found: error

  publish:
    needs: [check, test, executable]
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
      id-token: write
    env:
      VERSION: ${{ needs.check.outputs.version }}
      OWNER: ${{ needs.check.outputs.owner }}
      IS_PRERELEASE: ${{ contains(needs.check.outputs.version, '-') }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          package-manager-cache: false
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: actions/download-artifact@v5
        with:
          pattern: '{linux,darwin}_*'
          path: ${{ runner.temp }}/assets
          merge-multiple: true

      - name: Build everything
        run: |
          .github/name-image "$OWNER/crdshift"
          npm pkg set "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm ci
          npm pack --pack-destination "$RUNNER_TEMP"
          helm package charts/crdshift --destination "$RUNNER_TEMP/chart"
          docker buildx build --platform linux/amd64,linux/arm64 .
          cd "$RUNNER_TEMP/assets"
          sha256sum crdshift_*.tar.gz > SHA256SUMS

      # First, since npm's refusal is the one that cannot be foreseen. A second run of the job passes over this step.
      - name: Publish the package
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          if [ "$GITHUB_RUN_ATTEMPT" -gt 1 ] && [ -n "$(npm view "crdshift@$VERSION" version)" ]; then exit 0; fi
          if [ -n "$NPM_TOKEN" ]; then
            registry=$(npm config get registry)
            npm config set "${registry#https:}:_authToken=\${NPM_TOKEN}"
          fi
          if [ "$IS_PRERELEASE" = true ]; then tag=next; else tag=latest; fi
          npm publish "$RUNNER_TEMP/crdshift-$VERSION.tgz" --tag "$tag"
      - name: Publish the image
        run: docker buildx build --platform linux/amd64,linux/arm64 --tag "$OWNER/crdshift:$VERSION" --push .
      - name: Publish the chart, which points at that image
        run: helm push "$RUNNER_TEMP/chart/crdshift-$VERSION.tgz" "oci://$OWNER/charts"
      - name: Publish the executables and their checksums
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" "$RUNNER_TEMP"/assets/* --verify-tag --prerelease="$IS_PRERELEASE" \
            --notes "See [the changelog]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
