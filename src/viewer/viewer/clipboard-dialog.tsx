import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MiB } from '../../base/units.js';
import { CLIPBOARD_BYTES_MAX, TYPED_CHARACTERS_MAX } from '../../protocol/limits.js';
import { Dialog } from '../shared/dialog.js';
import type { Clipboards } from './clipboards.js';
import type { Remote } from './remote.js';

interface Props {
  remote: Remote;
  clipboards: Clipboards;
  onClose(): void;
}

/** For phones, and pages that the browser gives no access to its clipboard. */
export function ClipboardDialog({ remote, clipboards, onClose }: Props) {
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useState(clipboards.desktopText);
  useLayoutEffect(() => field.current?.select(), []);
  const canType = text.length <= TYPED_CHARACTERS_MAX;
  const canPaste = new Blob([text]).size <= CLIPBOARD_BYTES_MAX;
  const action = (label: string, isPossible: boolean, work: () => unknown, kind = '') => (
    <button
      type="button"
      class={kind}
      disabled={!isPossible}
      onClick={() => {
        work();
        onClose();
      }}
    >
      {label}
    </button>
  );
  return (
    <Dialog title="Clipboard" onClose={onClose}>
      <label>
        The desktop's clipboard. Copy from it, or put in your own text.
        <textarea
          ref={field}
          rows={5}
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          autofocus
          spellcheck={false}
          autocapitalize="off"
        />
      </label>
      {!canType && (
        <p class="banner" role="alert">
          {canPaste
            ? `That is more than the ${TYPED_CHARACTERS_MAX.toLocaleString('en')} characters that can be typed. Paste it instead.`
            : `That is more than the clipboard's ${CLIPBOARD_BYTES_MAX / MiB} MiB. Send it as a file instead.`}
        </p>
      )}
      <p class="muted">When you hand back, the clipboard is as you found it, unless you leave text for the Bot.</p>
      <footer>
        {action('Leave it for the Bot', canPaste, () => clipboards.give(text, 'leave'))}
        {action('Paste it', canPaste, () => clipboards.give(text, 'paste'))}
        {action('Type it', canType, () => remote.type(text), 'primary')}
      </footer>
    </Dialog>
  );
}
