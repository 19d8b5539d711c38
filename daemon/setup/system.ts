import { spawn } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { ComputerError } from '../../src/protocol/errors.js';

const LAST_LINES = 12;

/** The engine and its helpers are in `sbin`, which not every `PATH` has. */
export const SYSTEM_PATH = [process.env.PATH, '/usr/local/sbin', '/usr/sbin', '/sbin'].filter(Boolean).join(delimiter);

export interface Progress {
  /** Something that is about to be done, or has been found. */
  step(text: string): void;
  /** A line from a program that is at work. */
  detail(line: string): void;
}

export interface SystemFacts {
  isRoot: boolean;
  /** `ID` and `ID_LIKE` from os-release. */
  distributions: string[];
  hasSystemd: boolean;
  hasEngine: boolean;
}

export function systemFacts(): SystemFacts {
  const release = existsSync('/etc/os-release') ? readFileSync('/etc/os-release', 'utf8') : '';
  return {
    isRoot: process.getuid?.() === 0,
    distributions: [...release.matchAll(/^ID(?:_LIKE)?="?([^"\n]*)/gm)].flatMap(([, ids = '']) => ids.split(' ')),
    hasSystemd: existsSync('/run/systemd/system'),
    hasEngine: isInstalled('dockerd'),
  };
}

export function hasApt({ distributions }: SystemFacts): boolean {
  return distributions.includes('debian') || distributions.includes('ubuntu');
}

export function isInstalled(program: string): boolean {
  return SYSTEM_PATH.split(delimiter).some((directory) => existsSync(join(directory, program)));
}

export async function run(progress: Progress, program: string, ...args: string[]): Promise<void> {
  const env = { ...process.env, PATH: SYSTEM_PATH, DEBIAN_FRONTEND: 'noninteractive' };
  const child = spawn(program, args, { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const lines: string[] = [];
  for (const input of [child.stdout, child.stderr]) {
    createInterface({ input }).on('line', (line) => {
      lines.push(line);
      progress.detail(line);
    });
  }
  const code = await new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  if (code === 0) return;
  throw new ComputerError(
    'provider-failure',
    [`\`${program} ${args.join(' ')}\` failed:`, ...lines.slice(-LAST_LINES)].join('\n'),
  );
}

export async function aptInstall(progress: Progress, ...packages: string[]): Promise<void> {
  progress.step(`Installing ${packages.join(' and ')} with apt-get.`);
  // A third party's source that is down must not keep the distribution's own packages from being installed.
  await run(progress, 'apt-get', 'update').catch((error: Error) => progress.detail(error.message));
  await run(progress, 'apt-get', 'install', '-y', '--no-install-recommends', ...packages);
}
