// The two other ways to look and to act on a Bot's desktop, and the image that holds them.
import assert from 'node:assert/strict';
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { WebSocket } from 'ws';
import { defaultImage } from '../../dist/daemon/setup/assets.js';
import { execStream } from '../../dist/src/providers/docker/exec-stream.js';
import { imageWith } from '../support/engine.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

/** scrot, xdotool, and the resident server with the same sharp as the daemon's. */
export async function benchImage() {
  const options = { bundle: true, platform: 'node', external: ['bun:*', 'sharp'], write: false };
  const { outputFiles } = await build({ entryPoints: [here('resident/server.js')], ...options });
  const sharp = ['sharp', '@img', 'detect-libc', 'semver']
    .flatMap((name) => readdirSync(join('node_modules', name), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  const files = {
    'resident/server.cjs': Buffer.from(outputFiles[0].contents),
    ...Object.fromEntries(sharp.map((path) => [`resident/${path}`, readFileSync(path)])),
  };
  return imageWith('computerd-bench', defaultImage(), 'scrot xdotool', 'COPY resident /opt/resident\n', files);
}

/** One exec for each action. It goes through the engine's API, which spares it the start of the `docker` command. */
export function usualWay(container, display) {
  const run = async (...Cmd) => {
    const exec = await container.exec({ Cmd, Env: [`DISPLAY=${display}`], AttachStdin: true, AttachStdout: true });
    return buffer(execStream(await exec.start({ hijack: true, stdin: true })));
  };
  return {
    run,
    capture: () => run('scrot', '-'),
    click: ({ x, y }) => run('xdotool', 'mousemove', `${x}`, `${y}`, 'click', '1'),
    type: (text) => run('xdotool', 'type', '--delay', '12', '--', text),
  };
}

export async function startResident(container, display) {
  const relay = fork(here('resident/relay.mjs'), [container.id, display]);
  relay.on('exit', (code) => assert.equal(code, 0, 'The resident server has ended.'));
  const socket = new WebSocket(`ws://127.0.0.1:${(await once(relay, 'message'))[0]}`, { perMessageDeflate: false });
  await once(socket, 'open');
  const ask = async (request) => {
    socket.send(`${JSON.stringify(request)}\n`);
    return (await once(socket, 'message'))[0];
  };
  return {
    capture: () => ask({}),
    click: (click) => ask({ click }),
    async close() {
      socket.close();
      await once(relay, 'exit');
    },
  };
}
