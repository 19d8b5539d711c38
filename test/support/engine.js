// The engine that `computerd setup` found, and images that only tests and the benchmark use.

import { createHash } from 'node:crypto';
import { loadConfig } from '../../dist/daemon/config/config.js';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { ensureBase, ensureImage } from '../../dist/daemon/setup/image.js';
import { Engine } from '../../dist/src/providers/docker/engine.js';
import { Images } from '../../dist/src/providers/docker/images.js';

export const engine = new Engine(loadConfig({}).providers[0]);
export const { docker, host: engineHost } = await engine.connect();

/** Builds an image of `base` plus Debian packages and further Dockerfile lines, which may copy `files`, unless it exists. */
export async function imageWith(name, base, packages, lines = '', files = {}) {
  const install = `apt-get update && apt-get install -y --no-install-recommends ${packages}`;
  const installing = packages && `RUN ${install} && apt-get clean && rm -rf /var/lib/apt/lists/*\n`;
  const context = Object.entries({
    Dockerfile: Buffer.from(`FROM ${base}\nUSER root\n${installing}${lines}`),
    ...files,
  });
  const hash = context.reduce((sum, [, body]) => sum.update(body), createHash('sha256'));
  const image = `${name}:${hash.digest('hex').slice(0, 12)}`;
  const images = new Images(engine);
  if (!(await images.has(image)))
    await images.build(
      image,
      context.map(([name, body]) => ({ name, mode: 0o644, body })),
      {},
    );
  return image;
}

export const QUIETLY = { step() {}, detail() {} };

export function baseImage() {
  return ensureBase(new Images(engine), QUIETLY);
}

/** `setup` builds it only on an engine that has a bridge. */
export async function firewallImage() {
  await ensureImage(new Images(engine), defaultImage('firewall'), QUIETLY);
  return defaultImage('firewall');
}

/** An image with only the packages that the docs ask of a custom one. */
export async function minimalImage() {
  return imageWith('computerd-test-minimal', await baseImage(), 'bash nodejs openbox socat tini xvfb');
}

const X_TOOLS = 'python3-tk python3-xlib scrot x11-apps x11-utils xclip xdotool xinput';

/** The default image with ordinary X tools. */
export function desktopToolsImage() {
  return imageWith('computerd-test-x-tools', defaultImage('computer'), X_TOOLS, 'USER box\n');
}

/** The same, with ffmpeg and with applications of several toolkits. */
export function applicationsImage() {
  const packages = `ffmpeg ${X_TOOLS} featherpad firefox-esr gdb libreoffice-calc libreoffice-gtk3 libreoffice-writer`;
  return imageWith('computerd-test-desktop', defaultImage('computer'), packages, 'USER box\n');
}

export const NODE_MANUAL = '/srv/node-manual';

/** The default image with Node's own manual, whose page on `fs` is a large and real one. */
export function nodeManualImage() {
  const unpack = `cd /tmp && apt-get update && apt-get download nodejs-doc && dpkg -x nodejs-doc*.deb doc`;
  const place = `mv doc/usr/share/doc/nodejs/api ${NODE_MANUAL} && sed -i '/fonts.googleapis/d' ${NODE_MANUAL}/*.html`;
  const lines = `RUN ${unpack} && ${place} && rm -rf /tmp/* /var/lib/apt/lists/*\nUSER box\n`;
  return imageWith('computerd-test-node-manual', defaultImage('computer'), '', lines);
}

export async function leftovers(instanceId, client = docker) {
  const filters = { label: [`computerd.instance=${instanceId}`] };
  const containers = await client.listContainers({ all: true, filters });
  const { Volumes } = await client.listVolumes({ filters });
  return { containers: containers.map(({ Id }) => Id), volumes: (Volumes ?? []).map(({ Name }) => Name) };
}

export async function removeAll(instanceId) {
  const { containers, volumes } = await leftovers(instanceId);
  for (const id of containers) await docker.getContainer(id).remove({ force: true });
  for (const name of volumes) await docker.getVolume(name).remove();
}
