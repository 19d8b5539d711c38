import { join } from 'node:path';
import { expect } from 'vitest';
import { removeAll } from '../support/engine.js';

/** Restores the backup as if on another machine: in a new directory, and with none of the volumes. */
export async function moveTo(host, backup) {
  await host.stop();
  await removeAll(host.instanceId);
  host.stateDir = join(host.directory, 'moved');
  expect(await host.cli(['restore', backup])).toMatchObject({ code: 0 });
  await host.start();
}
