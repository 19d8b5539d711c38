#!/usr/bin/env node
/** The program inside a Computer. It outlives the daemon, which reaches it through a relay to this socket. */
import './jitless.js';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { GUEST_SOCKET } from '../wire/guest.js';
import { enableScavenging } from '../wire/scavenge.js';
import { Tunnels } from './gateway/tunnels.js';
import { createHandlers } from './handlers.js';
import { GuestServer } from './server.js';

// With this title, a Bot's `pkill node` kills only the Bot's own programs.
process.title = 'computerd-guest';
enableScavenging();

const tunnels = new Tunnels();
const server = new GuestServer(createHandlers(tunnels), (channel) => tunnels.offer(channel));
rmSync(GUEST_SOCKET, { force: true });
createServer((socket) => server.serve(socket)).listen(GUEST_SOCKET);
