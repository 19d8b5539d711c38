import { DAEMON_FENCE_TOKEN } from '../../wire/control.js';
import type { Command } from '../../wire/processes.js';
import type { DiskGuard } from '../files/disk-guard.js';
import type { Gate } from '../gate.js';
import type { Handlers } from '../server.js';
import type { System } from '../system/system.js';
import type { BackgroundProcesses } from './background.js';
import { exec, notStarted } from './exec.js';
import type { Freezer } from './freezer.js';
import { blamingDisk, withoutWriting } from './shortages.js';
import type { Suspensions } from './suspensions.js';
import type { UserPath } from './user-path.js';

interface Parts {
  gate: Gate;
  disk: DiskGuard;
  freezer: Freezer;
  suspensions: Suspensions;
  processes: BackgroundProcesses;
  system: System;
  userPath: UserPath;
}

/** Gives the command its `PATH`. A Bot's command then waits until no checkpoint holds programs still. */
export async function readyToStart<Params extends Command>(
  { freezer, userPath }: Pick<Parts, 'freezer' | 'userPath'>,
  params: Params,
  signal: AbortSignal,
): Promise<Params> {
  const env = params.skipsProfile ? params.env : { PATH: await userPath.current(), ...params.env };
  if (params.fenceToken.key !== DAEMON_FENCE_TOKEN.key) await freezer.thawed(signal).catch(notStarted);
  return { ...params, env };
}

export function processHandlers(parts: Parts): Pick<Handlers, 'exec' | Extract<keyof Handlers, `process.${string}`>> {
  const { gate, disk, suspensions, processes } = parts;
  return {
    async exec(given, { signal, emit }) {
      const mayWrite = given.fenceToken.key === DAEMON_FENCE_TOKEN.key || (await disk.allowsWriting());
      const params = await readyToStart(parts, given, signal);
      const command = mayWrite ? params : withoutWriting(params);
      const ended = await gate.pass(params.fenceToken, signal, (turn) =>
        gate.awaited(turn, exec(command, turn, emit, suspensions)),
      );
      if (mayWrite) return ended;
      // The command may have deleted a system file, whose kept copy takes room too.
      await parts.system.save().catch(() => {});
      return blamingDisk(ended);
    },
    async 'process.launch'(given, { signal }) {
      const params = await readyToStart(parts, given, signal);
      await disk.requireRoom();
      return gate.pass(params.fenceToken, signal, (turn) => gate.awaited(turn, processes.launch(params, turn)));
    },
    'process.list': () => ({ processes: processes.list() }),
    'process.inspect': (params) => processes.inspect(params),
    'process.wait': (params, { signal }) => processes.wait(params, signal),
    async 'process.stop'(params, { signal }) {
      await gate.pass(params.fenceToken, signal, (turn) => processes.stop(params, turn));
      return {};
    },
  };
}
