import { deliver } from '../../src/fence/operation.js';
import { browserHandlers } from './browser.js';
import { computerHandlers } from './computer.js';
import { controlHandlers } from './control.js';
import { desktopHandlers } from './desktop.js';
import { processHandlers } from './processes.js';
import { runHandlers } from './runs.js';
import type { Handlers } from './types.js';
import { endLeasesOf, viewerHandlers } from './viewer.js';
import { workspaceHandlers } from './workspace.js';

/** A method without a handler does not compile. */
export const handlers: Handlers = {
  ...computerHandlers,
  ...desktopHandlers,
  ...browserHandlers,
  ...processHandlers,
  ...controlHandlers,
  ...viewerHandlers,
  ...workspaceHandlers,
  ...runHandlers,
  async 'token.create'({ tokens, purges }, params) {
    // News of an earlier purge would revoke the new token, if it came afterwards.
    if (params.userId !== undefined) await purges.follow();
    return tokens.create(params);
  },
  'token.list': ({ tokens }, filter) => ({ tokens: tokens.list(filter) }),
  async 'token.revoke'({ tokens, links, computers }, { id }) {
    const issued = links.issuedBy(id);
    tokens.revoke(id);
    await Promise.all(issued.map((link) => endLeasesOf(link, computers)));
    return {};
  },
  async 'events.watch'({ events, operation, sink }, filter) {
    for await (const event of events.watch(filter, operation.signal)) await deliver(sink, event);
    return {};
  },
  'daemon.status': ({ status }) => status(),
  'daemon.drain': ({ drain, operation }, params) => drain.begin(params, operation.signal),
  'daemon.resume'({ drain }) {
    drain.end();
    return {};
  },
  'audit.list': ({ audit }, filter) => ({ entries: audit.list(filter) }),
};
