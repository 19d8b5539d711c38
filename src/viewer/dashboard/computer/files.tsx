import { filesize } from 'filesize';
import { useState } from 'preact/hooks';
import { SECOND_MS } from '../../../base/units.js';
import type { Generation, Root } from '../../../protocol/roots.js';
import { save } from '../../shared/files.js';
import { usePolled } from '../../shared/store.js';
import { idsOf } from '../fleet.js';
import { nameOf, timeOf } from '../words.js';
import { accepted, Choice, Problem, pill, Section, type TabProps } from './section.js';

const PAGE_ENTRIES = 200;
const POLL_MS = 5 * SECOND_MS;

const labelOf = (root: Root) => Object.values(root).join(' ');
const textOf = ({ size, writtenAt, type }: Generation) =>
  `${type === 'tombstone' ? 'Deleted' : filesize(size)} · ${timeOf(writtenAt)}`;

function button(text: string, label: string, onClick: () => unknown) {
  return (
    <button type="button" class="quiet link" aria-label={label} onClick={onClick}>
      {text}
    </button>
  );
}

function InRoot({ fleet, computer, root }: TabProps & { root: Root }) {
  const { line } = fleet;
  const ids = { ...idsOf(computer), root, limit: PAGE_ENTRIES };
  const [{ prefix, cursor }, setPage] = useState<{ prefix: string; cursor?: string }>({ prefix: '' });
  const [path, setPath] = useState<string>();
  const [resolved, setResolved] = useState(0);
  const files = usePolled(
    () => line.call('workspace.list', { ...ids, prefix, cursor }).then(accepted),
    [prefix, cursor, resolved],
    POLL_MS,
  );
  const conflicts = usePolled(() => line.call('workspace.conflicts', ids).then(accepted), [resolved], POLL_MS);
  const versions = usePolled(
    async () =>
      path === undefined ? { entries: [] } : line.call('workspace.history', { ...ids, path }).then(accepted),
    [path, resolved],
    POLL_MS,
  );
  const download = async ({ path, generationId }: Generation) => {
    const reading = line.download('workspace.read', { ...idsOf(computer), root, generationId });
    const saving = reading.then(([blob, answer]) => accepted(answer) && save(blob, path.split('/').at(-1) ?? path));
    await fleet.attempt(`Download ${path} from ${nameOf(computer)}`, saving);
  };
  const resolve = async ({ path, generationId }: Generation, keep: 'store' | 'computer') => {
    const resolving = line.call('workspace.resolve', { ...idsOf(computer), root, generationId, keep }).then(accepted);
    await fleet.attempt(`Resolve ${path} on ${nameOf(computer)}`, resolving);
    setResolved(resolved + 1);
  };
  const downloading = (one: Generation) =>
    one.type === 'file' && button('Download', `Download ${one.path}`, () => download(one));
  const listing = (one: Generation) => button('Versions', `Versions of ${one.path}`, () => setPath(one.path));
  return (
    <div class="sections">
      {Boolean(conflicts.value?.entries.length) && (
        <Section
          title="Conflicts"
          of={conflicts}
          rows={({ entries }) =>
            entries.map((one) => ({
              ...{ key: one.generationId, name: one.path, text: `The Computer's version: ${textOf(one)}` },
              end: [
                listing(one),
                button('Use it', `Use the Computer's ${one.path}`, () => resolve(one, 'computer')),
                button('Keep the current one', `Keep the current ${one.path}`, () => resolve(one, 'store')),
              ],
            }))
          }
        />
      )}
      {path !== undefined && (
        <Section
          title={`Versions of ${path}`}
          of={versions}
          rows={({ entries }) =>
            entries.map((one) => ({
              ...{
                key: one.generationId,
                name: textOf(one),
                text:
                  one.writer.botId ??
                  (one.writer.kind === 'unattributed'
                    ? 'On the Computer'
                    : `By a token of the kind ${one.writer.kind}`),
              },
              end: [one.conflict && pill('busy', 'conflict'), downloading(one)],
            }))
          }
        >
          <footer>{button('Close', 'Close the versions', () => setPath(undefined))}</footer>
        </Section>
      )}
      <input
        type="search"
        aria-label="Path begins with"
        placeholder="Path begins with"
        onInput={({ currentTarget }) => setPage({ prefix: currentTarget.value })}
      />
      <Section
        title="Stored files"
        of={files}
        rows={({ entries }) =>
          entries.map((one) => ({
            key: one.path,
            name: one.path,
            text: textOf(one),
            end: [listing(one), downloading(one)],
          }))
        }
      >
        {(cursor ?? files.value?.cursor) !== undefined && (
          <footer>
            {cursor !== undefined && button('First page', 'First page', () => setPage({ prefix }))}
            {files.value?.cursor !== undefined &&
              button('Next page', 'Next page', () => setPage({ prefix, cursor: files.value?.cursor }))}
          </footer>
        )}
      </Section>
    </div>
  );
}

export function Files(props: TabProps) {
  const { value, error } = usePolled(
    () => props.fleet.line.call('workspace.roots', idsOf(props.computer)).then(accepted),
    [],
    POLL_MS,
  );
  const [label, choose] = useState<string>();
  const roots = value?.roots ?? [];
  const [fullest] = [...roots].sort((one, other) => other.conflicts - one.conflicts || other.files - one.files);
  const { root } = roots.find((one) => labelOf(one.root) === label) ?? fullest ?? {};
  if (root && label === undefined) choose(labelOf(root));
  const inConflict = roots.filter((one) => one.conflicts > 0 && one.root !== root).map((one) => labelOf(one.root));
  return (
    <>
      <Problem error={error} />
      <Choice
        label="Root"
        names={roots.map((one) => labelOf(one.root))}
        chosen={root && labelOf(root)}
        onChoose={choose}
      />
      {value && (
        <p class="muted">
          {filesize(value.usedBytes)} of {filesize(value.quotaBytes)} used.
          {inConflict.length > 0 && ` There are conflicts in ${inConflict.join(', ')}.`}
        </p>
      )}
      {root && <InRoot key={labelOf(root)} {...props} root={root} />}
    </>
  );
}
