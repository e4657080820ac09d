# Use the image as it is, with a config mounted in /config, or extend it:
#   FROM crdshift
#   COPY crdshift.config.ts /config/
ARG BUILD_IMAGE=node:24-slim
ARG RUNTIME_IMAGE=node:24-slim

# What it builds is JavaScript, so one build serves every platform, with no emulation.
FROM --platform=$BUILDPLATFORM ${BUILD_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY schemas schemas
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts
RUN chmod +x dist/cli/main.js && mkdir bin && ln -s ../dist/cli/main.js bin/crdshift

FROM ${RUNTIME_IMAGE}
LABEL org.opencontainers.image.title=crdshift org.opencontainers.image.licenses=MIT
ENV NODE_ENV=production PATH=/app/bin:$PATH
COPY --from=build /app/node_modules /app/node_modules
COPY package.json LICENSE /app/
COPY charts /app/charts
COPY proto /app/proto
COPY schemas /app/schemas
COPY --from=build /app/bin /app/bin
COPY --from=build /app/dist /app/dist
WORKDIR /config
USER 65532:65532
EXPOSE 9443 9444 8080
ENTRYPOINT ["node", "/app/dist/cli/main.js"]
CMD ["serve"]
