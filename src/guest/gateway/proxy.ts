/** The HTTP proxy that the Computer's variables name. Unlike the name server, it serves every port, and addresses too. */
import { once } from 'node:events';
import type { Agent, IncomingMessage } from 'node:http';
import { connect } from 'node:net';
import { hostname } from 'node:os';
import type { Duplex } from 'node:stream';
import { messageOf } from '../../protocol/errors.js';
import { type Destination, normalHost, WEB_PORTS, withoutBrackets } from '../../protocol/hosts.js';
import { connectingAgent } from '../../wire/http-agent.js';
import { answerWith, type Caller, createRelayServer, headersOf, relay } from '../../wire/http-relay.js';
import { splice } from '../../wire/splice.js';
import type { Tunnels } from './tunnels.js';

/** Above the ports that Linux gives to outgoing connections. The browser has its own, so that the daemon can tell it. */
export const PROXY_PORTS = { commands: 61_080, browser: 61_081 };

export const OWN_NAMES = ['localhost', '127.0.0.1', '::1', '0.0.0.0', '.localhost', hostname()];

const isOwn = (host: string) =>
  /^(127\.[\d.]+|0\.0\.0\.0|\[::1?\]|(.*\.)?localhost)$/.test(host) || host === hostname();

type Open = (destination: Destination, sink?: Duplex) => Promise<Duplex>;

export async function startProxy(tunnels: Tunnels, kind: keyof typeof PROXY_PORTS): Promise<void> {
  const open: Open = async ({ host, port }, sink) => {
    if (!isOwn(host)) return tunnels.open({ host, port, isBrowser: kind === 'browser' }, sink);
    const address = host.endsWith('.localhost') ? 'localhost' : withoutBrackets(host);
    const socket = connect({ host: address, port, allowHalfOpen: true, noDelay: true });
    await once(socket, 'connect');
    return socket;
  };
  const agents = new WeakMap<Duplex, Agent>();
  const server = createRelayServer((request, caller) => {
    const agent = agents.get(request.socket) ?? agentFor(request.socket, open);
    agents.set(request.socket, agent);
    pass(request, caller, agent).catch((error: unknown) => answerWith(caller, 502, `${messageOf(error)}\n`));
  });
  server.on('connect', (request, socket, rest) => {
    socket.on('error', () => {}).unshift(rest);
    join(request, socket, open).catch((error: unknown) => answerWith(socket, 502, `${messageOf(error)}\n`));
  });
  await once(server.listen(PROXY_PORTS[kind], '127.0.0.1'), 'listening');
}

function destinationOf(text: string, usualPort: number): Destination {
  const [, name = '', port = usualPort] = /^(.*?)(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = normalHost(name);
  if (host && Number(port) >= 1 && Number(port) <= 65_535) return { host, port: Number(port) };
  throw new Error(`${JSON.stringify(text)} is not a host.`);
}

async function join({ url = '' }: IncomingMessage, socket: Duplex, open: Open): Promise<void> {
  const tunnel = await open(destinationOf(url, WEB_PORTS.https), socket);
  socket.write('HTTP/1.1 200 Connection established\r\n\r\n');
  splice(socket, tunnel);
}

async function pass(request: IncomingMessage, caller: Caller, agent: Agent): Promise<void> {
  const [, authority, path = ''] = /^http:\/\/(?:[^/?@]*@)?([^/?]+)(.*)$/i.exec(request.url ?? '') ?? [];
  if (!authority) return answerWith(caller, 400, 'This proxy takes http:// URLs, and CONNECT for all else.\n');
  const { host, port } = destinationOf(authority, WEB_PORTS.http);
  await relay(request, caller, { agent, host, port, path: path.replace(/^\/?/, '/'), headers: headersOf(request) });
}

/** A program's tunnels last as long as its own connection does. */
function agentFor(client: Duplex, open: Open): Agent {
  const agent = connectingAgent(({ host, port }) => open({ host: host ?? '', port: Number(port) }));
  client.once('close', () => agent.destroy());
  return agent;
}
