import type { Services } from '../wiring/types.js';
import { browserHandlers } from './browser.js';
import { checkpointHandlers } from './checkpoints.js';
import { computerHandlers } from './computer.js';
import { controlHandlers } from './control.js';
import { daemonHandlers } from './daemon.js';
import { desktopHandlers } from './desktop.js';
import { doctorHandlers } from './doctor.js';
import { forkHandlers } from './forks.js';
import { networkHandlers } from './network.js';
import { previewHandlers } from './previews.js';
import { processHandlers } from './processes.js';
import { runHandlers } from './runs.js';
import { terminalHandlers } from './terminals.js';
import { timelineHandlers } from './timeline.js';
import { tokenHandlers } from './tokens.js';
import type { Handlers } from './types.js';
import { viewerHandlers } from './viewer.js';
import { webhookHandlers } from './webhooks.js';
import { workspaceHandlers } from './workspace.js';

/** A method without a handler does not compile. */
export function createHandlers(services: Services): Handlers {
  return {
    ...computerHandlers(services),
    ...doctorHandlers(services),
    ...desktopHandlers(services),
    ...browserHandlers(services),
    ...processHandlers(services),
    ...terminalHandlers(services),
    ...networkHandlers(services),
    ...previewHandlers(services),
    ...controlHandlers(services),
    ...viewerHandlers(services),
    ...timelineHandlers(services),
    ...workspaceHandlers(services),
    ...runHandlers(services),
    ...checkpointHandlers(services),
    ...forkHandlers(services),
    ...tokenHandlers(services),
    ...webhookHandlers(services),
    ...daemonHandlers(services),
  };
}
