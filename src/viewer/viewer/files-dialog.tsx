import { filesize } from 'filesize';
import { useRef } from 'preact/hooks';
import { Dialog } from '../shared/dialog.js';
import { usePolled } from '../shared/store.js';
import { give, listDownloads, take } from './downloads.js';
import type { Session } from './session.js';

const LISTED_MAX = 200;

export function FilesDialog({ session, onClose }: { session: Session; onClose(): void }) {
  const chooser = useRef<HTMLInputElement>(null);
  const { value, error } = usePolled(() => listDownloads(session), []);
  const files = value?.filter(({ type }) => type === 'file');
  const send = (chosen: FileList | null) => {
    void give(session, [...(chosen ?? [])]);
    onClose();
  };
  return (
    <Dialog title="The Bot's downloads" onClose={onClose}>
      {error && <p class="banner bad">{error.message}</p>}
      {files?.length === 0 && <p class="muted">There are none yet.</p>}
      <ul class="downloads">
        {files?.slice(0, LISTED_MAX).map((file) => (
          <li key={file.name}>
            <bdi>{file.name}</bdi>
            <span class="muted">{filesize(file.size)}</span>
            <button type="button" aria-label={`Save ${file.name}`} onClick={() => take(session, file)}>
              Save
            </button>
          </li>
        ))}
      </ul>
      {files && files.length > LISTED_MAX && <p class="muted">These are the newest of {files.length}.</p>}
      <footer>
        <input ref={chooser} type="file" multiple hidden onChange={({ currentTarget }) => send(currentTarget.files)} />
        <button type="button" class="primary" onClick={() => chooser.current?.click()}>
          Send a file
        </button>
      </footer>
    </Dialog>
  );
}
