import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Icon, type IconName } from '../shared/icon.js';
import { isOpen } from '../shared/line.js';
import { useStore, useWhile } from '../shared/store.js';
import { Banners } from './banners.js';
import { ClipboardDialog } from './clipboard-dialog.js';
import type { Clipboards } from './clipboards.js';
import { listenToDrops } from './downloads.js';
import { FilesDialog } from './files-dialog.js';
import { LEAVE_KEY, listenToKeyboard } from './keyboard.js';
import { hasMouse, listenToMouse, listenToTouch } from './pointing.js';
import type { Remote } from './remote.js';
import { Screen } from './screen.js';
import type { Session } from './session.js';
import { leaseIdOf, type ViewerState } from './state.js';
import { statusOf } from './status.js';

/** The keys that an on-screen keyboard lacks. */
const KEYS = { Escape: 'Esc', Tab: 'Tab', Backspace: 'Delete', Enter: 'Enter' };

/**
 * The control button ignores clicks for this long after one. Otherwise a double click would take over and hand back at
 * once, which tells the Bot that it has been helped.
 */
const REST_MS = 700;

const keepFocus = (event: Event) => event.preventDefault();

function controlLabelOf(state: ViewerState): string {
  const { canResume, canMove } = state.presence?.lease ?? {};
  if (leaseIdOf(state)) return 'Hand back';
  return canMove ? 'Move it here' : canResume ? 'Resume' : 'Take over';
}

function Tool({ icon, label, isOn, onClick }: { icon: IconName; label: string; isOn?: boolean; onClick(): void }) {
  return (
    <button
      type="button"
      class="quiet square"
      aria-label={label}
      title={label}
      aria-pressed={isOn}
      onMouseDown={keepFocus}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

export function Viewer({ session, remote, clipboards }: { session: Session; remote: Remote; clipboards: Clipboards }) {
  const state = useStore(session);
  const { line, presence, focus, isSwitching, isFinishing } = state;
  const { tone, label, cover } = statusOf(state);
  const [isZoomed, setZoomed] = useState(false);
  const [isResting, setResting] = useState(false);
  const [hasKeyboardUp, setKeyboardUp] = useState(false);
  const [dialog, setDialog] = useState<'clipboard' | 'files'>();
  const [field, controlButton] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLButtonElement>(null)];
  const isHolder = leaseIdOf(state) !== undefined;
  const isInControl = isHolder && !cover;
  const isTyping = isInControl && hasKeyboardUp;
  const { canResume, canMove, holder } = presence?.lease ?? {};
  const canSwitch = isOpen(line) && (isHolder || canResume || canMove || holder !== 'human');
  const canCutShort = isFinishing && !isResting;
  const focusField = () => field.current?.focus({ preventScroll: true });
  const closeDialog = () => setDialog(undefined);

  useLayoutEffect(() => {
    if (field.current) listenToKeyboard(field.current, remote, clipboards, () => controlButton.current?.focus());
    listenToMouse(session.canvas, remote, clipboards, focusField);
    listenToTouch(session.canvas, remote, clipboards, (at) => session.set({ focus: at }));
    listenToDrops(session);
  }, []);
  // Only with a mouse: on a phone, focusing the field would open the keyboard over the screen.
  useEffect(() => void (isInControl && !dialog && hasMouse() && focusField()), [isInControl, dialog, isZoomed]);
  useEffect(() => {
    document.title = [presence?.botId, presence?.helpRequests.length ? 'Help wanted' : label]
      .filter(Boolean)
      .join(' · ');
  }, [presence, label]);
  useLayoutEffect(
    () => void (isZoomed && document.querySelector('.pointer')?.scrollIntoView({ block: 'center', inline: 'center' })),
    [isZoomed],
  );
  useWhile(async (signal) => isTyping && session.followField(signal), [isTyping]);
  // The keyboard shrinks the page a moment after the field has got the focus.
  useLayoutEffect(() => {
    if (!isTyping) return;
    const show = () =>
      document.querySelector(focus ? '.focus' : '.pointer')?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    show();
    visualViewport?.addEventListener('resize', show);
    return () => visualViewport?.removeEventListener('resize', show);
  }, [isTyping, focus]);

  const switchControl = () => {
    if (canCutShort) return session.stopFinishing();
    if (isSwitching || isResting) return;
    setResting(true);
    setTimeout(setResting, REST_MS, false);
    void (isHolder ? session.handBack(remote.flush()) : session.takeOver());
  };
  return (
    <div class={`viewer ${isInControl ? 'in-control' : ''} ${isTyping ? 'keyboard-up' : ''}`}>
      <header class="bar">
        <img class="logo" src="assets/icon.svg" alt="" />
        <h1>
          <bdi>{presence?.botId ?? 'computerd'}</bdi>
          <small>
            <bdi>{presence && [presence.userId, presence.forkId ?? []].flat().join(' · ')}</bdi>
          </small>
        </h1>
        <span class={`pill ${tone}`} role="status">
          {label}
        </span>
        <Tool icon="zoom" label="Actual size" isOn={isZoomed} onClick={() => setZoomed(!isZoomed)} />
        {isInControl && <Tool icon="clipboard" label="Clipboard" onClick={() => setDialog('clipboard')} />}
        {isInControl && presence?.link?.downloads && (
          <Tool icon="folder" label="Files" onClick={() => setDialog('files')} />
        )}
        {presence?.link?.control ? (
          <button
            ref={controlButton}
            type="button"
            class="primary"
            disabled={!canSwitch}
            aria-disabled={!canCutShort && (isSwitching || isResting)}
            onClick={switchControl}
          >
            <Icon name={isHolder ? 'back' : 'hand'} />
            {canCutShort ? 'Stop typing' : controlLabelOf(state)}
          </button>
        ) : (
          presence && <span class="muted">View only</span>
        )}
      </header>

      <Banners state={state} />

      <main class={`stage ${isZoomed || isTyping ? 'zoomed' : ''}`}>
        <Screen
          canvas={session.canvas}
          picture={state.picture}
          pointer={state.pointer}
          focus={focus}
          isInControl={isInControl}
        />
        {cover && (
          <div class="cover">
            <Icon name={cover.icon} />
            <h2>{label}</h2>
            <p class="muted">{cover.text}</p>
            {cover.wake && (
              <button type="button" onClick={() => session.set({ mayWake: true })}>
                {cover.wake}
              </button>
            )}
          </div>
        )}
      </main>

      <textarea
        ref={field}
        class="typing"
        aria-label={`Type on the desktop. ${LEAVE_KEY} leaves it.`}
        tabIndex={isInControl ? 0 : -1}
        autocapitalize="off"
        autocomplete="off"
        autocorrect="off"
        spellcheck={false}
        onFocus={() => setKeyboardUp(!hasMouse())}
        onBlur={() => setKeyboardUp(false)}
      />
      {isInControl && (
        <footer class="keys">
          <span class="muted">
            Your keys go to the desktop. <kbd>{LEAVE_KEY}</kbd> leaves it.
          </span>
          {state.mayHaveCopied && hasMouse() && (
            <span class="unsent" aria-live="polite">
              Copied something elsewhere? Menus paste it only once it is sent.
              <button type="button" onMouseDown={keepFocus} onClick={() => void clipboards.beforeMenu()}>
                Send my clipboard
              </button>
            </span>
          )}
          <button
            type="button"
            onMouseDown={keepFocus}
            onClick={() => (document.activeElement === field.current ? field.current?.blur() : focusField())}
          >
            <Icon name="keyboard" />
            Keyboard
          </button>
          {Object.entries(KEYS).map(([keys, name]) => (
            <button key={keys} type="button" onMouseDown={keepFocus} onClick={() => remote.act({ type: 'key', keys })}>
              {name}
            </button>
          ))}
        </footer>
      )}
      {isInControl && dialog === 'clipboard' && (
        <ClipboardDialog remote={remote} clipboards={clipboards} onClose={closeDialog} />
      )}
      {isInControl && dialog === 'files' && <FilesDialog session={session} onClose={closeDialog} />}
    </div>
  );
}
