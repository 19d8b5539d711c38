// A terminal's echo, beside `docker exec -it` and beside the same exec through the engine's API.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { on } from 'node:events';
import { closeSync, writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { build } from 'esbuild';
import { engineHost } from '../support/engine.js';
import { elapsed, inTurns, REST_MS } from './timing.mjs';

/** The kernel's echo is off, so each key passes through the program. */
const ECHO = 'stty raw -echo; printf ready; cat';

/** V8 optimises a function only after thousands of calls, so the echo is timed on a young daemon and on a seasoned one. */
const WARM_UP_KEYS = [1000, 20_000];

async function echoOf(input, output) {
  const next = async () => Buffer.from(await output()).toString();
  for (let seen = ''; !seen.includes('ready'); ) seen += await next();
  return async () => {
    input.write('x');
    assert.equal(await next(), 'x');
  };
}

function chunksOf(stream) {
  const chunks = on(stream, 'data');
  return async () => (await chunks.next()).value[0];
}

/** `docker` needs a terminal of its own, which the guest's code can open. */
async function openPty() {
  const entryPoints = ['src/guest/processes/pty.ts'];
  const { outputFiles } = await build({ entryPoints, bundle: true, platform: 'node', format: 'esm', write: false });
  return (await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`)).openPty(['raw', '-echo']);
}

export async function measureEcho(host, rounds) {
  const bot = await host.open();
  await bot.terminal.open({ terminalId: 'echo', command: ECHO });
  let write;
  const next = () => new Promise((resolve) => (write = (key) => resolve({ value: Buffer.from(key) })));
  const upload = { [Symbol.asyncIterator]: () => ({ next }) };
  const items = bot.terminal.attach({ terminalId: 'echo' }, { upload });

  const container = await host.container();
  const { master, slave } = await openPty();
  const args = ['--host', engineHost, 'exec', '-it', container.id, 'bash', '-c', ECHO];
  const docker = spawn('docker', args, { stdio: [slave, slave, slave] });
  const screen = new ReadStream(master);
  const sides = [
    await echoOf({ write: (key) => writeSync(master, key) }, chunksOf(screen)),
    await echoOf({ write: (key) => write(key) }, async () => (await items.next()).value.bytes),
  ];
  const exec = await container.exec({ Cmd: ['bash', '-c', ECHO], AttachStdin: true, AttachStdout: true, Tty: true });
  const stream = await exec.start({ hijack: true, stdin: true, Tty: true });
  sides.push(await echoOf(stream, chunksOf(stream)));

  const rows = [];
  for (const keys of WARM_UP_KEYS) {
    for (const press of sides) for (let key = rows.at(-1)?.keys ?? 0; key < keys; key++) await press();
    const [command, ours, api] = await inTurns(sides, rounds, (press) => sleep(REST_MS).then(() => elapsed(press)));
    rows.push({ keys, ours, command, api });
  }
  await items.return();
  docker.kill('SIGKILL');
  for (const open of [stream, screen]) open.destroy();
  closeSync(slave);
  return rows;
}
