// Programs that only the tests and the benchmark need.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const TOOLS = fileURLToPath(new URL('../../.tools', import.meta.url));

function onPath(program) {
  return process.env.PATH.split(delimiter)
    .map((directory) => join(directory, program))
    .find((path) => existsSync(path));
}

/** The program's path. One that is missing is installed from conda-forge; without micromamba it stays undefined. */
export function ensureProgram(program, condaPackage, version = '') {
  const prefix = join(TOOLS, program + version);
  const installed = onPath(program + version) ?? join(prefix, 'bin', program);
  if (existsSync(installed)) return installed;
  if (!onPath('micromamba')) return undefined;
  console.error(`Installing ${condaPackage} with micromamba.`);
  execFileSync(
    'micromamba',
    ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', condaPackage],
    {
      stdio: ['ignore', 'ignore', 'inherit'],
    },
  );
  return installed;
}
