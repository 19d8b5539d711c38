// Steps that `npm start`, `npm test` and `npm run bench` share. They run before any dependency is installed.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const INSTALLED_LOCK = 'node_modules/.installed-lock';

class StepFailed extends Error {}

/** Runs a program to its end, passing signals on. With `capture`, resolves to what it printed. */
export function run(program, args, { capture = false } = {}) {
  const child = spawn(program, args, { stdio: ['inherit', capture ? 'pipe' : 'inherit', 'inherit'] });
  const forward = (signal) => child.kill(signal);
  process.on('SIGINT', forward).on('SIGTERM', forward);
  let output = '';
  child.stdout?.on('data', (data) => {
    output += data;
  });
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => {
      process.off('SIGINT', forward).off('SIGTERM', forward);
      if (code === 0) resolve(output);
      else reject(new StepFailed(`${output}\`${[program, ...args].join(' ')}\` failed.`));
    });
  });
}

export function computerd(args, options) {
  return run(process.execPath, ['dist/daemon/main.js', ...args], options);
}

/** The last two flags undo what an npm that runs this script passes on. */
export function install() {
  console.error('Installing dependencies.');
  const flags = ['--include=dev', '--ignore-scripts', '--no-audit', '--no-fund', '--no-dry-run', '--no-global'];
  return run('npm', ['ci', ...flags]);
}

export function build() {
  console.error('Building.');
  return run(process.execPath, ['scripts/build.mjs']);
}

export async function installAndBuild() {
  const lock = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');
  if (!existsSync(INSTALLED_LOCK) || readFileSync(INSTALLED_LOCK, 'utf8') !== lock) {
    await install();
    writeFileSync(INSTALLED_LOCK, lock);
  }
  await build();
}

/** Runs `work` with an engine that has the image. An engine that had to be started for it is stopped afterwards. */
export async function withEngine(work) {
  const { engines } = JSON.parse(await computerd(['setup', '--json'], { capture: true }));
  try {
    await work();
  } finally {
    if (engines.some(({ started }) => started)) await computerd(['setup', '--stop-engine']);
  }
}

export async function main(steps) {
  try {
    await steps(process.argv.slice(2));
  } catch (error) {
    console.error(error instanceof StepFailed ? error.message : error);
    process.exitCode = 1;
  }
}
