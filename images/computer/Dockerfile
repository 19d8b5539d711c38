# The default image of a Computer. The daemon adds its own guest program at each start,
# so this holds only what Debian provides and the desktop's configuration.
ARG BASE_IMAGE=debian:trixie-slim
FROM ${BASE_IMAGE}

# Files change their owner in the step that installs them. A later step would store each of them a second time.
COPY hand-over /usr/share/computerd/hand-over
RUN useradd --uid 1000 --create-home --shell /bin/bash box \
 && printf '%s\n' force-unsafe-io force-confdef force-confold 'path-include=/usr/share/locale/*' \
      'path-exclude=/usr/share/doc/*' 'path-include=/usr/share/doc/*/copyright' >/etc/dpkg/dpkg.cfg.d/zz-computerd \
 && printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d && chmod 755 /usr/sbin/policy-rc.d \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash nodejs openbox socat tini xvfb \
      adduser fakeroot gpg locales tzdata tzdata-legacy \
      chromium chromium-l10n dbus-x11 libglib2.0-bin librsvg2-bin librsvg2-common webp-pixbuf-loader \
      adwaita-icon-theme-legacy gpicview mousepad pcmanfm rofi tint2 xclip xterm \
      g++ git make npm pkgconf python-is-python3 python3-dev python3-pip python3-venv \
      ca-certificates curl openssh-client rsync wget \
      bc bzip2 file jq less nano patch procps ripgrep sqlite3 tree unzip vim-tiny xz-utils zip \
      imagemagick poppler-utils \
      fonts-dejavu-core fonts-liberation fonts-noto-cjk fonts-noto-color-emoji fonts-noto-core \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && sh /usr/share/computerd/hand-over

COPY root /
COPY configure chooser-enter.c /tmp/
RUN bash /tmp/configure && rm /tmp/configure /tmp/chooser-enter.c

ENV LANG=C.UTF-8 XENVIRONMENT=/usr/share/computerd/xterm-defaults EDITOR=nano NO_AT_BRIDGE=1
# Otherwise an archive that is unpacked in / would replace the links /usr/local and /opt.
ENV TAR_OPTIONS=--keep-directory-symlink
USER box
WORKDIR /home/box
