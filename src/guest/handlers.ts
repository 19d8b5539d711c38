import { randomUUID } from 'node:crypto';
import { untilAborted } from '../base/async.js';
import { SECOND_MS } from '../base/units.js';
import type { GuestEvent } from '../wire/calls.js';
import { PROTOCOL_LEVEL } from '../wire/guest.js';
import { AccessibilityBus } from './accessibility/bus.js';
import { Browsers } from './browser/browsers.js';
import { browserHandlers } from './browser/handlers.js';
import { installOpener } from './browser/opener.js';
import { Desktops } from './desktop/desktops.js';
import { Displays } from './desktop/displays.js';
import { desktopHandlers } from './desktop/handlers.js';
import { examine } from './doctor.js';
import { DiskGuard } from './files/disk-guard.js';
import { editWith } from './files/edit.js';
import { rootHandlers } from './files/handlers.js';
import { listDirectory, readFile, writeFile } from './files/live.js';
import { Roots } from './files/roots.js';
import { focusedField } from './focused-field.js';
import { Gate } from './gate.js';
import { Gateway, setProxyVariables } from './gateway/gateway.js';
import type { Tunnels } from './gateway/tunnels.js';
import { Handover } from './handover.js';
import { announceFolders, makeWayFor } from './home-folders.js';
import { BackgroundProcesses } from './processes/background.js';
import { Freezer } from './processes/freezer.js';
import { processHandlers, readyToStart } from './processes/handlers.js';
import { Pauser } from './processes/pauser.js';
import { openPort } from './processes/ports.js';
import { noteDiskKill, withoutWriting } from './processes/shortages.js';
import { Suspensions } from './processes/suspensions.js';
import { killAll, type ProcessFacts, userProcesses } from './processes/tree.js';
import { UserPath } from './processes/user-path.js';
import type { Handlers } from './server.js';
import { setRegion } from './system/region.js';
import { System } from './system/system.js';
import { terminalHandlers } from './terminals/handlers.js';
import { Terminals } from './terminals/terminals.js';
import { treeHandlers } from './trees/handlers.js';

/** How long programs get to save their work before an orderly stop. */
const QUIESCE_GRACE_MS = 5 * SECOND_MS;

export function createHandlers(tunnels: Tunnels): Handlers {
  const guestId = randomUUID();
  // Events are dropped while no daemon listens. That is safe: a daemon that binds lists the desktops and scans every
  // root.
  let listener: ((event: GuestEvent) => void) | undefined;
  const report = (event: GuestEvent) => listener?.(event);
  const roots = new Roots(report);
  const gate = new Gate();
  const suspensions = new Suspensions();
  const processes = new BackgroundProcesses(gate, suspensions, (process) =>
    report({ type: 'process-exited', process }),
  );
  const terminals = new Terminals(suspensions);
  const userPath = new UserPath();
  const accessibility = new AccessibilityBus();
  const browsers = new Browsers();
  browsers.jars.on('changed', () => report({ type: 'logins-changed' }));
  // SIGCONT means that a command had stopped the guest, perhaps along with every other process. So each process is
  // stopped or continued again, as the suspensions require.
  process.on('SIGCONT', () => suspensions.reassert());
  const displays = new Displays({ userPath, accessibility });
  const desktops = new Desktops(report, {
    gate,
    suspensions,
    displays,
    accessibility,
    isBrowser: (pid) => browsers.hasSession(pid),
  });
  installOpener(desktops, browsers);
  const handover = new Handover(gate, desktops, processes, suspensions);
  const isDisplay = (pid: number) =>
    pid === accessibility.pid || [displays, ...desktops.list()].some((one) => one.pids().includes(pid));
  // Browsers are not frozen: they write only their profile, which no checkpoint includes, and downloads.
  const isSpared = ({ pid, session }: ProcessFacts) => isDisplay(pid) || browsers.hasSession(session);
  const freezer = new Freezer(suspensions, isSpared);
  const programs = () => userProcesses().flatMap(({ pid }) => (isDisplay(pid) ? [] : [pid]));
  const disk = new DiskGuard(() => {
    noteDiskKill();
    return killAll(programs);
  });
  const system = new System(disk, freezer, (installed) => report({ type: 'installed', installed }));
  const gateway = new Gateway(tunnels);
  const write: Handlers['file.write'] = async (params, call) => {
    await freezer.thawed(call.signal);
    const upload = gated(call.upload, () => freezer.thawed(call.signal).then(() => disk.requireRoom()));
    const written = await writeFile(params, { ...call, upload });
    // If a freeze began meanwhile, its checkpoint may lack this write and replace these volumes. So the answer waits.
    await freezer.thawed(call.signal);
    return written;
  };

  return {
    hello: () => ({ level: PROTOCOL_LEVEL, guestId }),
    async bind({ control, disk: limits }) {
      disk.configure(limits);
      await handover.apply(control);
      return { desktops: desktops.listOpen().map(({ key, displayId, size }) => ({ key, displayId, size })) };
    },
    async 'control.set'(control) {
      await handover.apply(control);
      return {};
    },
    async 'disk.measured'({ usedBytes }) {
      await disk.noteMeasured(usedBytes);
      return {};
    },
    events(_, { emit, signal }) {
      listener = (event) => void emit(event).catch(() => {});
      return untilAborted(signal);
    },
    async quiesce() {
      await gate.close();
      await browsers.closeAll();
      terminals.hangUpAll();
      // The displays stay up, since a program that loses its display exits without saving.
      await suspensions.terminate(programs, QUIESCE_GRACE_MS);
      return {};
    },

    'home.makeWay'({ mounts }) {
      makeWayFor(mounts);
      return {};
    },

    async 'desktop.prepare'({ number, size, hasGateway }) {
      if (hasGateway) setProxyVariables();
      announceFolders();
      await Promise.all([displays.prepare(number, size), system.restore()]);
      return {};
    },
    async 'desktop.open'(params) {
      announceFolders();
      const desktop = await desktops.open(params);
      await handover.follow(desktop);
      // The daemon does not know this desktop yet, so it would have ignored a `desktop-closed` event for it.
      desktop.closed.throwIfAborted();
      return { displayId: desktop.displayId };
    },
    async 'desktop.close'({ displayId }) {
      await desktops.close(displayId, ({ key }) => browsers.close(key));
      return {};
    },

    async 'field.focused'({ displayId }, { signal }) {
      const desktop = desktops.get(displayId);
      return { field: await focusedField(desktop, browsers.running(desktop.key), signal) };
    },

    async 'system.prepare'(region) {
      await system.restore();
      void userPath.current();
      await setRegion(region);
      return system.installed;
    },
    'system.save': () => system.save().then(() => system.installed),
    'system.list': () => system.installed,

    'file.read': readFile,
    'file.write': write,
    'file.edit': editWith(write),
    'file.list': listDirectory,
    'port.open': openPort,
    'gateway.lane': ({ id, token }) => tunnels.openLane(id, token).then(() => ({})),
    'gateway.configure': (settings) => gateway.configure(settings).then(() => ({})),

    freeze: (_, { signal, emit }) => freezer.freeze(signal, () => emit({})),
    ...processHandlers({ gate, disk, freezer, suspensions, processes, system, userPath }),
    ...terminalHandlers(terminals, gate, async (params, signal) => {
      const ready = await readyToStart({ freezer, userPath }, params, signal);
      return (await disk.allowsWriting()) ? ready : withoutWriting(ready);
    }),
    ...desktopHandlers(desktops, gate),
    ...treeHandlers({ freezer, disk }),
    ...rootHandlers(roots, { pauser: new Pauser(suspensions, isSpared), disk }),
    ...browserHandlers(browsers, desktops, gate),
    doctor: (params) => examine({ desktops, browsers, roots }, params),
  };
}

/** Awaits `gate` before each chunk, and before their end. */
async function* gated<T>(chunks: AsyncIterable<T>, gate: () => Promise<void>): AsyncGenerator<T> {
  for await (const chunk of chunks) yield await gate().then(() => chunk);
  await gate();
}
