import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ComputerError, messageOf } from '../../src/protocol/errors.js';
import type { Images } from '../../src/providers/docker/images.js';
import { defaultImage, imageSources } from './assets.js';
import { aptInstall, hasApt, isInstalled, type Progress, run, systemFacts } from './system.js';

const DEBIAN_RELEASE = 'trixie';
const REGISTRY_BASE = `debian:${DEBIAN_RELEASE}-slim`;
const BOOTSTRAPPED_BASE = `computerd-base:${DEBIAN_RELEASE}`;

/**
 * Builds the image if it is one of computerd's own, and pulls it otherwise. An image that the engine already has is
 * skipped, unless `refresh` is set.
 */
export async function ensureImage(images: Images, image: string, progress: Progress, refresh = false): Promise<void> {
  if (!refresh && (await images.has(image))) return;
  const kind = (['computer', 'firewall'] as const).find((one) => defaultImage(one) === image);
  if (!kind) {
    progress.step(`Pulling ${image}.`);
    return images.pull(image);
  }
  const base = await ensureBase(images, progress, refresh);
  progress.step(`Building ${image}. This may take a few minutes.`);
  await images.build(image, imageSources(kind), { BASE_IMAGE: base }, { nocache: refresh });
}

/** Resolves to the name of a Debian base image on the engine. */
export async function ensureBase(images: Images, progress: Progress, refresh = false): Promise<string> {
  for (const base of refresh ? [] : [REGISTRY_BASE, BOOTSTRAPPED_BASE]) if (await images.has(base)) return base;
  try {
    progress.step(`Pulling ${REGISTRY_BASE}.`);
    await images.pull(REGISTRY_BASE);
    return REGISTRY_BASE;
  } catch (error) {
    progress.detail(messageOf(error));
  }

  progress.step("No registry answers. Making the base image from Debian's packages instead.");
  await ensureBootstrapper(progress);
  const directory = await mkdtemp(join(tmpdir(), 'computerd-base-'));
  try {
    const tar = join(directory, 'base.tar');
    await run(progress, 'mmdebstrap', '--variant=minbase', DEBIAN_RELEASE, tar);
    await images.importRootFilesystem(BOOTSTRAPPED_BASE, tar);
    return BOOTSTRAPPED_BASE;
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

async function ensureBootstrapper(progress: Progress): Promise<void> {
  if (isInstalled('mmdebstrap')) return;
  const facts = systemFacts();
  if (facts.isRoot && hasApt(facts)) return aptInstall(progress, 'mmdebstrap', 'debian-archive-keyring');
  const load = `load the image from another machine: \`docker save ${REGISTRY_BASE} | ssh THIS-HOST docker load\``;
  throw new ComputerError(
    'provider-unavailable',
    `${REGISTRY_BASE} cannot be pulled, and mmdebstrap is not installed.`,
    {
      hint: hasApt(facts)
        ? `Run \`sudo apt-get install -y mmdebstrap debian-archive-keyring\`, or ${load}.`
        : `Please ${load}.`,
    },
  );
}
