import { delay } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { Frame, Pointer } from '../../protocol/methods/screen.js';
import type { Presence } from '../../protocol/methods/viewer.js';
import { drawFrame } from '../shared/images.js';
import { isOpen, Line } from '../shared/line.js';
import { Store } from '../shared/store.js';
import { leaseIdOf, type ViewerState } from './state.js';
import { newsOf } from './status.js';

const WATCH = { format: 'png', motionQuality: 60, maxFps: 60 } as const;

const RENEW_MS = 30 * SECOND_MS;
const FIELD_MS = SECOND_MS;
const NOTICE_MS = 6 * SECOND_MS;

/**
 * The wait before watching again. After the fence ends a stream, the presence that says why arrives within `fenced`.
 */
const RETRY_MS = { fenced: 150, failed: 3 * SECOND_MS };
const FENCED = ['revision-invalidated', 'human-control-active', 'conflict', 'updating', 'aborted'];

/** A change of at most this size, this soon after a key, is taken for the typed character. */
const ECHO = { width: 600, height: 64, ms: SECOND_MS };

function canWatch({ presence, isHidden, mayWake }: ViewerState): boolean {
  if (!presence || isHidden || presence.lease?.isOwn === false) return false;
  return ['hibernated', 'destroyed'].includes(presence.state)
    ? mayWake
    : !['stopping', 'updating'].includes(presence.state);
}

/** One link's view of its desktop, through rebinds, takeovers and dropped connections. */
export class Session extends Store<ViewerState> {
  readonly canvas = document.createElement('canvas');
  readonly line: Line;
  /** The `performance.now()` of the person's last typed character. */
  typedAt = -Infinity;
  /** The last generation of which the person needs no news. */
  #toldGeneration?: number;
  #noticeTimer?: ReturnType<typeof setTimeout>;

  constructor(ticket: string) {
    super({ line: 'connecting', isHidden: document.hidden, mayWake: false, isSwitching: false });
    this.line = new Line(ticket);
    // A hidden tab stops watching, which lets the Computer sleep.
    let wasAsleep = false;
    document.addEventListener('visibilitychange', () => {
      const isAsleep = this.state.presence?.state === 'hibernated';
      if (document.hidden) wasAsleep = isAsleep;
      this.set({ isHidden: document.hidden, mayWake: this.state.mayWake || (isAsleep && !wasAsleep) });
    });
    setInterval(() => this.#renew(), RENEW_MS);
    void this.line.keep(
      (signal) =>
        Promise.race([
          this.line.stream('presence.watch', {}, signal, (presence) => this.#onPresence(presence)),
          this.#watch(signal),
        ]),
      (line, refusal) => {
        if (line === 'refused') this.#blank();
        if (line === 'disconnected' && this.state.line === 'stalled' && leaseIdOf(this.state))
          this.say('Your last keys and clicks may not have arrived.', { stays: true });
        if (line === 'connected' && this.state.notice) this.say(this.state.notice);
        this.set({ line, endedFor: refusal?.reason });
      },
    );
  }

  takeOver(): Promise<void> {
    const wake = () => this.state.presence?.state === 'hibernated' && this.set({ mayWake: true });
    return this.#switch(this.line.call('control.acquire').then(wake));
  }

  /** Releases the lease once `lastInput` has been typed, or when `stopFinishing` is called. */
  handBack(lastInput: Promise<void>): Promise<void> {
    const leaseId = leaseIdOf(this.state);
    const release = async () => {
      this.set({ isFinishing: true });
      await Promise.race([lastInput, this.until(({ isFinishing }) => !isFinishing)]);
      this.stopFinishing();
      await this.line.call('control.release', { leaseId });
    };
    return this.#switch(release());
  }

  stopFinishing(): void {
    this.set({ isFinishing: false });
  }

  /** Moves `focus` to each field that gets the focus, unless the person has tapped or typed in it. */
  async followField(signal: AbortSignal): Promise<never> {
    for (let last = ''; ; await delay(FIELD_MS, signal)) {
      const terms = {
        leaseId: leaseIdOf(this.state),
        expect: { backendGeneration: this.state.picture?.backendGeneration },
      };
      const { field } = await this.line.call('input.field', terms).catch(() => ({ field: undefined }));
      const isNew = JSON.stringify(field ?? null) !== last;
      last = JSON.stringify(field ?? null);
      if (!field || !isNew) continue;
      const { x = -1, y = -1 } = this.state.focus ?? {};
      const isInside = x >= field.x && x < field.x + field.width && y >= field.y && y < field.y + field.height;
      if (!isInside) this.set({ focus: { x: field.x, y: field.y } });
    }
  }

  say(notice: string, { stays = false } = {}): void {
    this.set({ notice });
    clearTimeout(this.#noticeTimer);
    if (!stays) this.#noticeTimer = setTimeout(() => this.set({ notice: undefined }), NOTICE_MS);
  }

  async #switch(call: Promise<unknown>): Promise<void> {
    this.set({ isSwitching: true });
    await call.catch((error: unknown) => this.say(messageOf(error)));
    this.set({ isSwitching: false });
  }

  #renew(): void {
    const leaseId = leaseIdOf(this.state);
    // Errors are ignored, since the presence stream reports a lease that has ended.
    if (leaseId) this.line.call('control.renew', { leaseId }).catch(() => {});
  }

  #onPresence(presence: Presence): void {
    const { presence: before, mayWake, picture, isSwitching } = this.state;
    if (presence.reason) {
      const isNew = this.#toldGeneration !== undefined && presence.backendGeneration > this.#toldGeneration;
      if (isNew) this.say(newsOf(presence.reason));
      this.#toldGeneration = presence.backendGeneration;
    }
    if (before?.lease?.isOwn && !presence.lease?.isOwn && !isSwitching) this.say('You are no longer in control.');
    const isGone =
      !['running', 'paused'].includes(presence.state) || presence.backendGeneration !== picture?.backendGeneration;
    if (isGone || presence.lease?.isOwn === false) this.#blank();
    this.set({
      presence,
      mayWake: before ? mayWake && !['running', 'stopping'].includes(presence.state) : presence.state === 'hibernated',
    });
    this.#renew();
  }

  async #watch(connected: AbortSignal): Promise<never> {
    // Waits for a fresh presence. The last connection's may be stale, and watching would wake a hibernated Computer.
    const { presence: earlier } = this.state;
    await this.until(({ presence }) => presence !== earlier, connected);
    for (;;) {
      await this.until(canWatch, connected);
      const [leaseId, over] = [leaseIdOf(this.state), new AbortController()];
      const failure = await Promise.race([
        this.until((state) => !canWatch(state) || leaseIdOf(state) !== leaseId, over.signal),
        this.line.stream('screen.watch', { ...WATCH, leaseId }, over.signal, (frame, ended) =>
          this.#paint(frame, ended),
        ),
        // The screen is useful without the pointer, so only a failure of the screen's stream ends the watch.
        this.line
          .stream('screen.pointer', { leaseId }, over.signal, (pointer) => this.#point(pointer))
          .catch(() => new Promise<void>(() => {})),
      ]).catch(ComputerError.from);
      over.abort();
      connected.throwIfAborted();
      if (!failure) continue;
      const isFenced = FENCED.includes(failure.code);
      if (failure.reason !== 'control_epoch_changed' && isOpen(this.state.line)) this.#blank();
      this.set({ problem: isFenced ? undefined : failure.message });
      await delay(RETRY_MS[isFenced ? 'fenced' : 'failed'], connected);
    }
  }

  async #paint(frame: Frame, ended: AbortSignal): Promise<void> {
    if (!(await drawFrame(this.canvas, frame, () => !ended.aborted && canWatch(this.state)))) return;
    const { key, rectangles, backendGeneration, displayId, width, height } = frame;
    const echo = rectangles.find((one) => one.width <= ECHO.width && one.height <= ECHO.height);
    if (echo && performance.now() - this.typedAt < ECHO.ms) this.set({ focus: { x: echo.x, y: echo.y } });
    if (key) this.set({ picture: { backendGeneration, displayId, width, height }, problem: undefined });
  }

  /** An unchanged shape keeps the same `bytes` object, so that its image is not loaded again at each move. */
  #point(pointer: Pointer): void {
    const known = this.state.pointer?.bytes;
    this.set({ pointer: known && `${known}` === `${pointer.bytes}` ? { ...pointer, bytes: known } : pointer });
  }

  #blank(): void {
    this.canvas.getContext('2d')?.clearRect(0, 0, this.canvas.width, this.canvas.height);
    this.set({ picture: undefined, pointer: undefined });
  }
}
