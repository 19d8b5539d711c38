// How long keeping a call's result holds up the daemon's main thread, beside putting it into SQLite as one flushed row.

import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EffectJournal } from '../../dist/src/fence/effect-journal.js';
import { State } from '../../dist/src/state/state.js';
import { SecretKey } from '../../dist/src/stores/secret-key.js';
import { elapsed, inTurns } from './timing.mjs';

const RESULT_BYTES = 3_000_000;

export async function measureEffects(rounds) {
  const directory = mkdtempSync(join(tmpdir(), 'computerd-bench-'));
  const [state, plainState] = ['state.db', 'plain.db'].map((name) => new State(join(directory, name)));
  try {
    const key = new SecretKey('secret');
    const journal = new EffectJournal(state, key, {
      results: join(directory, 'results'),
      recentEffects: join(directory, 'recent'),
    });
    const result = randomBytes(RESULT_BYTES);
    const insert = "INSERT INTO effects VALUES (?, '', ?, 0, '', 0)";
    const sides = [
      (id) => journal.write({ owner: 'user', key: id, digest: '' }, { status: 'done', result }, 'lasting'),
      (id) => plainState.run(insert, id, key.seal(result, id)),
    ];
    const [ms, rowMs] = await inTurns(sides, rounds, (keep) =>
      elapsed(() => keep(randomUUID())).finally(() => journal.settled()),
    );
    return { ms: +ms.toFixed(1), rowMs: +rowMs.toFixed(1), ratio: +(ms / rowMs).toFixed(2) };
  } finally {
    for (const one of [state, plainState]) one.close();
    rmSync(directory, { recursive: true });
  }
}

export function printEffects(row) {
  console.log("The main thread's time to keep a result of 3 MB, the median, beside one row of SQLite");
  console.table([row]);
}
