import { Pass, type PassSides } from './pass.js';
import { plan, type Verdict } from './planner.js';
import { pull } from './pull.js';
import { preserve, push } from './push.js';
import { survey } from './survey.js';
import type { Tally } from './tally.js';

/** Syncs some subtrees of a root once. What fails at one path goes in the tally; a failure of the store is thrown. */
export async function syncPass(sides: PassSides, scopes: string[], tally: Tally): Promise<void> {
  const { agreement, writable } = sides;
  const found = await survey(sides, agreement.restored ? scopes : ['']);
  tally.problems = [...found.obstacles];
  const blocked = new Set(found.obstacles.map(({ path }) => path));
  const moves = plan({ ...found, blocked, writable, familiar: agreement.restored });
  const those = (...verdicts: Verdict[]) => moves.filter(({ verdict }) => verdicts.includes(verdict));
  const pass = new Pass(sides, found, tally, moves);

  pass.agree(those('agree'));
  const adopted = [...found.recovered, ...those('agree').flatMap(({ path, wanted }) => (wanted ? path : []))];
  for (const path of new Set(adopted)) pass.count('adopted', path);

  const preserved = await preserve(pass, those('conflict'));
  const incoming = those('pull', 'restore', 'conflict');
  const applied = await pull(
    pass,
    incoming.filter((move) => move.verdict !== 'conflict' || preserved.has(move)),
  );
  if (!agreement.restored && applied === incoming.length) agreement.markRestored();

  if (agreement.restored) await push(pass, those('push'));
  else if (those('push').length > 0)
    tally.problems.push({ path: '', reason: 'busy', detail: 'nothing is stored from it until it is fully restored' });
}
