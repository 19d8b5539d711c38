/** The tools for what a person would see and do. */
import * as z from 'zod';
import { MINUTE_MS, SECOND_MS } from '../../base/units.js';
import { invalidField } from '../../protocol/errors.js';
import { methods } from '../../protocol/methods.js';
import { SHOWN_CHARACTERS_MAX } from '../text.js';
import { PATIENCE_MS } from './long-calls.js';
import { ACTS, ADDS, fields, optionally, picked, QUOTING, READS, tool } from './tool.js';

const request = methods['control.request'];

export const screenTools = {
  screenshot: tool({
    description: 'Take a screenshot of your desktop. Look before you use `input`.',
    annotations: READS,
    input: {
      region: methods['screen.capture'].params.shape.region.describe(
        'Zoom in on this part of the last whole screenshot. Coordinates stay those of the whole.',
      ),
      waitMs: z
        .int()
        .min(0)
        .max(30 * MINUTE_MS)
        .default(0)
        .describe('While a human holds the desktop, wait this long for it.'),
    },
    async run({ region, waitMs }, modelSession, signal) {
      if (region && waitMs) throw invalidField('waitMs', 'is for a whole screenshot; leave out `region`');
      const image = await (region ? modelSession.zoom(region, signal) : modelSession.look(signal, waitMs));
      return { image, fields: picked({ screenId: undefined, ...image }, 'width', 'height', 'newDialog', 'screenId') };
    },
  }),

  input: tool({
    description:
      'Run mouse and keyboard actions in order, and get a screenshot once the screen has settled. `x` and `y` are pixels of the last screenshot. `type` takes `text`, in which a newline is Enter and a tab is Tab. `key` takes `keys`. `scroll` counts wheel notches, right and down.',
    annotations: ACTS,
    input: {
      ...fields(methods['input.act'].params, 'actions', 'app'),
      screenshot: z.boolean().default(true).describe('False: answer without one.'),
      ...QUOTING,
    },
    wording: { 'actions.keys': 'Such as `Enter` or `ctrl+shift+t`.', 'actions.key': 'For keyDown and keyUp.' },
    async run({ actions, app, screenshot }, modelSession, signal) {
      const acted = await modelSession.act(actions, { look: screenshot, app, signal });
      const told = picked(acted, 'actionsRun', 'changed', 'settled', 'screenId');
      return { image: acted.capture, fields: { ...told, newDialog: acted.capture?.newDialog } };
    },
  }),

  windows: tool({
    description: 'List the windows on your desktop, topmost first. With `focus`, raise that one first.',
    annotations: { ...ADDS, idempotentHint: true },
    input: { focus: methods['window.focus'].params.shape.windowId.optional().describe('A windowId.'), ...QUOTING },
    async run({ focus }, { call, lastSeen }, signal) {
      if (focus !== undefined) await call('window.focus', { windowId: focus, expect: lastSeen.pinForOthers() }, signal);
      const { windows } = await call('window.list', {}, signal);
      return {
        fields: {
          windows: windows.map((one) =>
            picked(one, 'windowId', 'title', 'app', 'focused', 'minimized', 'transientFor'),
          ),
        },
      };
    },
  }),

  clipboard: tool({
    description: "Read the desktop's clipboard, or put `text` on it.",
    annotations: { ...ADDS, idempotentHint: true },
    input: optionally(fields(methods['clipboard.write'].params, 'text')),
    async run({ text }, { call }, signal) {
      if (text !== undefined)
        return call('clipboard.write', { text }, signal).then(() => ({ fields: { written: true } }));
      const all = (await call('clipboard.read', {}, signal)).text;
      const leftOut = all.length > SHOWN_CHARACTERS_MAX ? all.length - SHOWN_CHARACTERS_MAX : undefined;
      return { fields: { text: all.slice(0, SHOWN_CHARACTERS_MAX).toWellFormed(), charactersLeftOut: leftOut } };
    },
  }),

  ask_human: tool({
    description:
      'Ask a person to take over your desktop, for a login, a code or a CAPTCHA, and wait for them to hand it back. While the outcome is `pending`, call again with the `requestId`. They can leave text for you on the clipboard. Afterwards take a screenshot. If nobody comes, tell the user what you need.',
    annotations: { ...ADDS, openWorldHint: true },
    input: {
      reason: request.params.shape.reason.optional().describe('What they should do. They read it above your screen.'),
      timeoutMs: request.params.shape.timeoutMs.default(10 * MINUTE_MS).describe('10 minutes by default.'),
      requestId: z.string().max(64).optional(),
      withdraw: z.boolean().default(false),
    },
    async run({ reason, timeoutMs, requestId: given, withdraw }, { call }, signal) {
      const ask = async () => {
        if (reason === undefined || withdraw) throw invalidField(withdraw ? 'requestId' : 'reason', 'is required');
        return (await call('control.request', { reason, timeoutMs, wait: false }, signal)).requestId;
      };
      const requestId = given ?? (await ask());
      const { outcome } = await (withdraw
        ? call('control.withdrawRequest', { requestId }, signal)
        : call('control.awaitRequest', { requestId, timeoutMs: PATIENCE_MS - 5 * SECOND_MS }, signal));
      return { fields: { outcome, requestId } };
    },
  }),
};
