/** What `computerd doctor` checks on this machine. It needs no daemon, and changes nothing. */
import { accessSync, constants, existsSync, readFileSync, statfsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MiB } from '../../src/base/units.js';
import { ComputerError, codeOf } from '../../src/protocol/errors.js';
import type { Warning } from '../../src/protocol/methods/daemon.js';
import { type Check, checked } from '../../src/protocol/methods/doctor.js';
import { FORMAT_KEY } from '../../src/stores/format.js';
import { readWhole } from '../../src/stores/object-store.js';
import type { Config } from '../config/config.js';
import { STATE_FILES } from '../config/state-directory.js';
import { imageOn, openProviders } from '../wiring/providers.js';
import { openStore } from '../wiring/store.js';

const FREE_BYTES_MIN = 256 * MiB;

/**
 * All Computers run as one uid, so they share its inotify limits. Each Computer needs one instance, and one watch for
 * each directory in its roots.
 */
const INOTIFY_MIN = { max_user_instances: 128, max_user_watches: 65_536 };

/**
 * Pass `warnings` from the daemon if one is running. They replace the local probes, since the daemon may have another
 * configuration and other credentials.
 */
export async function checkHost(config: Config, warnings?: Warning[]): Promise<Check[]> {
  const found = warnings ?? [...(await probeEngines(config)), ...(await probeStore(config))];
  const unless = (name: string, warningName: string, fine: string) => {
    const those = found.filter((warning) => warning.name === warningName);
    return checked(
      name,
      those.length === 0,
      those.flatMap(({ message, hint }) => [message, hint ?? []].flat()).join(' ') || fine,
    );
  };
  const engine = unless('engine', 'engine-unreachable', 'It answers.');
  return [
    engine,
    engine.status === 'pass'
      ? unless('image', 'image-missing', 'None is known to be missing.')
      : checked('image', false, 'The engine cannot be asked.'),
    unless('limits', 'limits-unavailable', 'None is known to be missing.'),
    unless('network rules', 'network-unrestricted', 'None is known to have failed.'),
    unless('store', 'store-unavailable', 'It can be read.'),
    checkStateDirectory(config.stateDir),
    checkInotify(),
  ];
}

async function probeEngines(config: Config): Promise<Warning[]> {
  const providers = await openProviders(config, { instanceId: 'doctor', guestBundle: Buffer.alloc(0) });
  return (await Promise.all(providers.map((provider) => provider.check(imageOn(config)(provider.id))))).flat();
}

async function probeStore(config: Config): Promise<Warning[]> {
  const { store, stateDir } = config;
  const isNew = !existsSync(join(stateDir, STATE_FILES.database));
  try {
    // Opening a disk store would create its directory, so only the file is checked.
    const isThere =
      store.type === 'disk'
        ? existsSync(join(store.path, FORMAT_KEY))
        : await readWhole(await openStore(config), FORMAT_KEY);
    if (isThere || isNew) return [];
    throw new Error(`The store has lost its ${FORMAT_KEY}.`);
  } catch (error) {
    const { message, hint } = ComputerError.from(error);
    return [{ name: 'store-unavailable', message, hint, blocking: true }];
  }
}

function checkStateDirectory(directory: string): Check {
  const verdict = (passes: boolean, detail: string) => checked('state directory', passes, `${directory} ${detail}.`);
  try {
    accessSync(directory, constants.R_OK | constants.W_OK);
    const secrets = [STATE_FILES.adminToken, STATE_FILES.secretKey];
    const exposed = secrets.find(
      (name) => (statSync(join(directory, name), { throwIfNoEntry: false })?.mode ?? 0) & 0o077,
    );
    if (exposed) return verdict(false, `lets others read ${exposed}; give it the mode 600`);
    const { bavail, bsize } = statfsSync(directory);
    return verdict(bavail * bsize >= FREE_BYTES_MIN, `has ${Math.round((bavail * bsize) / MiB)} MiB free`);
  } catch (error) {
    return codeOf(error) === 'ENOENT'
      ? verdict(true, 'is made at the first start')
      : verdict(false, `cannot be used (${codeOf(error)})`);
  }
}

export function checkInotify(directory = '/proc/sys/fs/inotify'): Check {
  if (!existsSync(directory))
    return checked('inotify', true, 'This system has none; see to the limits on the host of the engine.');
  const limits = Object.entries(INOTIFY_MIN).map(([name, least]) => ({
    name,
    least,
    value: Number(readFileSync(join(directory, name), 'utf8')),
  }));
  const low = limits.filter(({ value, least }) => value < least);
  const raise = low.map(({ name, least }) => ` Raise fs.inotify.${name} to ${least} or more.`).join('');
  return checked(
    'inotify',
    low.length === 0,
    `${limits.map(({ name, value }) => `${name} is ${value}`).join(', ')}.${raise}`,
  );
}
