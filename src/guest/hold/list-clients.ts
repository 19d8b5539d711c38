import { SECOND_MS } from '../../base/units.js';
import { lineageOf, mainThreadMs, type ProcessFacts, uptimeMs } from '../processes/tree.js';
import type { XConnection } from '../x/connection.js';
import { connectedPids, isViewable, managedWindows, pidOf } from '../x/windows.js';
import type { XClient } from './decisions.js';
import type { Filter } from './filter.js';
import type { Recorder } from './recorder.js';
import { DESKTOP } from './request-effects.js';
import { isBareScript } from './scripts.js';

/**
 * A program with only a hidden window counts as starting while it is this young and has been busy this share of the
 * time.
 */
const STARTING = { ageMsMax: 60 * SECOND_MS, workingShare: 0.3 };

export interface ListClientsOptions {
  x: XConnection;
  recorder: Recorder;
  filter: Filter;
  panel?: { pid?: number };
  /** Whether the guest has started the process as a Bot's browser. */
  isBrowser(pid: number): boolean;
}

/**
 * `inUse` is the process that got the person's last input. `chosen` has all that they have used, and the focused one.
 */
interface Attention {
  inUse?: number;
  chosen: Set<number | undefined>;
}

/** Lists and classifies the clients of the X server. */
export async function listClients(
  { x, recorder, filter, panel, isBrowser }: ListClientsOptions,
  { inUse, chosen }: Attention,
): Promise<XClient[]> {
  const [pids, managed, { children }] = await Promise.all([
    connectedPids(x),
    managedWindows(x),
    x.ask<{ children: number[] }>((done) => x.client.QueryTree(x.root, done)),
  ]);
  const others = children.filter((window) => !recorder.history.get(x.ownerOf(window))?.isManager);
  const those = async (holds: (window: number) => Promise<unknown>) =>
    (await Promise.all(others.map(async (window) => ((await holds(window)) ? window : [])))).flat();
  const [shown, named] = await Promise.all([
    those((window) => isViewable(x, window)),
    those((window) => x.property(window, x.atoms.WM_CLASS)),
  ]);
  const withWindows = new Map(
    await Promise.all(
      [...managed, ...shown].map(async (window) => [x.ownerOf(window), await pidOf(x, window)] as const),
    ),
  );
  const starting = named.flatMap((window) =>
    lineageOf(pids.get(x.ownerOf(window)) ?? 0)
      .slice(0, 1)
      .filter(isStarting),
  );
  const programs = new Set(withWindows.values());
  const owners = new Set([...children, ...managed].map((window) => x.ownerOf(window)));
  const withBareConnection = new Set([...pids].flatMap(([id, pid]) => (owners.has(id) ? [] : pid)));

  return [...pids].flatMap(([id, connected]) => {
    if (id === DESKTOP) return [];
    const isFiltered = filter.carries(id);
    const lineage = lineageOf((isFiltered ? withWindows.get(id) : connected) ?? 0);
    // A shell in a terminal leads its own session, so the shell's commands do not count as helpers of the terminal.
    const kin = lineage.filter(({ session }) => session === lineage[0]?.session).map(({ pid }) => pid);
    const history = recorder.history.get(id);
    // A program that the person has used counts even with no window, since it may have closed its last and be exiting.
    const application =
      kin.find((pid) => programs.has(pid) || chosen.has(pid)) ?? (withWindows.has(id) ? id : undefined);
    return {
      id,
      pid: lineage[0]?.pid,
      application,
      isStarting: !application && !isFiltered && starting.some(({ pid }) => kin.includes(pid)),
      isInUse: application !== undefined && application === inUse,
      isUnchosenScript:
        !isFiltered &&
        connected !== undefined &&
        !(application && chosen.has(application)) &&
        isBareScript(connected, withBareConnection.has(connected)),
      isTrusted:
        history?.isManager ||
        (!isFiltered && [process.pid, panel?.pid ?? 0].includes(connected ?? -1)) ||
        kin.some(isBrowser),
      isFiltered,
      history,
    };
  });
}

function isStarting({ pid, startedAtMs }: ProcessFacts): boolean {
  const ageMs = uptimeMs() - startedAtMs;
  return ageMs < STARTING.ageMsMax && mainThreadMs(pid) > STARTING.workingShare * ageMs;
}
