import { Images } from '../../src/providers/docker/images.js';
import { hasBridge } from '../../src/providers/docker/network.js';
import type { Config } from '../config/config.js';
import { defaultImage } from './assets.js';
import { ensureEngine } from './engine.js';
import { ensureImage } from './image.js';
import type { Progress } from './system.js';

export interface SetupReport {
  image: string;
  engines: { providerId: string; host: string; version: string; started: boolean }[];
}

/** Makes sure that each configured engine answers and has the Computer image. Skips what is already done. */
export async function setup(config: Config, progress: Progress, { refresh = false } = {}): Promise<SetupReport> {
  const image = config.computer.image ?? defaultImage();
  const engines: SetupReport['engines'] = [];
  for (const provider of config.providers) {
    if (provider.type === 'kubernetes') {
      progress.step(`Skipping ${provider.id}: the nodes of a cluster pull the image themselves.`);
      continue;
    }
    const { engine, started } = await ensureEngine(provider, progress);
    const { docker, host, version } = await engine.connect();
    progress.step(`Using Docker ${version} at ${host}.`);
    const images = new Images(engine, progress.detail);
    await ensureImage(images, image, progress, refresh);
    if (await hasBridge(docker)) await ensureImage(images, defaultImage('firewall'), progress);
    engines.push({ providerId: provider.id, host, version, started });
  }
  return { image, engines };
}
