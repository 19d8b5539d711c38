// Containers are killed and their volumes removed at random moments, under a SQLite writer and a git committer.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { sh } from '../support/computer.js';
import { test } from '../support/fixtures.js';
import { randomFrom } from '../support/random.js';
import * as writers from '../support/writers.js';

const { BOUND_MS, GIT } = writers;
const KILLS = Number(process.env.KILLS ?? 12);

/** Each has a Computer, so that one works while another wakes. */
const USERS = 3;

/** Most kills come early, to save time. The first of every so many comes after the bound, to test that too. */
const EARLY_MS_MAX = 3000;
const KILLS_PER_LATE_ONE = 20;

const PAUSE = 'sleep 0.$((RANDOM % 3))$((RANDOM % 10))';

test(`each of ${KILLS} kills leaves a sound database and repository`, { timeout: 120_000 + KILLS * 15_000 }, async ({
  startHost,
}) => {
  const host = await startHost();
  const random = randomFrom(Number(process.env.SEED ?? 1));
  const advanced = { database: 0, repository: 0 };
  let kills = 0;
  const keepKilling = async (userId) => {
    const bot = await host.client.open({ userId, botId: 'bot', startDesktop: false });
    await sh(bot, `${writers.newDatabase('data.db', 'WAL')}; ${GIT} init -q repo; ${writers.commit('repo')}`);
    await bot.sync.reconcile();
    while (kills < KILLS) {
      const kill = kills++;
      const startedAt = Date.now();
      await bot.process.launch({ processId: 'sqlite', command: writers.sqliteWriter('data.db', PAUSE) });
      await bot.process.launch({ processId: 'git', command: writers.gitCommitter('repo', PAUSE) });
      await sleep((kill % KILLS_PER_LATE_ONE === 0 ? BOUND_MS : 0) + random.below(EARLY_MS_MAX));
      expect((await bot.process.list()).processes.map(({ status }) => status)).toEqual(['running', 'running']);
      const killedAt = await writers.loseVolumes(host, userId);
      // Any other call would wait out the back-off of a Computer that keeps crashing.
      await bot.computer.rebind();

      const output = await sh(bot, `${writers.sqliteCheck('data.db')}; ${writers.gitCheck('repo')}`);
      const [integrity, sum, database, repository] = output.split('\n');
      expect([integrity, sum], `kill ${kill}`).toEqual(['ok', '0']);
      for (const [name, time] of Object.entries({ database, repository })) {
        expect(killedAt - Math.max(startedAt, Number(time)), `kill ${kill}, ${name}`).toBeLessThan(BOUND_MS);
        if (Number(time) > startedAt) advanced[name]++;
      }
    }
  };
  const outcomes = await Promise.allSettled(Array.from({ length: USERS }, (_, index) => keepKilling(`user-${index}`)));
  for (const { reason } of outcomes) if (reason) throw reason;
  if (process.env.KILLS) console.log({ kills, advanced });
  expect(Math.min(...Object.values(advanced))).toBeGreaterThan(0);
});
