// Proxies on this machine, for injecting faults between real parts.
import { once } from 'node:events';
import { createServer as createHttpServer, request } from 'node:http';
import { connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { buffer, json } from 'node:stream/consumers';
import { createServer as createTlsServer } from 'node:tls';
import { onTestFinished } from 'vitest';
import { engineHost } from './engine.js';

function join(a, b) {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ]) {
    from
      .on('error', () => {})
      .on('close', () => to.destroy())
      .pipe(to);
  }
}

export async function listen(server, ...address) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(...address), 'listening');
  const cut = () => {
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => {
    server.close();
    cut();
  });
  return cut;
}

/** A way to the daemon whose connections can be cut. Those that are open while it `stalls` never pass another byte. */
export async function daemonProxy(url) {
  const sockets = [];
  let isStalled = false;
  const server = createServer((socket) => {
    if (isStalled) return socket.on('error', () => {});
    sockets.push(socket, connect(Number(new URL(url).port), '127.0.0.1'));
    join(...sockets.slice(-2));
  });
  const stalls = (does) => {
    isStalled = does;
    if (does) for (const socket of sockets) socket.unpipe();
  };
  const cut = await listen(server, 0, '127.0.0.1');
  return { url: `http://127.0.0.1:${server.address().port}`, cut, stalls };
}

/** The real engine, posing as one whose API versions run from `oldest` to `newest`. Its events keep only two fields. */
export async function posingEngine(realHost, path, { oldest, newest }) {
  const socketPath = realHost.slice('unix://'.length);
  const minor = (version) => Number(version.split('.')[1]);
  const versions = new Set();
  const accept = ({ url }) => {
    const [, version, rest] = /^(?:\/v([\d.]+))?(.*)$/.exec(url);
    if (version) versions.add(version);
    return !version || (minor(version) >= minor(oldest) && minor(version) <= minor(newest)) ? rest : undefined;
  };

  const server = createHttpServer((incoming, response) => {
    const path = accept(incoming);
    if (!path) return response.writeHead(400).end('{"message":"client version is not supported"}');
    const forwarded = request(
      { socketPath, path, method: incoming.method, headers: incoming.headers },
      async (answer) => {
        if (path === '/version') {
          return response.end(JSON.stringify({ ...(await json(answer)), ApiVersion: newest, MinAPIVersion: oldest }));
        }
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        if (!path.startsWith('/events')) return answer.pipe(response);
        createInterface(answer)
          .on('error', () => {})
          .on('line', (line) => {
            const { Action, Actor } = JSON.parse(line);
            response.write(`${JSON.stringify({ Action, Actor })}\n`);
          });
      },
    );
    response.on('close', () => forwarded.destroy());
    incoming.pipe(forwarded.on('error', () => response.destroy()));
  });
  server.on('upgrade', (incoming, socket, head) => passUpgrade(socketPath, accept(incoming), incoming, socket, head));
  return { host: `unix://${path}`, versions, cut: await listen(server, path) };
}

/** The real engine on a loopback port, so that it counts as remote. Its connections can be cut. */
export async function engineOnPort(realHost) {
  const server = createServer((socket) => join(socket, connect(realHost.slice('unix://'.length))));
  const cut = await listen(server, 0, '127.0.0.1');
  return { host: `tcp://127.0.0.1:${server.address().port}`, cut, server };
}

/** The real engine on a loopback port, for clients that show this certificate. */
export async function engineBehindTls(realHost, { cert, key }) {
  const server = createTlsServer({ cert, key, ca: cert, requestCert: true }, (socket) =>
    join(socket, connect(realHost.slice('unix://'.length))),
  );
  await listen(server, 0, '127.0.0.1');
  return `tcp://127.0.0.1:${server.address().port}`;
}

/**
 * The real engine, with changes. `onCreate` edits a container's configuration, or throws the engine's refusal. `onJson`
 * edits the answers of `/version` and `/info`, and each line of a build's.
 */
export async function editedEngine(realHost, path, { onCreate, onJson }) {
  const socketPath = realHost.slice('unix://'.length);
  const server = createHttpServer(async (incoming, response) => {
    let body = await buffer(incoming);
    if (onCreate && incoming.url.includes('/containers/create')) {
      const config = JSON.parse(body);
      try {
        onCreate(config);
      } catch ({ message }) {
        return response.writeHead(400).end(JSON.stringify({ message }));
      }
      body = JSON.stringify(config);
    }
    const headers = {
      host: 'engine',
      'content-type': incoming.headers['content-type'] ?? 'application/json',
      'x-registry-auth': incoming.headers['x-registry-auth'] ?? '',
    };
    const forwarded = request({ socketPath, path: incoming.url, method: incoming.method, headers }, async (answer) => {
      response
        .writeHead(answer.statusCode, { 'content-type': answer.headers['content-type'] ?? 'text/plain' })
        .flushHeaders();
      if (!onJson || !/\/(version|info|build)\b/.test(incoming.url)) return answer.on('error', () => {}).pipe(response);
      for await (const line of createInterface(answer)) response.write(`${JSON.stringify(onJson(JSON.parse(line)))}\n`);
      response.end();
    });
    response.on('close', () => forwarded.destroy());
    forwarded.on('error', () => response.destroy()).end(body);
  });
  server.on('upgrade', (incoming, socket, head) => passUpgrade(socketPath, incoming.url, incoming, socket, head));
  await listen(server, path);
  return `unix://${path}`;
}

function passUpgrade(socketPath, path, incoming, socket, head) {
  const upstream = connect(socketPath);
  const headers = Object.entries(incoming.headers).map(([name, value]) => `${name}: ${value}\r\n`);
  upstream.write(`POST ${path} HTTP/1.1\r\n${headers.join('')}\r\n`);
  upstream.write(head);
  join(socket, upstream);
}

/** A daemon that reaches its guests through the engine, so that killing the relay `socat` breaks a link. */
export async function startRemoteHost(startHost) {
  return startHost({ providers: [{ id: 'docker', host: (await engineOnPort(engineHost)).host }] });
}
