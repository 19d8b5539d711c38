// Programs that keep writing to a store of several files, and the checks that such a store is sound.
import { expect } from 'vitest';
import { docker } from './engine.js';

/** The manual's bound on the age of what is stored, with 5 s for the reading and the upload. */
export const BOUND_MS = 15_000;

export const GIT = 'git -c user.name=Test -c user.email=test@localhost -c init.defaultBranch=main';

/** About 5 MB. Each transaction adds a row with the time, and moves an amount between two rows that lie far apart. */
export const newDatabase = (file, mode) => `sqlite3 ${file} "PRAGMA journal_mode = ${mode};
  CREATE TABLE log (at); CREATE TABLE accounts (amount, filler); CREATE INDEX amounts ON accounts (amount);
  INSERT INTO accounts SELECT 0, randomblob(1000) FROM generate_series(1, 4000); INSERT INTO log VALUES (0)"`;

/** `pause` is a shell command that runs between transactions. */
export const sqliteWriter = (file, pause) => `(echo 'PRAGMA wal_autocheckpoint = 40;'; while :; do
  echo "BEGIN; INSERT INTO log VALUES ($(date +%s%3N));
    UPDATE accounts SET amount = amount + 1, filler = randomblob(1000) WHERE rowid % 500 = $((RANDOM % 500));
    UPDATE accounts SET amount = amount - 1, filler = randomblob(1000) WHERE rowid % 500 = $((RANDOM % 500)); COMMIT;"
  ${pause}; done) | sqlite3 -bail ${file}`;

/** Prints `ok`, `0` and the time of the last transaction. */
export const sqliteCheck = (file) =>
  `sqlite3 ${file} 'PRAGMA integrity_check; SELECT sum(amount) FROM accounts; SELECT max(at) FROM log'`;

/** A commit's subject is its time. */
export const commit = (tree) =>
  `head -c 3000 /dev/urandom >${tree}/file$((RANDOM % 9)); git -C ${tree} add -A; ${GIT} -C ${tree} commit -qm $(date +%s%3N)`;

export const gitCommitter = (tree, pause) =>
  `set -e; while :; do ${commit(tree)}; [ $((RANDOM % 3)) != 0 ] || git -C ${tree} gc -q; ${pause}; done`;

/** Prints the time of the last commit. It fails if the repository is damaged, or takes no further commit. */
export const gitCheck = (tree) =>
  `set -e; git -C ${tree} fsck --full --no-dangling >&2; git -C ${tree} log -1 --format=%s; ${commit(tree)}`;

/** Kills the container and removes its volumes, so that the next call finds only what the store has. */
export async function loseVolumes(host, userId = host.userId) {
  const container = await host.container(userId);
  const { Mounts } = await container.inspect();
  const killedAt = Date.now();
  await container.remove({ force: true }).catch(unlessGoing);
  await expect.poll(async () => (await host.client.computer.get({ userId })).state).toBe('lost');
  const remove = ({ Name }) =>
    docker
      .getVolume(Name)
      .remove()
      .then(
        () => 'removed',
        (error) => error.message,
      );
  for (const volume of Mounts.filter(({ Type }) => Type === 'volume'))
    await expect.poll(() => remove(volume)).toBe('removed');
  return killedAt;
}

/** The daemon removes a dead container too. */
function unlessGoing(error) {
  if (![404, 409].includes(error.statusCode)) throw error;
}
