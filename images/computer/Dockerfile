# The default image of a Computer. The daemon adds its own guest program at each start,
# so this holds only what Debian provides and the desktop's configuration.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash nodejs openbox socat tini xvfb \
      ca-certificates chromium curl git less procps xterm \
      fonts-dejavu-core fonts-liberation fonts-noto-cjk fonts-noto-color-emoji \
 && rm -rf /var/lib/apt/lists/*

# A layer drops the fractions of file times. That would void the font cache, and each new Computer would make its own.
RUN find /usr/share/fonts /usr/local/share/fonts -type d -exec touch -d "@$(date +%s)" {} + && fc-cache -f

RUN useradd --uid 1000 --create-home --shell /bin/bash box \
 && install -d -o box -g box /workspace \
 && ln -s /run/computerd/bin/xdg-open /usr/local/bin/xdg-open

COPY openbox-rc.xml /etc/xdg/openbox/rc.xml
COPY openbox-menu.xml /etc/xdg/openbox/menu.xml
COPY chromium-hook /etc/chromium.d/computerd
COPY chromium-policy.json /etc/chromium/policies/managed/computerd.json
COPY xterm-defaults /etc/computerd/xterm-defaults

ENV LANG=C.UTF-8 XENVIRONMENT=/etc/computerd/xterm-defaults
USER box
WORKDIR /home/box
