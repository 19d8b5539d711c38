import { Condition, Mutex, onAbort, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import type { DisplaySocket } from '../desktop/display-socket.js';
import type { KeptProgram } from '../desktop/kept-program.js';
import { type Content, Selection } from '../desktop/selection.js';
import type { WindowManager } from '../desktop/window-manager.js';
import { untilAtRest } from '../desktop/work.js';
import type { Gate } from '../gate.js';
import type { InputRunner } from '../input/input-runner.js';
import { caughtUp, untilIdle } from '../input/reader.js';
import { isPress, type TargetCheck } from '../input/target-check.js';
import type { Suspensions } from '../processes/suspensions.js';
import { jobPrefixOf } from '../processes/tree.js';
import type { XConnection } from '../x/connection.js';
import { Filter } from './filter.js';
import { FocusKeeper } from './focus-keeper.js';
import type { Recorder } from './recorder.js';
import { SavedSelections } from './saved-selections.js';
import { Tools } from './tools.js';

/** A takeover waits this long for applications to read the last input that tools have sent. */
const READ_MS_MAX = 2 * SECOND_MS;

/**
 * That wait also ends this long after the takeover began, since the daemon gives up on a guest that does not confirm.
 */
const BEGIN_MS_MAX = 4 * SECOND_MS;

/** After the person's last input, an application gets this long to finish a copy or a paste. */
const LAST_INPUT_MS_MAX = SECOND_MS;

/** While a program is still starting, the list of clients is checked again after this long. */
const RECOUNT_MS = 100;

/** What a hold needs from outside of its desktop. */
export interface HoldDependencies {
  gate: Gate;
  suspensions: Suspensions;
  /** Whether the guest has started the process as a Bot's browser. */
  isBrowser(pid: number): boolean;
}

interface Parts extends HoldDependencies {
  key: string;
  x: XConnection;
  socket: DisplaySocket;
  recorder: Recorder;
  windowManager: WindowManager;
  panel?: KeptProgram;
  inputRunner: InputRunner;
  clipboard: Selection;
}

interface Takeover {
  keeper: FocusKeeper;
  selections: SavedSelections;
  endReservation(): Promise<void>;
  /** Resolves when the selections are saved, and no client is spared for them any more. */
  saved: Promise<unknown>;
}

/** Keeps one desktop for the person who has taken it over: its input, its screen, its focus and its clipboard. */
export class Hold {
  /** Resolves when the latest takeover or hand-back is complete, and rejects if it has failed. */
  #steady: Promise<void> = Promise.resolve();
  readonly #parts: Parts;
  readonly #filter: Filter;
  readonly #tools: Tools;
  readonly #primary: Selection;
  readonly #steps = new Mutex();
  readonly #ended = new Condition();
  #takeover?: Takeover;
  /** The clients that keep running only to hand over a selection. The person's input waits until there are none. */
  #spared: number[] = [];
  #isSuspicious = false;
  #isReviewDue = false;
  #recount?: NodeJS.Timeout;

  constructor(parts: Parts) {
    const { x, socket, recorder } = parts;
    this.#parts = parts;
    this.#filter = new Filter(x, socket, recorder);
    this.#tools = new Tools({ ...parts, filter: this.#filter });
    this.#primary = new Selection(x, 'PRIMARY');
    recorder.onEffect = (client, isSuspicious) => {
      this.#tools.keepStill(client);
      if (isSuspicious || (this.#spared.includes(client) && !this.#isHarmless(client))) this.#suspect();
    };
    recorder.onGone = (client) => this.#tools.forget(client);
    const windowNews = [x.atoms._NET_ACTIVE_WINDOW, x.atoms._NET_CLIENT_LIST_STACKING];
    x.onEvent((event) => event.name === 'PropertyNotify' && windowNews.includes(event.atom) && this.#reviewSoon());
    onAbort(x.closed, () => this.#tools.release());
  }

  /** Present during a takeover. */
  get keeper(): FocusKeeper | undefined {
    return this.#takeover?.keeper;
  }

  /** Resolves when the desktop may take input: it is steady, and the selections from before a takeover are saved. */
  async ready(): Promise<void> {
    await this.#steady;
    await this.#takeover?.saved;
  }

  /** For the holder's input. Present during a takeover. */
  get targetCheck(): TargetCheck | undefined {
    const { keeper } = this;
    return (
      keeper && {
        before: async (step) => {
          const at = 'at' in step ? step.at : 'path' in step ? step.path[0] : undefined;
          if (isPress(step)) await this.#review(() => keeper.noteClick(at, this.#tools.isPointerGrabbed));
        },
        aim: ({ keysyms }, press) => this.#review(() => keeper.noteKeys(keysyms), press),
      }
    );
  }

  set(isHeld: boolean): Promise<void> {
    this.#steady = this.#steps.run(() => (isHeld ? this.#begin() : this.#end()));
    return this.#steady;
  }

  leaveOnClipboard(content: Content): void {
    this.#takeover?.selections.replace(this.#parts.clipboard, content);
  }

  /**
   * A new tab would take the keys of a person who is using the browser. So this waits for the hand-back, unless the
   * person started the process that asks for the tab.
   */
  async beforeOpening(askerPid: number, browserPid: number | undefined): Promise<void> {
    await this.#steady;
    const { keeper } = this;
    if (keeper?.hasStarted(askerPid)) keeper.expect(browserPid);
    else if (keeper && (await keeper.focusedPid()) === browserPid)
      await this.#ended.until(() => this.keeper !== keeper, this.#parts.x.closed);
  }

  async #begin(): Promise<void> {
    if (this.#takeover) return;
    const { key, x, gate, inputRunner, clipboard, windowManager } = this.#parts;
    const deadline = performance.now() + BEGIN_MS_MAX;
    await this.#filter.stand();
    const selections = await SavedSelections.save(x, [clipboard, this.#primary]);
    const keeper = new FocusKeeper(x, {
      jobPrefix: () => jobPrefixOf({ key, epoch: gate.epochOf(key) }),
      managerPid: () => windowManager.pid,
      panelPid: () => this.#parts.panel?.pid,
    });
    await x.exclusively(async () => {
      await keeper.start();
      await this.#parts.recorder.caughtUp();
      const isSaving = selections.awaitedOwners.length > 0;
      await this.#silence({ keeper, selections });
      const endReservation = await inputRunner.reserve();
      const saved = isSaving ? this.#silenceAfter(selections) : selections.complete;
      saved.catch(() => {});
      this.#takeover = { keeper, selections, endReservation, saved };
    });
    await this.#awaitRead(Math.min(READ_MS_MAX, deadline - performance.now()));
  }

  async #silenceAfter({ complete }: SavedSelections): Promise<void> {
    await complete;
    await this.#review(async () => {
      this.#isSuspicious = true;
    });
  }

  /** Whether the client holds no grab, and has neither read the screen nor sent input since the takeover began. */
  #isHarmless(client: number, selections = this.#takeover?.selections): boolean {
    const history = this.#parts.recorder.history.get(client);
    return !history || (history.grabs.size === 0 && history.reachedAt < (selections?.startedAt ?? 0));
  }

  /** Input that a tool sent before it was stopped may still be in flight. */
  async #awaitRead(milliseconds: number): Promise<void> {
    const { x, windowManager } = this.#parts;
    const late = new AbortController();
    const awaitRead = async () => {
      // The server holds back each click until the window manager has handled the previous click.
      await untilIdle(x, windowManager.pid, late.signal);
      await caughtUp(x, await x.focus(), late.signal);
    };
    await within(milliseconds, awaitRead(), () => late.abort());
  }

  async #end(): Promise<void> {
    const { x, inputRunner } = this.#parts;
    const takeover = this.#takeover;
    if (takeover) {
      await untilAtRest(x, inputRunner.lastEventAt + LAST_INPUT_MS_MAX - performance.now());
      await takeover.selections.restore();
      await takeover.endReservation();
      this.#takeover = undefined;
      this.#ended.notify();
    }
    this.#spared = [];
    this.#tools.release();
    this.#filter.leave();
  }

  #suspect(): void {
    this.#isSuspicious = true;
    this.#reviewSoon();
  }

  #reviewSoon(): void {
    if (!this.#takeover || this.#isReviewDue) return;
    this.#isReviewDue = true;
    this.#review().catch(() => {});
  }

  /**
   * With the server grabbed: restores the focus, calls `note` to record what the person is about to do, and silences
   * clients if needed. `then` runs last, before any other client can act.
   */
  #review(note = async () => {}, then = () => {}): Promise<void> {
    return this.#steps.run(() => {
      this.#isReviewDue = false;
      const takeover = this.#takeover;
      if (!takeover) return Promise.resolve(then());
      return this.#parts.x.exclusively(async () => {
        const { keeper } = takeover;
        const { attention } = keeper;
        await this.#parts.recorder.caughtUp();
        await keeper.restore();
        await note();
        if (this.#isSuspicious || keeper.attention !== attention) await this.#silence(takeover);
        then();
      });
    });
  }

  async #silence({ keeper, selections }: Pick<Takeover, 'keeper' | 'selections'>): Promise<void> {
    this.#isSuspicious = false;
    const owners = selections.awaitedOwners.map((owner) => this.#parts.x.ownerOf(owner));
    this.#spared = owners.filter((client) => this.#isHarmless(client, selections));
    const { silenced, isProvisional } = await this.#tools.silence(keeper, this.#spared);
    await selections.standInFor((owner) => silenced.includes(this.#parts.x.ownerOf(owner)), {
      canPersonAct: owners.length === 0,
    });
    if (!isProvisional) return;
    clearTimeout(this.#recount);
    this.#recount = setTimeout(() => this.#suspect(), RECOUNT_MS);
  }
}
