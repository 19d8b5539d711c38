/** An engine of computerd's own, for a machine where nothing else starts one. It leaves the host's network alone. */
import { spawn } from 'node:child_process';
import { closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { delay } from '../../src/base/async.js';
import { MINUTE_MS } from '../../src/base/units.js';
import { ComputerError } from '../../src/protocol/errors.js';
import { PRIVATE_ENGINE_HOST } from '../../src/providers/docker/endpoint.js';
import { Engine } from '../../src/providers/docker/engine.js';
import { SYSTEM_PATH } from './system.js';

const WAIT_MS_MAX = MINUTE_MS;
const POLL_MS = 100;

export interface EngineHome {
  /** Holds the socket and the pid file. */
  run: string;
  /** Holds images, volumes and the log. */
  data: string;
}

export const PRIVATE_ENGINE: EngineHome = {
  run: dirname(PRIVATE_ENGINE_HOST.slice('unix://'.length)),
  data: '/var/lib/computerd-engine',
};

const ISOLATED = ['dockerd', '--bridge=none', '--iptables=false', '--ip-forward=false', '--ip-masq=false'];

export function hostOf({ run }: EngineHome): string {
  return `unix://${run}/docker.sock`;
}

/** Resolves when the engine answers. It outlives this process. */
export async function startEngine(home: EngineHome, [program = '', ...args] = ISOLATED): Promise<void> {
  const logPath = join(home.data, 'engine.log');
  let ended = false;
  if (enginePid(home) === undefined) {
    mkdirSync(home.data, { recursive: true, mode: 0o700 });
    // The socket has its own permissions, which admit the group docker.
    mkdirSync(home.run, { recursive: true, mode: 0o755 });
    // If /run survived a reboot, these pid files would name unrelated processes.
    for (const stale of ['pid', 'exec/containerd/containerd.pid']) rmSync(join(home.run, stale), { force: true });
    writeFileSync(join(home.run, 'daemon.json'), '{}');
    const options = {
      'config-file': join(home.run, 'daemon.json'),
      'data-root': join(home.data, 'data'),
      'exec-root': join(home.run, 'exec'),
      pidfile: join(home.run, 'pid'),
      host: hostOf(home),
    };
    const log = openSync(logPath, 'w');
    const child = spawn(program, [...args, ...Object.entries(options).map(([name, value]) => `--${name}=${value}`)], {
      cwd: '/',
      env: { ...process.env, PATH: SYSTEM_PATH },
      stdio: ['ignore', log, log],
      detached: true,
    });
    closeSync(log);
    const end = () => {
      ended = true;
    };
    child.on('exit', end).on('error', end).unref();
  }
  if (await answersWithin(new Engine({ host: hostOf(home) }), () => ended)) return;
  throw new ComputerError('provider-unavailable', 'The private engine did not start.', {
    hint: `Its log is ${logPath}.`,
  });
}

export async function answersWithin(engine: Engine, isHopeless = () => false): Promise<boolean> {
  for (const deadline = Date.now() + WAIT_MS_MAX; Date.now() < deadline && !isHopeless(); await delay(POLL_MS)) {
    if (await engine.connect().catch(() => undefined)) return true;
  }
  return false;
}

/** Resolves to whether the engine was running. Its containers stop with it; images and volumes stay. */
export async function stopEngine(home: EngineHome): Promise<boolean> {
  const pid = enginePid(home);
  if (pid === undefined) return false;
  process.kill(pid, 'SIGTERM');
  for (const deadline = Date.now() + WAIT_MS_MAX; isEngine(pid, home); await delay(POLL_MS)) {
    if (Date.now() > deadline) throw new ComputerError('timeout', `The engine (process ${pid}) does not stop.`);
  }
  return true;
}

function enginePid(home: EngineHome): number | undefined {
  const pid = Number(readOrEmpty(join(home.run, 'pid')));
  return isEngine(pid, home) ? pid : undefined;
}

/** A pid file may outlive its process, and the number may since have gone to another. */
function isEngine(pid: number, home: EngineHome): boolean {
  return readOrEmpty(`/proc/${pid}/cmdline`).includes(`--host=${hostOf(home)}\0`);
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}
