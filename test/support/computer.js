// Things to do on a Computer, through its handle.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

export const text = (bytes) => Buffer.from(bytes).toString();

/** Runs a command that must succeed, and resolves to its output. */
export async function sh(bot, command, options) {
  const { exitCode, stdout, stderr } = await bot.exec.run({ command, ...options });
  if (exitCode !== 0) throw new Error(`\`${command}\` ended with ${exitCode}: ${text(stderr)}`);
  return text(stdout).trim();
}

/** A stored file's text, or else the status. */
export async function stored(bot, path) {
  const result = await bot.workspace.read({ root: { kind: 'bot-files' }, path });
  return result.status === 'ok' ? text(result.bytes) : result.status;
}

const bundles = new Map();

/** Starts a program from `inside/` in the background, and resolves to the first line that it prints. */
export async function startInside(bot, program, args = [], options = {}) {
  const entryPoints = [fileURLToPath(new URL(`inside/${program}.js`, import.meta.url))];
  if (!bundles.has(program)) {
    bundles.set(program, build({ entryPoints, bundle: true, platform: 'node', external: ['bun:*'], write: false }));
  }
  const script = `d=$(mktemp -d); cat >$d/${program}.cjs; : >$d/out
    node $d/${program}.cjs "$@" >>$d/out 2>&1 &
    until [ -s $d/out ]; do sleep 0.02; done; head -n 20 $d/out`;
  const stdin = (await bundles.get(program)).outputFiles[0].contents;
  const { stdout } = await bot.exec.run({
    executable: 'bash',
    args: ['-c', script, '-', ...args.map(String)],
    stdin,
    ...options,
  });
  const [word, ...rest] = text(stdout).split('\n')[0].split(' ');
  if (word !== 'ready') throw new Error(`${program} did not start: ${text(stdout)}`);
  return rest.join(' ');
}

/** Shows a page in Chromium, filling the screen, and resolves to a function that evaluates JavaScript in it. */
export async function openPage(bot, html, flags = ['--kiosk']) {
  const port = await startInside(bot, 'page', flags, { env: { PAGE: html } });
  const url = `localhost:${port}/evaluate`;
  const evaluate = async (code) => JSON.parse(await sh(bot, `curl -sS --data-binary @- ${url}`, { stdin: code }));
  return Object.assign(evaluate, { url });
}

/** Opens a terminal, and resolves to its window once that has the focus and its command runs. */
export async function openTerminal(bot, command, title = 'terminal', place = '+0+0') {
  const script = `up=$(mktemp -u); xterm -T "$TITLE" -geometry 60x20${place} -e bash -c "touch $up; $COMMAND" &
    until [ -e $up ]; do sleep 0.02; done`;
  await sh(bot, script, { env: { COMMAND: command, TITLE: title } });
  return focusedWindow(bot, title);
}

/** Waits until a window with this title has the focus. */
export async function focusedWindow(bot, title) {
  for (const deadline = Date.now() + 30_000; ; ) {
    const { windows } = await bot.window.list();
    const found = windows.find((window) => window.focused && window.title === title);
    if (found) return found;
    if (Date.now() > deadline) throw new Error(`${title} has no focus among ${JSON.stringify(windows)}`);
    await sleep(20);
  }
}

export const act = (bot, ...actions) => bot.input.act({ actions });
export const type = (text) => ({ type: 'type', text });
export const key = (keys) => ({ type: 'key', keys });
export const click = (x, y, more) => ({ type: 'click', x, y, ...more });

/** The keys that `inside/window.js` has read: when, by the machine's monotonic clock, and with which modifiers. */
export async function keyLog(bot, path) {
  const lines = (await sh(bot, `cat ${path} 2>/dev/null || true`, { maxOutputBytes: 2 ** 24 }))
    .split('\n')
    .filter(Boolean);
  return lines
    .map((line) => line.split(' '))
    .map(([at, keycode, state]) => ({ at: BigInt(at), keycode: Number(keycode), state: Number(state) }));
}

export const stateOf = async (bot) => (await bot.computer.get()).state;

/** A round of ordinary work, which must not time out. */
export async function work(bot) {
  for (let round = 0; round < 10; round++) {
    assert.equal(await sh(bot, `echo ${round}`), `${round}`);
    await bot.screen.capture();
  }
}

/** The guest's process id, in a command. The command's parent is the guest's launcher. */
export const GUEST_PID = '$(cut -d " " -f 4 /proc/$PPID/stat)';
