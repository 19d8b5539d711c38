# The daemon, for a cluster. Build it at the top of the repository:
#   docker build --file images/daemon/Dockerfile --tag computerd .
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE} AS node
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates nodejs tini \
 && rm -rf /var/lib/apt/lists/*

FROM node AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends npm
WORKDIR /opt/computerd
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.mjs && npm prune --omit=dev --omit=peer --ignore-scripts --no-audit --no-fund

FROM node
COPY --from=build /opt/computerd/node_modules /opt/computerd/node_modules
COPY --from=build /opt/computerd/dist /opt/computerd/dist
COPY package.json /opt/computerd/
# The default image's name is a digest of its sources.
COPY images /opt/computerd/images
RUN useradd --uid 10001 --no-create-home computerd \
 && install -d -o computerd -g computerd /var/lib/computerd \
 && ln -s /opt/computerd/dist/daemon/main.js /usr/local/bin/computerd

ENV COMPUTERD_STATE_DIR=/var/lib/computerd/state COMPUTERD_LISTEN=0.0.0.0:7420
USER 10001:10001
EXPOSE 7420
ENTRYPOINT ["tini", "--", "computerd"]
CMD ["serve"]
