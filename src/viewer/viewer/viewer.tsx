import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Icon } from '../shared/icon.js';
import { useStore } from '../shared/store.js';
import { ClipboardDialog } from './clipboard-dialog.js';
import { LEAVE_KEY, listenToKeyboard } from './keyboard.js';
import { listenToMouse, listenToTouch } from './pointing.js';
import type { Remote } from './remote.js';
import { Screen } from './screen.js';
import { leaseIdOf, type Session } from './session.js';
import { statusOf } from './status.js';

/** The keys that an on-screen keyboard lacks. */
const KEYS = { Escape: 'Esc', Tab: 'Tab', Backspace: 'Delete', Enter: 'Enter' };

/**
 * The control button ignores clicks for this long after one. Otherwise a double click would take over and hand back at
 * once, which tells the Bot that it has been helped.
 */
const REST_MS = 700;

const keepFocus = (event: Event) => event.preventDefault();

export function Viewer({ session, remote }: { session: Session; remote: Remote }) {
  const state = useStore(session);
  const { line, presence, notice, isSwitching } = state;
  const { tone, label, cover } = statusOf(state);
  const [isZoomed, setZoomed] = useState(false);
  const [isResting, setResting] = useState(false);
  const [showsClipboard, setShowsClipboard] = useState(false);
  const [field, controlButton] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLButtonElement>(null)];
  const isHolder = leaseIdOf(state) !== undefined;
  const isInControl = isHolder && !cover;
  const canResume = presence?.lease?.canResume;
  const endsSoonAt = line === 'refused' ? undefined : presence?.link?.endsSoonAt;
  const canSwitch = line === 'connected' && (isHolder || canResume || presence?.lease?.holder !== 'human');
  const focusField = () => field.current?.focus({ preventScroll: true });

  useLayoutEffect(() => {
    if (field.current) listenToKeyboard(field.current, remote, () => controlButton.current?.focus());
    listenToMouse(session.canvas, remote, focusField);
    listenToTouch(session.canvas, remote);
  }, []);
  // Only with a mouse: on a phone, focusing the field would open the keyboard over the screen.
  useEffect(
    () => void (isInControl && !showsClipboard && matchMedia('(pointer: fine)').matches && focusField()),
    [isInControl, showsClipboard],
  );
  useEffect(() => {
    document.title = [presence?.botId, presence?.helpRequests.length ? 'Help wanted' : label]
      .filter(Boolean)
      .join(' · ');
  }, [presence, label]);
  useLayoutEffect(
    () => void (isZoomed && document.querySelector('.pointer')?.scrollIntoView({ block: 'center', inline: 'center' })),
    [isZoomed],
  );

  const switchControl = () => {
    if (isSwitching || isResting) return;
    setResting(true);
    setTimeout(setResting, REST_MS, false);
    void (isHolder ? session.handBack(remote.flush()) : session.takeOver());
  };
  return (
    <div class={`viewer ${isInControl ? 'in-control' : ''}`}>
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
        <button
          type="button"
          class="quiet square"
          aria-label="Actual size"
          title="Actual size"
          aria-pressed={isZoomed}
          onClick={() => setZoomed(!isZoomed)}
        >
          <Icon name="zoom" />
        </button>
        {isInControl && (
          <button
            type="button"
            class="quiet square"
            aria-label="Clipboard"
            title="Clipboard"
            onClick={() => setShowsClipboard(true)}
          >
            <Icon name="clipboard" />
          </button>
        )}
        {presence?.link?.control ? (
          <button
            ref={controlButton}
            type="button"
            class="primary"
            disabled={!canSwitch}
            aria-disabled={isSwitching || isResting}
            onClick={switchControl}
          >
            <Icon name={isHolder ? 'back' : 'hand'} />
            {isHolder ? 'Hand back' : canResume ? 'Resume' : 'Take over'}
          </button>
        ) : (
          presence && <span class="muted">View only</span>
        )}
      </header>

      <div aria-live="polite">
        {line !== 'refused' &&
          presence?.helpRequests.map(({ id, reason }) => (
            <p key={id} class="banner">
              <Icon name="alert" />
              <span>
                <strong>The Bot asks for help:</strong> <bdi>{reason}</bdi>
              </span>
            </p>
          ))}
        {isHolder && endsSoonAt && (
          <p class="banner">
            <Icon name="alert" />
            <span>
              <strong>This link expires at {new Date(endsSoonAt).toLocaleTimeString()}.</strong> Hand back before then,
              or ask for a new link to resume with.
            </span>
          </p>
        )}
        {notice && <p class="toast">{notice}</p>}
      </div>

      <main class={`stage ${isZoomed ? 'zoomed' : ''}`}>
        <Screen canvas={session.canvas} picture={state.picture} pointer={state.pointer} isInControl={isInControl} />
        {cover && (
          <div class="cover">
            <Icon name={cover.icon} />
            <h2>{label}</h2>
            <p class="muted">{cover.text}</p>
            {cover.canWake && (
              <button type="button" onClick={() => session.set({ mayWake: true })}>
                Wake it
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
      />
      {isInControl && (
        <footer class="keys">
          <span class="muted">
            Your keys go to the desktop. <kbd>{LEAVE_KEY}</kbd> leaves it.
          </span>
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
      {isInControl && showsClipboard && <ClipboardDialog remote={remote} onClose={() => setShowsClipboard(false)} />}
    </div>
  );
}
