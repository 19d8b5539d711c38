// Users work while the daemon, the engine, containers, guests and X servers are killed at random. It uses an engine of its own.

import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { firewallImage, leftovers, minimalImage } from '../support/engine.js';
import { Host } from '../support/host.js';
import { randomFrom } from '../support/random.js';
import { SecondEngine } from '../support/second-engine.js';
import { draw } from './draw.mjs';
import { faultsOn } from './faults.mjs';
import { User } from './user.mjs';

/** A new daemon has fresh memory and descriptors, so one daemon lasts for this last share of the time. */
const UNKILLED_SHARE = 0.5;
const SHOWN_PARTS = 6;

/** Its two volumes, and its mark. */
const SPARE_VOLUMES = 3;

const option = (value) => ({ type: 'string', default: value });
const { values } = parseArgs({ options: { minutes: option('10'), users: option('20'), seed: option('1') } });
const [minutes, userCount] = [Number(values.minutes), Number(values.users)];
assert(minutes >= 2 && minutes <= 240, '--minutes must be from 2 to 240');
assert(Number.isInteger(userCount) && userCount > 0 && userCount <= 200, '--users must be from 1 to 200');

/**
 * The heap has the list of the Users' files, which grows throughout. Resident memory takes some minutes to level off, so only a
 * long run can hold it to less.
 */
const GROWTH_MAX = { heap: 1.2, resident: minutes >= 30 ? 1.1 : 1.2 };

const counts = {};
const count = (name) => {
  counts[name] = (counts[name] ?? 0) + 1;
};
const descriptorsOf = (host) => readdirSync(`/proc/${host.process.pid}/fd`).length;

async function eventually(check) {
  for (const deadline = Date.now() + 120_000; ; await sleep(500)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Resolves to the last daemon's memory, sampled between the faults. */
async function wreak(host, engine, over) {
  const random = randomFrom(1000 * values.seed).next;
  const faults = faultsOn(host, engine, random);
  const [startedAt, samples] = [Date.now(), []];
  const elapsed = () => (Date.now() - startedAt) / (minutes * 60_000);
  // Each kind comes once before any is drawn.
  for (const first = Object.keys(faults); elapsed() < 1 && !over.aborted; await sleep(1000 + 6000 * random())) {
    if (elapsed() > 1 - UNKILLED_SHARE) delete faults.daemon;
    const [name, act] = first[0] in faults ? [first[0], faults[first.shift()][1]] : draw(faults, random);
    if (await act()) count(`killed: ${name}`);
    if (!faults.daemon) samples.push(await host.metrics());
  }
  return samples;
}

/** The lowest memory in each of `count` equal parts of the samples. Lows are nearest to a collection. */
function lowsOf(samples, kind, count) {
  const bytes = samples.map((sample) => sample[`memory_bytes{kind="${kind}"}`]);
  const cut = (part) => Math.round((part * bytes.length) / count);
  return Array.from({ length: count }, (_, part) => Math.min(...bytes.slice(cut(part), cut(part + 1))));
}

/** The last third of the samples against the middle one, since the first is the daemon's warming up. */
function growthOf(samples, kind) {
  const [, middle, last] = lowsOf(samples, kind, 3);
  return last / middle;
}

const sparesOf = async (host) => (await host.metrics())['pool{state="ready"}'];
const untilSpare = (host) => eventually(async () => assert.equal(await sparesOf(host), 1));

/** Waits until the engine has only what belongs to this many Computers and to the pool. */
function untilNoLeftovers(host, engine, computerCount) {
  return eventually(async () => {
    const [spares, { containers, volumes }] = [await sparesOf(host), await leftovers(host.instanceId, engine.docker)];
    assert(
      containers.length <= computerCount + spares && volumes.length === 2 * computerCount + SPARE_VOLUMES * spares,
      `${containers.length} containers, ${volumes.length} volumes`,
    );
  });
}

async function soak(host, engine) {
  await host.health();
  await host.client.store.verify();
  await untilSpare(host);
  const descriptors = { before: descriptorsOf(host) };
  const users = [];
  for (let index = 0; index < userCount; index++)
    users.push(
      new User(await host.open('bot', `user-${index}`), randomFrom(1000 * values.seed + index + 1).next, count),
    );

  const over = new AbortController();
  const ending = (work) => work.finally(() => over.abort());
  const outcomes = await Promise.allSettled(
    [wreak(host, engine, over.signal), ...users.map((user) => user.work(over.signal))].map(ending),
  );
  for (const { reason } of outcomes) if (reason) throw reason;

  // A Computer that was killed often is in its back-off.
  for (const user of users)
    await eventually(() => user.bot.exec.run({ command: 'true' }).catch(() => user.bot.computer.rebind())).then(() =>
      user.checkFiles(),
    );
  const { computers } = await host.client.computer.list();
  await untilNoLeftovers(host, engine, computers.length);
  assert.deepEqual((await host.client.store.verify()).damage, []);
  for (const { bot } of users) await eventually(() => bot.computer.destroy());
  await untilSpare(host);
  await untilNoLeftovers(host, engine, 0);
  await eventually(() => {
    descriptors.after = descriptorsOf(host);
    assert(descriptors.after <= descriptors.before, `descriptors: ${JSON.stringify(descriptors)}`);
  });

  await host.stop();
  assert.deepEqual(await leftovers(host.instanceId, engine.docker), { containers: [], volumes: [] });

  const byKind = (measure) =>
    Object.fromEntries(['heap', 'resident'].map((kind) => [kind, measure(outcomes[0].value, kind)]));
  const growth = byKind((samples, kind) => +growthOf(samples, kind).toFixed(3));
  const lowsInMB = byKind((samples, kind) =>
    lowsOf(samples, kind, SHOWN_PARTS).map((bytes) => Math.round(bytes / 1e6)),
  );
  const files = users.reduce((sum, { acknowledged }) => sum + acknowledged.size, 0);
  console.log({ ...values, files, descriptors, growth, lowsInMB });
  assert(files > 0 && counts.pinned > 0, 'no work was done');
  assert(
    Object.entries(growth).every(([kind, ratio]) => ratio <= GROWTH_MAX[kind]),
    'memory grew',
  );
  assert.doesNotMatch(host.log, /TypeError|RangeError|ReferenceError|Warning:/);
}

const [engine, host] = [new SecondEngine(), new Host()];
try {
  await engine.start();
  for (const image of [await minimalImage(), await firewallImage()]) await engine.load(image);
  await host.start({
    logLevel: 'warn',
    providers: [{ id: 'soaked', host: engine.host }],
    computer: {
      image: await minimalImage(),
      display: { width: 640, height: 480 },
      pool: 1,
      runningMax: Math.ceil(0.9 * userCount),
    },
    idle: { pauseAfterMs: 3000, hibernateAfterMs: 15_000 },
  });
  await soak(host, engine);
  console.log('No acknowledged file was lost, no result was stale, and nothing leaked.');
} catch (error) {
  console.error(host.log.split('\n').slice(-20).join('\n'));
  throw error;
} finally {
  console.table(Object.fromEntries(Object.entries(counts).sort()));
  await host.dispose().finally(() => engine.dispose());
}
