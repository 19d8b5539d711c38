import { ComputerError, invalidField } from '../../protocol/errors.js';
import type { Parsed, Result } from '../../protocol/methods.js';
import { pathProblem } from '../../protocol/paths.js';
import type { Generation } from '../../protocol/roots.js';
import type { Address } from '../../wire/chunks.js';
import { EMPTY_HASH } from '../../wire/files.js';
import type { RootAddress } from '../layout.js';
import { newPathProblem, PATH_BYTES_MAX } from '../paths.js';
import type { StagedUpload } from '../stored/staged-upload.js';
import type { Decide, UserStore } from '../stored/user-store.js';
import { answer, Decline, generationOf, requireNormal } from './answers.js';
import { deleting, requireExpected, writing, writingAll } from './edits.js';
import { type Caller, type InRoot, openTarget, type Target, type TargetOptions, writerOf } from './target.js';

export interface WritesOptions extends TargetOptions {
  fileBytesMax: number;
  /** Syncs these paths to the Computer that mounts this root, if that Computer is running. */
  show(user: UserStore, address: RootAddress, paths: string[]): Promise<unknown>;
}

type Entry = Parsed<'workspace.writeMany'>['entries'][number];

/** The methods that change durable files. */
export class Writes {
  readonly #options: WritesOptions;

  constructor(options: WritesOptions) {
    this.#options = options;
  }

  write(params: Parsed<'workspace.write'>, caller: Caller): Promise<Result<'workspace.write'>> {
    return answer(async () => ({ generation: written((await this.#writeAll(params, [params], caller))[0]) }));
  }

  writeMany(params: Parsed<'workspace.writeMany'>, caller: Caller): Promise<Result<'workspace.writeMany'>> {
    return answer(async () => ({ generations: await this.#writeAll(params, params.entries, caller) }));
  }

  delete(params: Parsed<'workspace.delete'>, caller: Caller): Promise<Result<'workspace.delete'>> {
    const decide: Decide = (now) => ({ changes: deleting(now, { ...params, writer: writerOf(caller) }, params) });
    return answer(async () => {
      const target = await openTarget(this.#options, params, caller);
      decide(target.journal.catalogue);
      return { generation: written((await this.#change(target, async () => decide)).at(-1)) };
    });
  }

  resolve(params: Parsed<'workspace.resolve'>, caller: Caller): Promise<Result<'workspace.resolve'>> {
    const { generationId, keep, expectedGenerationId } = params;
    let kept: Generation | undefined;
    const decide: Decide = (now) => {
      const { path, content } = now.openConflicts.get(generationId) ?? {};
      if (path === undefined || !content) throw new Decline('not-found', 'No open conflict has this generation.');
      const edit = { path, expectedGenerationId, writer: writerOf(caller) };
      requireExpected(now, edit);
      const current = now.at(path);
      kept = current && generationOf(now, current);
      return { changes: keep === 'computer' ? writing(now, edit, content) : [], resolves: generationId };
    };
    return answer(async () => {
      const target = await openTarget(this.#options, params, caller);
      decide(target.journal.catalogue);
      return { generation: (await this.#change(target, async () => decide)).at(-1) ?? kept };
    });
  }

  /** One journal entry has all of them. */
  async #writeAll(where: InRoot, entries: Entry[], caller: Caller): Promise<Generation[]> {
    const edits = entries.map(({ text, ...entry }) => {
      const bytes = text === undefined ? entry.bytes : Buffer.from(text);
      if (entry.type === 'symlink' && (!bytes?.length || bytes.length > PATH_BYTES_MAX || bytes.includes(0)))
        throw invalidField('bytes', `a link's target has 1 to ${PATH_BYTES_MAX} bytes, and no NUL`);
      return { ...entry, bytes, writer: writerOf(caller), address: { hash: EMPTY_HASH, size: 0 } as Address };
    });
    const target = await openTarget(this.#options, where, caller);
    const { catalogue } = target.journal;
    for (const { path } of edits) requireNormal(path, pathProblem(path) ?? newPathProblem(target.address.mount, path));
    const decide: Decide = (now) => ({ changes: writingAll(now, edits) });
    // A dry run, so that an invalid write is declined before its bytes are uploaded.
    decide(catalogue);
    const generations = await this.#change(
      target,
      async (staged) => {
        for (const edit of edits) {
          const admit = this.#admitter(staged, catalogue.at(edit.path)?.content?.size ?? 0);
          edit.address = caller.upload
            ? await staged.upload.addStream(metered(caller.upload, admit))
            : await staged.upload.addBytes(admit(edit.bytes ?? new Uint8Array()));
        }
        return decide;
      },
      edits.map(({ path }) => path),
    );
    const byPath = new Map(generations.map((generation) => [generation.path, generation]));
    return edits.map(({ path }) => written(byPath.get(path)));
  }

  /**
   * Returns a function that passes each chunk through, and throws once the file size limit or the quota is exceeded.
   */
  #admitter(staged: StagedUpload, replacedBytes: number): (bytes: Uint8Array) => Uint8Array {
    const { fileBytesMax } = this.#options;
    let total = 0;
    return (bytes) => {
      total += bytes.length;
      if (total > fileBytesMax) throw new ComputerError('limit-exceeded', `A file has at most ${fileBytesMax} bytes.`);
      staged.reserve(Math.min(bytes.length, total - replacedBytes));
      return bytes;
    };
  }

  /**
   * Runs `prepare` to stage the bytes, then commits the changes that it decides on. Resolves to the versions that
   * were written. `shown` are the paths to sync to the Computer, by default the last version's.
   */
  async #change(
    { user, address, journal, signal }: Target,
    prepare: (staged: StagedUpload) => Promise<Decide>,
    shown?: string[],
  ): Promise<Generation[]> {
    const versions = await user.write(address, async (staged, commit) => {
      const decide = await prepare(staged);
      return commit((now) => {
        signal.throwIfAborted();
        return decide(now);
      });
    });
    const last = versions.at(-1);
    if (last) await this.#options.show(user, address, shown ?? [last.path]);
    return versions.map((version) => generationOf(journal.catalogue, version));
  }
}

function written(generation: Generation | undefined): Generation {
  if (!generation) throw new Error('The journal took none of the changes.');
  return generation;
}

async function* metered(chunks: AsyncIterable<Uint8Array>, admit: (bytes: Uint8Array) => Uint8Array) {
  for await (const chunk of chunks) yield admit(chunk);
}
