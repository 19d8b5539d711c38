import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { untilAborted } from '../protocol/async.js';
import { SECOND_MS } from '../protocol/limits.js';
import type { GuestEvent } from '../wire/calls.js';
import { PROTOCOL_LEVEL } from '../wire/guest.js';
import { Desktops } from './desktop/desktops.js';
import { bytesOf, statOf, typeOf } from './files/inspect.js';
import { replace } from './files/replace.js';
import { Roots, STAGING } from './files/roots.js';
import { describe, scan } from './files/scan.js';
import { exec } from './processes/exec.js';
import { terminate, userProcesses } from './processes/tree.js';
import type { Handlers } from './server.js';

/** How long programs get to save their work before an orderly stop. */
const QUIESCE_GRACE_MS = 5 * SECOND_MS;

/** For output and events: if the channel has closed, the call's signal says so. */
const unheard = () => {};

export function createHandlers(): Handlers {
  const guestId = randomUUID();
  // An event without a listener is dropped: a host that binds asks for the desktops and scans every root.
  let listener: ((event: GuestEvent) => void) | undefined;
  const report = (event: GuestEvent) => listener?.(event);
  const desktops = new Desktops(report);
  const roots = new Roots(report);

  return {
    hello: () => ({ level: PROTOCOL_LEVEL, guestId }),
    bind: () => ({ desktops: desktops.list().map(({ key, displayId, size }) => ({ key, displayId, size })) }),
    events(_, { emit, signal }) {
      listener = (event) => void emit(event).catch(unheard);
      return untilAborted(signal);
    },
    async quiesce() {
      // The displays stay up, since a program that loses its display exits without saving.
      const programs = () => {
        const spared = desktops.list().flatMap((desktop) => desktop.pids());
        return userProcesses().flatMap(({ pid }) => (spared.includes(pid) ? [] : [pid]));
      };
      await terminate(programs, QUIESCE_GRACE_MS);
      return {};
    },

    'desktop.open': async (params) => ({ displayId: (await desktops.open(params)).displayId }),
    async 'desktop.close'({ displayId }) {
      const desktop = desktops.get(displayId);
      desktop.close();
      await desktop.exited;
      return {};
    },

    'screen.pull': async ({ displayId, after }, { emit }) => ({
      serial: await desktops.get(displayId).framebuffer.pull(after, emit),
    }),
    async 'screen.wait'({ displayId, after }, { signal }) {
      await desktops.get(displayId).framebuffer.waitForDamage(after, signal);
      return {};
    },
    'screen.cursor': async ({ displayId }) => ({ cursor: await desktops.get(displayId).framebuffer.cursor() }),

    async 'input.act'({ displayId, steps }, { signal }) {
      await desktops.get(displayId).hands.act(steps, { signal, guard: () => signal.throwIfAborted() });
      return {};
    },

    exec: (params, { signal, emit }) => exec(params, signal, (chunk) => void emit(chunk).catch(unheard)),

    'root.open': async ({ mount }) => ({ marker: await roots.open(mount) }),
    async 'root.mark'({ mount, marker }) {
      await roots.mark(mount, marker);
      return {};
    },
    async 'root.scan'({ mount, scopes }, { emit }) {
      const scanned = await scan(await roots.directoryOf(mount), scopes, emit);
      await roots.directoryOf(mount);
      return { scopes: scanned };
    },
    async 'root.describe'({ mount, paths }) {
      const described = await describe(await roots.directoryOf(mount), paths);
      await roots.directoryOf(mount);
      return described;
    },
    async 'root.read'({ mount, path, size }, { emit }) {
      const absolute = join(await roots.directoryOf(mount), path);
      const stats = await statOf(absolute);
      for await (const chunk of bytesOf(absolute, stats && typeOf(stats), size)) await emit(chunk);
      return {};
    },
    async 'root.replace'({ mount, path, expected, content }, { upload }) {
      await replace(join(await roots.directoryOf(mount), path), {
        expected,
        content,
        upload,
        stagingDirectory: STAGING,
      });
      return {};
    },
  };
}
