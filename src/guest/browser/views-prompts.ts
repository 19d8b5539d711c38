/** The dialogs and bubbles that Chromium draws itself. Only its accessibility tree tells of them. */
import { delay } from '../../base/async.js';
import { Accessible, unlessGone } from '../accessibility/accessible.js';
import type { AccessibilityBus } from '../accessibility/bus.js';
import type { Role } from '../accessibility/roles.js';

const DEPTH_MAX = 20;
const WAKE_MS = 50;

export interface Part {
  object: Accessible;
  role: Role;
  name: string;
}

export interface ViewsPrompt {
  title: string;
  /** A bubble lets input through to the page. */
  isBubble: boolean;
  parts: Part[];
}

export class ViewsPrompts {
  readonly #bus: AccessibilityBus;
  readonly #pid: number;
  #isAwake = false;

  constructor(bus: AccessibilityBus, pid: number) {
    this.#bus = bus;
    this.#pid = pid;
  }

  /**
   * The tree slows every page down, and cannot be switched off again. So it is asked for only after a sign of a prompt:
   * a window with a second child or a dialog's title, or a page that has lost the focus in the active window.
   */
  async current(isExpected: boolean, lacksFocus: () => Promise<boolean>): Promise<ViewsPrompt | undefined> {
    const windows = await Accessible.windowsOf(this.#bus, this.#pid);
    if (!this.#isAwake) {
      const showsSign = async (window: Accessible) => {
        const [name, count] = await Promise.all([window.name(), window.childCount()]);
        return count > 1 || (name !== '' && !name.includes('Chromium'));
      };
      const signs = await Promise.all([lacksFocus(), ...windows.map((one) => showsSign(one).catch(unlessGone(false)))]);
      if (!isExpected && !signs.includes(true)) return undefined;
      await Promise.all(windows.map((window) => window.wake().catch(unlessGone(undefined))));
      this.#isAwake = true;
      await delay(WAKE_MS);
    }
    const found = await Promise.all(windows.map((window) => promptsOf(window).catch(unlessGone([]))));
    const all = found.flat().filter(({ parts }) => parts.some(({ role }) => role === 'button'));
    return all.find(({ isBubble }) => !isBubble) ?? all[0];
  }
}

/** A modal dialog stands in for its window's content, and a bubble follows that content. */
async function promptsOf(window: Accessible): Promise<ViewsPrompt[]> {
  const candidates = (await window.role()) === 'window' ? await window.children() : [];
  const found = candidates.map(async (object, index) => {
    const [role, title, { showing }] = await Promise.all([object.role(), object.name(), object.states()]);
    if (!showing || (role !== 'dialog' && role !== 'alert')) return [];
    return { title, isBubble: index > 0, parts: await partsOf(object, 0) };
  });
  return (await Promise.all(found)).flat();
}

async function partsOf(object: Accessible, depth: number): Promise<Part[]> {
  const [role, name, { showing }] = await Promise.all([object.role(), object.name(), object.states()]);
  if (!showing || depth > DEPTH_MAX) return [];
  if (['button', 'text', 'textbox', 'password', 'cell'].includes(role)) return [{ object, role, name }];
  const parts = (await object.children()).map((child) => partsOf(child, depth + 1).catch(unlessGone([])));
  return (await Promise.all(parts)).flat();
}
