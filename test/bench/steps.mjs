import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { runBeside } from '../support/host.js';
import { openTextPage, TEXT } from './page.mjs';
import { REST_MS } from './timing.mjs';

/** An agent's step: a click, a full repaint, and a capture. The repaint does not pass through the daemon. */
export async function stepper(bot) {
  const page = await openTextPage(bot);
  const { containerId } = await bot.computer.get();
  let last = await bot.screen.capture();
  return async () => {
    await bot.input.act({ actions: [{ type: 'click', ...TEXT }], expect: last.revision });
    await runBeside(containerId, ['curl', '-sS', '--data-binary', 'repaint()', page.url]);
    await sleep(REST_MS);
    const capture = await bot.screen.capture();
    assert(Buffer.compare(capture.bytes, last.bytes) !== 0, 'The capture does not show the repaint.');
    last = capture;
  };
}
