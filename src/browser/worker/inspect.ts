/** The actions that read a page. */
import { Script } from 'node:vm';
import { delay, within } from '../../base/async.js';
import { SECOND_MS } from '../../base/units.js';
import { namesElement } from '../../protocol/elements.js';
import { ComputerError, messageOf } from '../../protocol/errors.js';
import type { ActionOf } from '../../protocol/methods/browser-actions.js';
import { spaced } from '../../snapshots/nodes.js';
import { excerpt } from '../../snapshots/views.js';
import type { Outcome } from '../messages.js';
import type { Scene } from './connection.js';
import { findElement } from './elements.js';
import { settling } from './settle.js';

const POLL_MS = 100;

export async function text(scene: Scene, action: ActionOf<'text'>): Promise<Outcome> {
  const { tab, limits, maxCharacters } = scene;
  if ((await tab.about(limits)).isPdf) return { isPdf: true };
  const element = namesElement(action) ? await findElement(scene, action) : undefined;
  return excerpt(await tab.text(limits, element?.frame, element?.id), action.offset, maxCharacters);
}

export async function wait(scene: Scene, { text, milliseconds = 0 }: ActionOf<'wait'>): Promise<void> {
  const { tab, limits } = scene;
  scene.hasLanded = () => text === undefined;
  if (text === undefined) return delay(milliseconds, limits.signal);
  const plain = (words: string) => spaced(words).toLowerCase();
  for (const deadline = performance.now() + limits.timeout; performance.now() < deadline; ) {
    const timeout = Math.max(1, deadline - performance.now());
    if (plain(await tab.text({ ...limits, timeout }).catch(() => '')).includes(plain(text))) return;
    await delay(POLL_MS, limits.signal);
  }
  throw new ComputerError('timeout', `${JSON.stringify(text)} did not appear in ${limits.timeout / SECOND_MS} s.`);
}

/** Turns a script's value into text in the page, so that no more than is asked for leaves the page. */
const SHOW = `async function (element, charactersMax) {
  'use strict';
  const value = await (typeof this === 'function' ? this(element) : this);
  const plain = (_, part) =>
    typeof part === 'bigint' || part instanceof Error ? String(part)
    : part instanceof Node ? part.outerHTML ?? part.textContent
    : part instanceof Map || part instanceof Set || part instanceof NodeList || part instanceof HTMLCollection ? [...part]
    : part;
  return (JSON.stringify(value, plain) ?? 'undefined').slice(0, charactersMax + 1);
}`;

/** A script with `await` or `return` at its top level runs in a function. Here it is only parsed. */
function runnable(script: string): string {
  const parses = (source: string) => {
    try {
      return Boolean(new Script(source));
    } catch {
      return false;
    }
  };
  const inFunction = [`(${script.replace(/;\s*$/, '')}\n)`, `{${script}\n}`].map((body) => `(async () => ${body})()`);
  return [...(/\bawait\b/.test(script) ? [] : [script]), ...inFunction].find(parses) ?? script;
}

export async function evaluate(scene: Scene, action: ActionOf<'evaluate'>): Promise<Outcome> {
  const { tab, limits, maxCharacters } = scene;
  const element = namesElement(action) ? await findElement(scene, action) : undefined;
  const frame = element?.frame ?? tab.page.mainFrame();
  const run = async () => {
    const handle = await element?.locator.elementHandle(limits);
    const value = await frame.evaluateHandle(runnable(action.script));
    const show = await frame.evaluateHandle<(this: unknown, element: unknown, max: number) => string>(`(${SHOW})`);
    try {
      return await show.evaluate((own, [value, element, max]) => own.call(value, element, max), [
        value,
        handle,
        maxCharacters,
      ] as const);
    } finally {
      for (const one of [handle, value, show]) one?.dispose().catch(() => {});
    }
  };
  const shown = await settling(scene, { frame }, () =>
    within(limits.timeout, run(), () => {
      // A script that loops would hang the tab for good.
      tab.session.send('Runtime.terminateExecution').catch(() => {});
      throw new ComputerError('timeout', `The script did not finish in ${limits.timeout / SECOND_MS} s.`);
    }).catch((error: unknown) => {
      if (/Execution context was destroyed/.test(messageOf(error))) return 'undefined';
      throw error;
    }),
  );
  return { ...excerpt(shown, 0, maxCharacters), nextOffset: undefined };
}
