# Publishes the package, the image and the chart for a tag such as v1.2.3.
name: Release
on:
  push:
    tags: ['v*']
permissions:
  contents: read
jobs:
  test:
    uses: ./.github/workflows/ci.yaml
  publish:
    needs: test
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Check that the tag is the package's version
        run: |
          version=$(node -p 'require("./package.json").version')
          test "v$version" = "$GITHUB_REF_NAME"
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "OWNER=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image
        run: docker buildx build --platform linux/amd64,linux/arm64 --tag "$OWNER/crdshift:$VERSION" --push .
      - name: Publish the chart, pointed at that image
        run: |
          sed -i "s|^  repository: .*|  repository: $OWNER/crdshift|" charts/crdshift/values.yaml
          helm package charts/crdshift --version "$VERSION" --app-version "$VERSION" --destination "$RUNNER_TEMP"
          helm push "$RUNNER_TEMP/crdshift-$VERSION.tgz" "oci://$OWNER/charts"
      # npm must know this workflow as the package's trusted publisher.
      - name: Publish the package
        run: |
          npm pkg set "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm ci
          npm publish
