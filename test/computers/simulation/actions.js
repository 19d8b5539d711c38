// What happens to a Computer in a run. `gone` aborts when the daemon that took the command has crashed.
import { delay } from '../../../src/base/async.js';
import { writeFile } from '../../support/memory/world.js';

export const USERS = ['ada', 'bo', 'cy'];

const ALLOWED = () => {};

/** Brings the old backend's files along, as a checkpoint does. */
function carrying({ world, random }) {
  let saved = new Map();
  return {
    async save(old) {
      saved = new Map(world.containerOf(old)?.guest.files);
    },
    async fill(standby) {
      for (const path of saved.keys()) await writeFile(standby, path.split('/').at(-1));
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

export const ACTIONS = {
  write,
  'write again': write,
  'write once more': write,
  wait: () => delay(5000),
  'wait long': () => delay(25_000),
  rebind: ({ lifecycle }) => lifecycle.rebind(ALLOWED),
  hibernate: ({ lifecycle, record }, { random }) =>
    record.assignment && lifecycle.hibernate({ force: random.chance(0.3) }, ALLOWED),
  destroy: ({ lifecycle, record }) => record.assignment && lifecycle.destroy({ force: false, purge: false }, ALLOWED),
  assign: ({ lifecycle }) => lifecycle.assign({ force: false }, ALLOWED),
  reprovision: ({ lifecycle }, run) => lifecycle.renew({ reason: 'reprovisioned', ...carrying(run) }, ALLOWED),
  move({ lifecycle, record }, run) {
    const providerId = record.assignment?.providerId === 'two' ? 'one' : 'two';
    return lifecycle.move({ reason: 'reassigned', providerId, ...carrying(run) }, ALLOWED);
  },
  kill: harm((container, world) => world.engines.find((one) => one.byId(container.containerId)).kill(container)),
  hang: harm(({ guest }) => {
    guest.isHung = true;
  }),
  'cut the link': harm(({ guest }) => guest.end()),
};
