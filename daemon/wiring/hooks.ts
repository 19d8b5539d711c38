import type { Grafts } from '../../src/checkpoints/grafts.js';
import type { Hooks } from '../../src/computers/context.js';
import type { Backend } from '../../src/computers/link/backend.js';
import type { ProcessTable } from '../../src/processes/process-table.js';
import { messageOf } from '../../src/protocol/errors.js';
import { History } from '../../src/state/history.js';
import type { State } from '../../src/state/state.js';
import type { Services } from './types.js';

type Above = Pick<
  Services,
  'timeline' | 'gateway' | 'workspace' | 'browsers' | 'processes' | 'runs' | 'checkpoints' | 'automaticCheckpoints'
> & {
  grafts: Grafts;
  state: State;
  processTable: ProcessTable;
  /** A function, because `Computers` is constructed with these hooks and so does not exist yet. */
  computers(): Services['computers'];
};

/** Joins the Computers to the layers above them. */
export function createHooks({
  timeline,
  gateway,
  workspace,
  browsers,
  processes,
  processTable,
  runs,
  checkpoints,
  automaticCheckpoints,
  grafts,
  state,
  computers,
}: Above): Hooks {
  const computerOf = ({ userId, forkId }: Pick<Backend, 'userId' | 'forkId'>) => computers().of(userId, forkId);
  return {
    connect: (record, guest, terms) => gateway.connect(record, guest, terms),
    async prepare(backend, tenant) {
      await workspace.hooks.prepare(backend, tenant);
      await grafts.tried(await computerOf(backend), backend);
    },
    leasesChanged: (computer, change) => timeline.noteLeases(computer, change),
    keepsAwake: (record, botId) => processes.keepsAwake(record, botId),
    bound(backend) {
      workspace.hooks.bound(backend);
      processes.follow(backend);
      browsers.attach(backend);
    },
    async sync(backend, options) {
      const saving = browsers
        .saveLogins(backend)
        .catch((error: unknown) => `the browser's logins: ${messageOf(error)}`);
      const grafting = await computerOf(backend)
        .then((computer) => grafts.finish(computer, backend))
        .catch(messageOf);
      const installs = computerOf(backend)
        .then(({ installs }) => installs.save(backend))
        .catch((error: unknown) => `the system directories: ${messageOf(error)}`);
      const failures = [grafting, ...(await Promise.all([workspace.hooks.sync(backend, options), saving, installs]))];
      return failures.filter(Boolean).join('; ') || undefined;
    },
    checkpoint: async (backend, options) => automaticCheckpoints.take(await computerOf(backend), backend, options),
    latestCheckpoint: async (record) => (await checkpoints.latest(record))?.checkpointId,
    keepCheckpoint: (record, checkpointId) => checkpoints.keepPastDestroy(record, checkpointId),
    restore: (record, standby, checkpointId) =>
      checkpoints.holding(checkpointId, async () =>
        checkpoints.fill(await computerOf(record), standby, await checkpoints.get(record, checkpointId)),
      ),
    async destroyed(record, options) {
      const computer = computers().byId(record.id);
      if (computer) runs.cancelAll(computer);
      processes.forgetRestarts(record.id);
      if (options.purge) {
        processTable.clear(record.id);
        History.forget(state, record.id);
        await timeline.delete({ record });
      }
      // Checkpoints are purged first: their CheckpointStore uses the UserStore, which purging the roots discards.
      const purge = options.purge && !options.keepsStore;
      const purged = purge && checkpoints.purge(record);
      await Promise.resolve(purged).finally(() => workspace.hooks.destroyed(record, { purge }));
      if (purge) await browsers.purge(record);
    },
  };
}
