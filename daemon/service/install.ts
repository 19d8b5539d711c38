import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { ComputerError, messageOf } from '../../src/protocol/errors.js';
import type { Warning } from '../../src/protocol/methods/daemon.js';
import { type Config, loadConfig } from '../config/config.js';
import { SERVICE_CONFIG, SERVICE_STATE_DIRECTORY } from '../config/state-directory.js';
import { MAIN, serviceFile } from '../setup/assets.js';
import { setup } from '../setup/setup.js';
import { type Progress, run, systemFacts } from '../setup/system.js';
import { awaitReady } from './ready.js';
import { dropIn, neverLowering } from './unit.js';

const NAME = 'computerd';

const FILES = {
  unit: '/etc/systemd/system/computerd.service',
  dropIn: '/etc/systemd/system/computerd.service.d/10-install.conf',
  sysusers: '/etc/sysusers.d/computerd.conf',
  sysctl: '/etc/sysctl.d/60-computerd.conf',
};

const SEE_JOURNAL = '`journalctl -u computerd` has its log.';

function requireSystemd(): void {
  const { hasSystemd, isRoot } = systemFacts();
  if (!hasSystemd)
    throw new ComputerError('capability-unavailable', 'This machine does not run systemd.', {
      hint: 'Have its own supervisor run `computerd serve`.',
    });
  if (!isRoot)
    throw new ComputerError('forbidden', 'Only root can change the service.', { hint: 'Run it again with sudo.' });
}

function write(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode: 0o644 });
}

/** Installs and starts the service. Run again, it restarts the service on this version and keeps the configuration. */
export async function install(progress: Progress): Promise<{ url: string; warnings: Warning[] }> {
  requireSystemd();
  const command = [process.execPath, MAIN];
  write(FILES.sysusers, serviceFile('computerd.sysusers'));
  await run(progress, 'systemd-sysusers', FILES.sysusers);
  await requireRunnable(command, progress);

  if (!existsSync(SERVICE_CONFIG)) write(SERVICE_CONFIG, serviceFile('config.json'));
  await run(progress, 'install', '-d', '-m', '750', '-g', NAME, dirname(SERVICE_CONFIG));
  await run(progress, 'chgrp', NAME, SERVICE_CONFIG);
  await run(progress, 'chmod', '640', SERVICE_CONFIG);
  // The service sees none of this shell's variables.
  const config = loadConfig(
    { config: SERVICE_CONFIG, stateDir: SERVICE_STATE_DIRECTORY },
    { DOCKER_CONTEXT: 'default' },
  );
  const { engines } = await setup(config, progress);
  const groupIds = engines.flatMap(({ host }) => grantAccess(host, progress));
  await ownDirectories(config, progress);
  await raiseLimits(progress);

  write(FILES.unit, serviceFile('computerd.service'));
  write(FILES.dropIn, dropIn(config, { command, groupIds }));
  progress.step('Starting the service.');
  await run(progress, 'systemctl', 'daemon-reload');
  await run(progress, 'systemctl', 'enable', NAME);
  return run(progress, 'systemctl', 'restart', NAME)
    .then(() => awaitReady(config))
    .catch((error: unknown) => Promise.reject(ComputerError.from(error).with({ hint: SEE_JOURNAL })));
}

/** The user, the configuration, the state and the Computers stay, so that installing again loses nothing. */
export async function uninstall(progress: Progress): Promise<{ removed: boolean }> {
  requireSystemd();
  const removed = existsSync(FILES.unit);
  if (removed) await run(progress, 'systemctl', 'disable', '--now', NAME);
  for (const path of Object.values(FILES)) rmSync(path, { force: true });
  await run(progress, 'systemctl', 'daemon-reload');
  return { removed };
}

async function requireRunnable(command: string[], progress: Progress): Promise<void> {
  const confined = [
    '--wait',
    '--pipe',
    '--quiet',
    '--collect',
    `--uid=${NAME}`,
    '--property=ProtectHome=yes',
    '--property=PrivateTmp=yes',
  ];
  await run({ ...progress, detail() {} }, 'systemd-run', ...confined, '--', ...command, '--version').catch(
    (cause: unknown) => {
      throw new ComputerError(
        'forbidden',
        `The service's user cannot run this Node, or read this package. ${messageOf(cause)}`,
        {
          hint: 'Install both outside of any home directory, such as under /usr/local, and run `computerd service install` from there.',
        },
      );
    },
  );
}

/** Returns the group that owns the engine's socket, or nothing if the engine is not reached through a Unix socket. */
function grantAccess(host: string, progress: Progress): number[] {
  if (!host.startsWith('unix://')) return [];
  const { gid } = statSync(host.slice('unix://'.length));
  progress.step(
    `Giving the service access to ${host}, through the group ${gid}. Access to the engine equals root on this host.`,
  );
  return [gid];
}

/**
 * Creates the state and store directories, and gives them to the service's user if root owns them, as after a restore.
 */
async function ownDirectories({ stateDir, store }: Config, progress: Progress): Promise<void> {
  for (const directory of store.type === 'disk' ? [stateDir, store.path] : [stateDir]) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    if (statSync(directory).uid === 0) await run(progress, 'chown', '-R', `${NAME}:`, directory);
  }
}

async function raiseLimits(progress: Progress): Promise<void> {
  const current = (name: string) => Number(readFileSync(`/proc/sys/${name.replaceAll('.', '/')}`, 'utf8'));
  const limits = neverLowering(serviceFile('computerd.sysctl'), current);
  write(FILES.sysctl, limits);
  for (const [, name = '', value = ''] of limits.matchAll(/^([\w.]+) = (\d+)$/gm)) {
    try {
      if (current(name) < Number(value)) writeFileSync(`/proc/sys/${name.replaceAll('.', '/')}`, value);
    } catch {
      progress.step(`${name} cannot be raised from here. Set it to ${value} on the engine's host.`);
    }
  }
}
