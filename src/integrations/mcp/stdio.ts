import { once } from 'node:events';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { ModelSession } from '../model-session.js';
import { createServer } from './server.js';

/** Serves until stdin ends or `stop` resolves. Calls in flight are then cancelled. */
export async function serveStdio(modelSession: ModelSession, version: string, stop: Promise<unknown>): Promise<void> {
  const server = createServer(modelSession, version);
  const ended = once(process.stdin, 'end');
  await server.connect(new StdioServerTransport());
  await Promise.race([ended, stop]);
  await server.close();
}
