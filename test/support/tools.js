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
  install(prefix, [condaPackage]);
  return installed;
}

function install(prefix, packages) {
  console.error(`Installing ${packages.join(', ')} with micromamba.`);
  const args = ['create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...packages];
  execFileSync('micromamba', args, { stdio: ['ignore', 'ignore', 'inherit'] });
}

/** The directory with the oldest Python that the client supports, and the tools that check and build it. */
export function ensurePython() {
  const prefix = join(TOOLS, 'python');
  const packages = 'python=3.11 websockets ruff=0.16 mypy=2.3 hatchling python-build pytest pip'.split(' ');
  if (!existsSync(join(prefix, 'bin/pytest'))) install(prefix, packages);
  return join(prefix, 'bin');
}
