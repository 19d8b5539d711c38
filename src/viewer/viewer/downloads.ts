/** The Bot's directory for downloads, through which a person in control gives and takes files. */
import { ignoring, messageOf } from '../../protocol/errors.js';
import { DIRECTORY_PAGE_MAX } from '../../protocol/limits.js';
import type { Result } from '../../protocol/methods.js';
import { save } from '../shared/files.js';
import type { Session } from './session.js';
import { leaseIdOf } from './state.js';

export type Download = Result<'file.list'>['entries'][number];

function termsFor({ state }: Session, name = '') {
  return { leaseId: leaseIdOf(state), path: `${state.presence?.link?.downloads}/${name}` };
}

/** Newest first. */
export async function listDownloads(session: Session): Promise<Download[]> {
  const listing = session.line.call('file.list', { ...termsFor(session), length: DIRECTORY_PAGE_MAX });
  const { entries = [] } = (await listing.catch(ignoring('not-found'))) ?? {};
  return entries.sort((one, other) => other.modifiedAt.localeCompare(one.modifiedAt));
}

export async function take(session: Session, { name }: Download): Promise<void> {
  await session.line.download('file.read', termsFor(session, name)).then(
    ([blob]) => save(blob, name),
    (error: unknown) => session.say(`${name} could not be fetched. ${messageOf(error)}`),
  );
}

async function* bytesOf(file: File): AsyncGenerator<Uint8Array> {
  const reader = file.stream().getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) yield part.value;
}

/** No file is replaced: a name that is taken gets a number. */
export async function give(session: Session, files: File[]): Promise<void> {
  const told: string[] = [];
  for (const file of files) {
    try {
      session.say(`Sending ${file.name}…`, { stays: true });
      const taken = new Set((await listDownloads(session)).map(({ name }) => name));
      let { name } = file;
      for (let count = 2; taken.has(name); count++) name = file.name.replace(/(?<=.)(\.[^.]*)?$/, ` (${count})$1`);
      await session.line.call('file.write', { ...termsFor(session, name), upload: true }, { upload: bytesOf(file) });
      told.push(`${name} is in the Bot's downloads.`);
    } catch (error) {
      told.push(
        `${file.name} was not sent. ${error instanceof DOMException ? 'It is a folder, or cannot be read.' : messageOf(error)}`,
      );
    }
  }
  if (told.length > 0) session.say(told.join(' '));
}

/** Without this the browser would show a dropped file in place of the page. */
export function listenToDrops(session: Session): void {
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes('Files');
  addEventListener('dragover', (event) => hasFiles(event) && event.preventDefault());
  addEventListener('drop', (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    if (!session.state.presence?.link?.downloads) session.say('This link cannot send files.');
    else if (!leaseIdOf(session.state)) session.say('Take over first, and then drop the file again.');
    else void give(session, [...(event.dataTransfer?.files ?? [])]);
  });
}
