import { once } from 'node:events';
import { serveStdio as serve } from '@modelcontextprotocol/server/stdio';
import type { ModelSession } from '../model-session.js';
import { LongCalls } from './long-calls.js';
import { createServer } from './server.js';

/** Serves until stdin ends or `stop` resolves. Calls in flight are then cancelled. */
export async function serveStdio(modelSession: ModelSession, version: string, stop: Promise<unknown>): Promise<void> {
  const longCalls = new LongCalls();
  const ended = once(process.stdin, 'end');
  const served = serve(() => createServer({ modelSession, longCalls }, version));
  await Promise.race([ended, stop]);
  longCalls.close();
  await served.close();
}
