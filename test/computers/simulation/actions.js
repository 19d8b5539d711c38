// What happens to a Computer in a run. `gone` aborts when the daemon that took the command has crashed.
import { delay } from '../../../src/base/async.js';
import { ComputerError } from '../../../src/protocol/errors.js';
import { writeFile } from '../../support/memory/world.js';

export const USERS = ['ada', 'bo', 'cy'];

const ALLOWED = () => {};

/** Brings the old backend's files along, as a checkpoint does. */
function carrying(computer, { world, random }) {
  let checkpointId;
  return {
    async save(old) {
      const guest = world.containerOf(old)?.guest;
      if (!guest) throw new ComputerError('provider-failure', 'The guest is gone.');
      checkpointId = world.addCheckpoint(old, 'reprovision', [...guest.files.keys()]);
    },
    async fill(standby) {
      await world.fill(computer, standby, checkpointId);
      if (random.chance(0.2)) await standby.link.call('file.read', { path: '/missing', directory: '/', offset: 0 });
    },
  };
}

function harm(how) {
  return ({ lifecycle }, run) => {
    const container = lifecycle.guest && run.world.containerOf(lifecycle.guest);
    if (!container) return;
    run.harmed.add(container.guest.guestId);
    how(container, run.world);
  };
}

async function write({ lifecycle, record, activity }, run, gone) {
  const [name, endUse] = [`file-${run.random.next()}`, activity.begin('bot')];
  try {
    const backend = await lifecycle.wake();
    if (lifecycle.state === 'updating') return;
    await writeFile(backend, name);
    // The fence voids a call whose backend is being replaced, and so does not acknowledge it.
    if (gone.aborted || lifecycle.backend !== backend || lifecycle.state !== 'running') return;
    run.written.set(record.userId, [...(run.written.get(record.userId) ?? []), `/workspace/${name}`]);
  } finally {
    endUse();
  }
}

async function destroy({ lifecycle, record }, run) {
  if (!record.assignment) return;
  const { checkpointId } = await lifecycle.destroy({ force: false, purge: false }, ALLOWED);
  for (const path of run.world.checkpointOf(checkpointId)?.paths ?? []) run.destroyed.add(path);
}

/** Deletes the container and the volumes behind the daemon's back, which loses what no checkpoint has yet. */
function loseVolumes({ lifecycle, record, volumeSets: { current } }, run) {
  const { world } = run;
  if (!current || lifecycle.isChanging) return;
  const engine = world.engines.find(({ id }) => id === current.providerId);
  const container = engine.containers.get(current.id);
  if (container) run.harmed.add(container.guest.guestId);
  if (container) engine.kill(container);
  const saved = world.latestCheckpointOf(record)?.paths ?? [];
  for (const path of engine.volumes.get(current.id)?.keys() ?? []) if (!saved.includes(path)) run.forfeited.add(path);
  engine.volumes.delete(current.id);
}

export const ACTIONS = {
  write,
  'write again': write,
  'write once more': write,
  wait: () => delay(5000),
  'wait long': () => delay(25_000),
  rebind: ({ lifecycle }) => lifecycle.rebind(ALLOWED),
  hibernate: ({ lifecycle, record }, { random }) =>
    record.assignment && lifecycle.hibernate({ force: random.chance(0.3) }, ALLOWED),
  destroy,
  'lose the volumes': loseVolumes,
  assign: ({ lifecycle }) => lifecycle.assign({ force: false }, ALLOWED),
  reprovision: (computer, run) =>
    computer.lifecycle.renew({ reason: 'reprovisioned', ...carrying(computer, run) }, ALLOWED),
  move(computer, run) {
    const { lifecycle, record } = computer;
    const providerId = record.assignment?.providerId === 'two' ? 'one' : 'two';
    return lifecycle.move({ reason: 'reassigned', providerId, ...carrying(computer, run) }, ALLOWED);
  },
  kill: harm((container, world) => world.engines.find((one) => one.byId(container.containerId)).kill(container)),
  hang: harm(({ guest }) => {
    guest.isHung = true;
  }),
  'cut the link': harm(({ guest }) => guest.end()),
};
