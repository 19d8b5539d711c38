import { MINUTE_MS, SECOND_MS } from '../base/units.js';
import type { Leases } from '../fence/leases.js';
import type { Rectangle } from '../protocol/fields.js';
import { encodeCompactly, mediaTypeOf } from '../screen/encoder.js';
import type { Mirror } from '../screen/mirror.js';
import { area, coalesce, isCaret } from '../wire/rectangles.js';
import { idAt, type StoredFrame } from './archive.js';

/** After a step the screen is looked at twice: once it has answered, and once a page has had time to load. */
const LOOKS_MS = [SECOND_MS / 2, 2 * SECOND_MS];

/** A frame costs a core up to a tenth of a second, so quicker steps share one. */
const FRAME_MS_MIN = SECOND_MS / 4;

/** Past any of these the next frame is whole, so that reading a frame stays cheap, and expiry takes little with it. */
const CHAIN = { rectanglesMax: 200, screensMax: 2, msMax: 10 * MINUTE_MS };

/** A key frame, and how much has been drawn on top of it. */
interface Chain {
  keyId: number;
  rectangles: number;
  pixels: number;
}

export interface Film {
  nextId(): number;
  /** The frames of one desktop must be stored in order. */
  add(id: number, keyId: number, frame: Promise<StoredFrame>): void;
  has(id: number): boolean;
}

/** Takes one desktop's frames from the daemon's own copy of the screen, and none of a takeover. */
export class Camera {
  readonly #mirror: Mirror;
  readonly #leases: Leases;
  readonly #film: Film;
  #changed: Rectangle[] = [];
  #chain?: Chain;
  #latest?: { id: number; isEncoding: boolean };
  /** The control epoch under which the copy was last pulled. A copy from an earlier one may show a takeover. */
  #pulledUnder?: number;
  #timers: NodeJS.Timeout[] = [];
  /** Told of each frame until the next step begins. */
  #followers: ((frameId: number) => void)[] = [];

  constructor(mirror: Mirror, leases: Leases, film: Film) {
    this.#mirror = mirror;
    this.#leases = leases;
    this.#film = film;
    mirror.onChange((changed) => {
      this.#changed = coalesce([...this.#changed, ...changed]);
    });
  }

  /** The frame that a step begins with, which is as a rule what the Bot has last captured. */
  async before(): Promise<number | undefined> {
    if (this.#pulledUnder !== this.#epoch) await this.#pull();
    const frameId = this.#take();
    this.#followers = [];
    return frameId;
  }

  /** `follow` is told of the frames that show what the step has done. */
  after(follow: (frameId: number) => void): void {
    this.#followers.push(follow);
    // Quick steps do not put off the first look.
    const waits = this.#timers.length === LOOKS_MS.length ? LOOKS_MS.slice(1) : LOOKS_MS;
    for (const timer of this.#timers.splice(-waits.length)) clearTimeout(timer);
    for (const ms of waits) this.#timers.push(setTimeout(() => void this.#look(), ms).unref());
  }

  /** Undefined during a takeover. */
  get #epoch(): number | undefined {
    const { botId } = this.#mirror.desktop.tenant;
    return this.#leases.covering(botId).some(({ holder }) => holder === 'human')
      ? undefined
      : this.#leases.epochOf(botId);
  }

  async #look(): Promise<void> {
    this.#timers.shift();
    await this.#pull();
    // If the step's frames have been deleted, the screen that it left is not to be recorded anew.
    if (!this.#latest || this.#film.has(this.#latest.id)) this.#take();
  }

  /** A call to a paused guest would wake it. */
  async #pull(): Promise<void> {
    const [epoch, { link, ended }] = [this.#epoch, this.#mirror.desktop];
    if (epoch === undefined || link.isResting || ended.aborted) return;
    // What a person has left on the screen is not the work of the step before their takeover.
    if (epoch !== this.#pulledUnder) this.#followers = [];
    this.#pulledUnder = await this.#mirror.refresh().then(
      () => epoch,
      () => undefined,
    );
  }

  #take(): number | undefined {
    if (this.#pulledUnder === undefined || this.#pulledUnder !== this.#epoch) return undefined;
    if (this.#mirror.desktop.ended.aborted) return undefined;
    const latest = this.#latest;
    if (latest && (latest.isEncoding || idAt(Date.now() - FRAME_MS_MIN) < latest.id)) return latest.id;
    const chain =
      this.#chain && this.#film.has(this.#chain.keyId) && latest && this.#film.has(latest.id) ? this.#chain : undefined;
    if (chain && this.#changed.every(isCaret)) return latest?.id;
    const id = this.#record(chain);
    for (const follow of this.#followers) follow(id);
    return id;
  }

  #record(chain: Chain | undefined): number {
    const { frame, desktop } = this.#mirror;
    const [id, changed] = [this.#film.nextId(), this.#changed.splice(0)];
    const longer = chain && {
      keyId: chain.keyId,
      rectangles: chain.rectangles + changed.length,
      pixels: changed.reduce((sum, region) => sum + area(region), chain.pixels),
    };
    const goesOn =
      longer &&
      longer.rectangles <= CHAIN.rectanglesMax &&
      longer.pixels <= CHAIN.screensMax * area(desktop.size) &&
      id - longer.keyId <= idAt(CHAIN.msMax);
    this.#chain = goesOn ? longer : { keyId: id, rectangles: 0, pixels: 0 };
    const latest = { id, isEncoding: true };
    this.#latest = latest;
    const rectangles = (goesOn ? changed : [{ x: 0, y: 0, ...desktop.size }]).map(async (region) => ({
      ...region,
      bytes: await encodeCompactly(await frame.crop(region)),
    }));
    const encoded = Promise.all(rectangles)
      .then((all) => ({ ...desktop.size, mediaType: mediaTypeOf('webp'), rectangles: all }))
      .finally(() => Object.assign(latest, { isEncoding: false }));
    this.#film.add(id, this.#chain.keyId, encoded);
    return id;
  }
}
