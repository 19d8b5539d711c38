import { inParallel } from '../protocol/async.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import { sameContent } from '../wire/files.js';
import type { Agreement } from './agreement.js';
import type { Blobs } from './blobs.js';
import type { Change, Journal } from './journal.js';
import type { LiveRoot } from './live-root.js';
import { type Move, plan, type Verdict } from './planner.js';
import { inBatches, type Survey, survey } from './survey.js';
import type { Tally } from './tally.js';

/** Files in transfer at once, for one root. */
const TRANSFER_WIDTH = 8;

export interface Sides {
  root: LiveRoot;
  journal: Journal;
  blobs: Blobs;
  agreement: Agreement;
  writable: boolean;
}

/** Syncs some subtrees of a root once. What fails at one path goes in the tally; a failure of the store is thrown. */
export async function syncPass(sides: Sides, scopes: string[], tally: Tally): Promise<void> {
  const { root, journal, agreement, writable } = sides;
  const found = await survey(root, journal, agreement, agreement.restored ? scopes : ['']);
  for (const { path, problem, harmless } of found.obstacles) {
    tally.problems.push({ path, problem, kind: harmless ? 'harmless' : 'failed' });
  }
  const moves = plan({ ...found, writable, blocked: new Set(found.obstacles.map(({ path }) => path)) });
  const those = (...verdicts: Verdict[]) => moves.filter(({ verdict }) => verdicts.includes(verdict));
  const pass = new Pass(sides, found, tally);

  pass.agree(those('agree'));
  tally.counts.adopted += found.recovered + those('agree').filter(({ wanted }) => wanted).length;

  const preserved = new Set(await pass.preserve(those('conflict')));
  const incoming = those('pull', 'restore', 'conflict');
  const applied = await pass.pull(incoming.filter((move) => move.verdict !== 'conflict' || preserved.has(move)));
  if (!agreement.restored && applied === incoming.length) agreement.markRestored();

  if (agreement.restored) await pass.push(those('push'));
  else if (those('push').length > 0) {
    tally.problems.push({ path: '', problem: 'nothing is stored from it until it is fully restored', kind: 'busy' });
  }
}

class Pass {
  constructor(
    readonly sides: Sides,
    readonly found: Survey,
    readonly tally: Tally,
  ) {}

  /** Records moves after which the Computer's file is as it was found. */
  agree(moves: Move[]): void {
    this.sides.agreement.record(
      moves.map(({ path, found }) => ({ path, content: found, stamp: this.found.stamps.get(path) })),
    );
  }

  /** Stores the Computer's side of each conflict, and resolves to those that may now be overwritten. */
  async preserve(moves: Move[]): Promise<Move[]> {
    const { journal } = this.sides;
    const uploaded = await this.#upload(moves);
    const isKept = ({ path, found }: Move) =>
      journal.history(path).some((old) => old.conflict && sameContent(old.content, found));
    for (const batch of inBatches(uploaded.filter((move) => !isKept(move)))) {
      await journal.commit(batch.map((move) => ({ ...this.#changeOf(move), conflict: true })));
    }
    return uploaded;
  }

  /** Changes the Computer, and resolves to the number of moves that were made. */
  async pull(moves: Move[]): Promise<number> {
    const { root, blobs, agreement } = this.sides;
    const made: Move[] = [];
    const apply = (move: Move) =>
      this.#attempt(move, async () => {
        const { path, found: expected, wanted: content, verdict } = move;
        await root.replace(path, { expected, content }, content && blobs.read(content));
        made.push(move);
        this.tally.counts[
          verdict === 'conflict' ? 'conflicts' : verdict === 'restore' ? 'restored' : content ? 'pulled' : 'removed'
        ]++;
      });
    try {
      await inParallel(moves.filter(({ wanted }) => !wanted).reverse(), 1, apply);
      await inParallel(
        moves.filter(({ wanted }) => wanted?.type === 'directory'),
        1,
        apply,
      );
      await inParallel(
        moves.filter(({ wanted }) => wanted && wanted.type !== 'directory'),
        TRANSFER_WIDTH,
        apply,
      );
    } finally {
      // The guest has flushed each of these. Any that a crash keeps from being recorded is adopted by the next pass.
      agreement.record(made.map(({ path, wanted }) => ({ path, content: wanted })));
    }
    return made.length;
  }

  /** All bytes are stored before the first tombstone is, so a renamed file is never absent for long. */
  async push(moves: Move[]): Promise<void> {
    const uploaded = await this.#upload(moves.filter(({ wanted }) => wanted));
    for (const batch of inBatches([...moves.filter(({ wanted }) => !wanted).reverse(), ...uploaded])) {
      const versions = await this.sides.journal.commit(batch.map((move) => this.#changeOf(move)));
      const accepted = new Set(versions.map(({ path }) => path));
      this.agree(batch.filter(({ path }) => accepted.has(path)));
      this.tally.counts.pushed += accepted.size;
      for (const { path } of batch) {
        if (!accepted.has(path)) this.tally.problems.push({ path, problem: 'it changed in the store', kind: 'busy' });
      }
    }
  }

  /** Resolves to the moves whose bytes are now in the store, in their order. */
  async #upload(moves: Move[]): Promise<Move[]> {
    const stored = new Set<Move>();
    await inParallel(moves, TRANSFER_WIDTH, (move) =>
      this.#attempt(move, async () => {
        const { path, found } = move;
        if (found) await this.sides.blobs.ensure(found, () => this.sides.root.read(path, found.size));
        stored.add(move);
      }),
    );
    return moves.filter((move) => stored.has(move));
  }

  async #attempt({ path }: Move, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const code = codeOf(error);
      // Anything else is a fault of the store or the link, which every other path would meet too.
      if (code !== 'conflict' && code !== 'provider-failure') throw error;
      this.tally.problems.push({ path, problem: messageOf(error), kind: code === 'conflict' ? 'busy' : 'failed' });
    }
  }

  #changeOf({ path, found }: Move): Change {
    const expected = this.found.versions.get(path)?.generationId ?? null;
    return { path, content: found, expected, writer: { kind: 'unattributed' }, origin: this.sides.agreement.marker };
  }
}
