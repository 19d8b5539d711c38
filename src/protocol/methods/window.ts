import * as z from 'zod';
import { empty, tenantCall, text } from '../fields.js';
import { CLIPBOARD_BYTES_MAX, WINDOWS_MAX } from '../limits.js';
import { method } from '../method.js';
import { revision, watchedFields } from '../revision.js';

export const windowInfo = z.object({
  windowId: z.int(),
  title: z.string().max(1024),
  app: z.string().max(256).describe("The window's class."),
  pid: z.int().optional(),
  x: z.int(),
  y: z.int(),
  width: z.int(),
  height: z.int(),
  focused: z.boolean(),
  minimized: z.boolean().optional().describe('It is not on the screen. `window.focus` brings it back.'),
  transientFor: z.int().optional().describe('The window that this one is a dialog of.'),
});
export type WindowInfo = z.infer<typeof windowInfo>;

export const windowMethods = {
  'window.list': method({
    summary: "List the windows on the Bot's desktop, from the top down.",
    scope: 'screen',
    needs: 'desktop',
    dependsOn: watchedFields,
    capability: 'windows',
    params: tenantCall,
    result: z.object({ windows: z.array(windowInfo).max(WINDOWS_MAX) }),
  }),
  'window.focus': method({
    summary: "Raise a window, give it the focus, and make it the Bot's target.",
    scope: 'input',
    needs: 'desktop',
    dependsOn: watchedFields,
    mutates: true,
    recorded: true,
    params: tenantCall.extend({ windowId: z.int().min(0).max(0xffff_ffff) }),
    example: { windowId: 1 },
    result: z.object({ revision }),
  }),
  'clipboard.read': method({
    summary: "Read the text on the desktop's clipboard. It is empty if the clipboard holds none.",
    scope: 'input',
    needs: 'desktop',
    dependsOn: watchedFields,
    capability: 'clipboard',
    params: tenantCall,
    answerBytesMax: () => CLIPBOARD_BYTES_MAX,
    result: z.object({ text: z.string() }),
  }),
  'clipboard.watch': method({
    summary: "Stream the clipboard's text: as it is now, and whenever an application has copied something.",
    scope: 'input',
    needs: 'desktop',
    dependsOn: watchedFields,
    endless: true,
    params: tenantCall,
    item: z.object({ text: z.string().describe('Empty if what was copied is no text, or is too large.') }),
    result: empty,
  }),
  'clipboard.write': method({
    summary: "Put text on the desktop's clipboard.",
    scope: 'input',
    needs: 'desktop',
    dependsOn: watchedFields,
    mutates: true,
    recorded: true,
    params: tenantCall.extend({
      text: text.refine(
        (value) => new TextEncoder().encode(value).length <= CLIPBOARD_BYTES_MAX,
        `must be at most ${CLIPBOARD_BYTES_MAX} bytes`,
      ),
      leave: z
        .boolean()
        .default(false)
        .describe("Under a human's lease: the text stays for the Bot after the hand-back."),
    }),
    example: { text: 'x' },
    result: empty,
  }),
};
