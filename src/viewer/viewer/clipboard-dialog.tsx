import { useRef } from 'preact/hooks';
import { Dialog } from '../shared/dialog.js';
import { useWhile } from '../shared/store.js';
import type { Remote } from './remote.js';

/** For phones, terminals, and pages that the browser gives no access to its clipboard. */
export function ClipboardDialog({ remote, onClose }: { remote: Remote; onClose(): void }) {
  const field = useRef<HTMLTextAreaElement>(null);
  useWhile(async () => {
    const text = await remote.readClipboard();
    if (field.current?.value === '') field.current.value = text ?? '';
    if (field.current?.value === text) field.current?.select();
  }, [remote]);
  const send = (how: (text: string) => void) => () => {
    how(field.current?.value ?? '');
    onClose();
  };
  const paste = (text: string) => remote.paste('ctrl+v', () => text);
  return (
    <Dialog title="Clipboard" onClose={onClose}>
      <label>
        The desktop's clipboard. Copy from it, or put in your own text.
        <textarea ref={field} rows={5} maxLength={100_000} autofocus spellcheck={false} autocapitalize="off" />
      </label>
      <p class="muted">When you hand back, the clipboard is as you found it, unless you leave text for the Bot.</p>
      <footer>
        <button type="button" onClick={send((text) => remote.leave(text))}>
          Leave it for the Bot
        </button>
        <button type="button" onClick={send(paste)}>
          Paste it
        </button>
        <button type="button" class="primary" onClick={send((text) => remote.type(text))}>
          Type it
        </button>
      </footer>
    </Dialog>
  );
}
