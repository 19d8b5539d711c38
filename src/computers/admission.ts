import { checkAssignment } from '../fence/fence.js';
import type { Operation } from '../fence/operation.js';
import { abortable } from '../protocol/async.js';
import { ComputerError } from '../protocol/errors.js';
import type { Expectation, Revision, RevisionField } from '../protocol/revision.js';
import type { Backend } from './backend.js';
import { type Computer, checkExpectation } from './computer.js';
import type { Hooks } from './context.js';
import type { Desktop } from './desktops.js';

/** A call gives up if its backend or display is replaced this many times before it has even been admitted. */
const ATTEMPTS_MAX = 5;

interface Claim {
  botId: string;
  dependsOn: readonly RevisionField[];
  expect?: Expectation;
}

export interface Admitted {
  backend: Backend;
  desktop: Desktop;
  revision: Revision;
  release(): void;
}

/** Wakes the Computer, readies the tenant, and then admits the operation under the revision of that moment. */
export async function admit(computer: Computer, hooks: Hooks, operation: Operation, claim: Claim): Promise<Admitted> {
  const { lifecycle, fence, record } = computer;
  const { botId, dependsOn, expect } = claim;
  const step = <T>(name: string, work: Promise<T>) => {
    operation.step = name;
    return abortable(work, operation.signal);
  };

  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    checkAssignment(expect, record.assignment?.generation);
    const backend = await step('waking the Computer', lifecycle.wake());
    let desktop: Desktop;
    try {
      desktop = await step('starting the desktop', backend.desktops.open(botId));
      await step("restoring the Bot's files", hooks.prepare(backend, desktop.tenant));
    } catch (error) {
      if (operation.signal.aborted || lifecycle.backend === backend) throw error;
      continue;
    }

    // Nothing yields from here to the admission, so no change can slip in between.
    if (lifecycle.backend !== backend || backend.desktops.running(botId) !== desktop) continue;
    checkExpectation(computer, botId, expect);
    const revision = { backendGeneration: backend.generation, displayId: desktop.displayId };
    return { backend, desktop, revision, release: fence.admit({ operation, botId, dependsOn }) };
  }
  throw new ComputerError('updating', 'The Computer was replaced again and again while this call waited for it.');
}
