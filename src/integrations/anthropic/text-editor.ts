import type { BetaRunnableTool } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';
import * as z from 'zod';
import { NOT_TEXT, TextFile } from '../../base/text-file.js';
import type { TenantHandle } from '../../client/index.js';
import { ComputerError, invalidField } from '../../protocol/errors.js';
import { parseRequest } from '../../protocol/validation.js';
import { type Edit, excerpt, insert, replaceOnce, view } from './edits.js';
import { runnable } from './runnable.js';

/** Older edits cannot be undone. */
const UNDO_MAX = 20;

/** Further entries of a directory are left out. */
const ENTRIES_MAX = 200;

const settings = z.object({
  type: z
    .enum(['text_editor_20250124', 'text_editor_20250429', 'text_editor_20250728'])
    .default('text_editor_20250728'),
  /** Work in this run's directory. */
  runId: z.string().optional(),
});
export type TextEditorOptions = z.input<typeof settings>;

const command = <Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) =>
  z.object({ command: z.literal(name), path: z.string(), ...shape });
const maybeText = z.string().nullish();

const request = z.discriminatedUnion('command', [
  command('view', { view_range: z.tuple([z.int(), z.int()], 'write [first, last]').nullish() }),
  command('create', { file_text: z.string() }),
  command('str_replace', { old_str: z.string().min(1), new_str: maybeText }),
  command('insert', { insert_line: z.int().min(0), insert_text: maybeText, new_str: maybeText }),
  command('undo_edit', {}),
]);

/** Claude's text editor, on the files of the live Computer. */
export function textEditorTool(bot: TenantHandle, options: TextEditorOptions = {}): BetaRunnableTool<unknown> {
  const { type, runId } = parseRequest(settings, options);
  const history: { path: string; before: string; after: string }[] = [];

  async function run(input: unknown, signal?: AbortSignal): Promise<string> {
    const given = parseRequest(request, input);
    const at = { path: given.path, runId };
    if (given.command === 'create')
      return `Wrote ${(await bot.file.write({ ...at, text: given.file_text }, { signal })).path}.`;

    const listing = given.command === 'view' && (await listTwoDeep(bot, at, signal));
    if (listing) return listing;
    const { path, bytes } = await bot.file.read(at, { signal }).catch((error: unknown) => {
      if (!(error instanceof ComputerError && error.code === 'limit-exceeded')) throw error;
      throw invalidField('path', `${at.path} is too large for the editor; use the shell`);
    });
    const file = new TextFile(bytes);
    const write = (text: string) => bot.file.write({ ...at, bytes: file.encode(text) }, { signal });
    const text = file.decode(bytes);
    if (text === undefined) throw invalidField('path', `${path} ${NOT_TEXT}; use the shell`);
    const save = async (edit: Edit) => {
      await write(edit.text);
      history.push({ path, before: text, after: edit.text });
      history.splice(0, history.length - UNDO_MAX);
      return `Edited ${path}:\n${excerpt(edit)}`;
    };

    switch (given.command) {
      case 'view':
        return view(text, given.view_range ?? undefined);
      case 'str_replace':
        return save(replaceOnce(text, given.old_str, given.new_str ?? ''));
      case 'insert':
        return save(insert(text, given.insert_line, given.insert_text ?? given.new_str ?? undefined));
      case 'undo_edit': {
        const last = history.findLast((edit) => edit.path === path);
        if (!last) throw invalidField('path', `there is no edit of ${path} to undo`);
        if (last.after !== text) throw invalidField('path', `${path} has changed since it was edited`);
        await write(last.before);
        history.splice(history.indexOf(last), 1);
        return `Undid the last edit of ${path}.`;
      }
    }
  }

  return type === 'text_editor_20250124'
    ? { type, name: 'str_replace_editor', ...runnable(bot, run) }
    : { type, name: 'str_replace_based_edit_tool', ...runnable(bot, run) };
}

/**
 * Undefined if the path is not a directory. Hidden names are left out, as are the contents of an unreadable
 * subdirectory.
 */
async function listTwoDeep(
  bot: TenantHandle,
  at: { path: string; runId?: string },
  signal?: AbortSignal,
): Promise<string | undefined> {
  const list = (path: string) => bot.file.list({ ...at, path }, { signal }).catch(() => undefined);
  const top = await list(at.path);
  if (!top) return undefined;
  const lines: string[] = [];
  const add = async ({ path, entries }: typeof top, descend: boolean): Promise<void> => {
    for (const { name, type } of entries.filter(({ name }) => !name.startsWith('.'))) {
      const child = `${path.replace(/\/$/, '')}/${name}`;
      lines.push(type === 'directory' ? `${child}/` : child);
      const below = descend && type === 'directory' && lines.length < ENTRIES_MAX && (await list(child));
      if (below) await add(below, false);
    }
  };
  await add(top, true);
  const rest = lines.length > ENTRIES_MAX ? ['[There is more. View a subdirectory, or use the shell.]'] : [];
  return [`${top.path}, two levels deep and without hidden names:`, ...lines.slice(0, ENTRIES_MAX), ...rest].join('\n');
}
