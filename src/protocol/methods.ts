import type { z } from 'zod';
import { browserMethods } from './methods/browser.js';
import { checkpointMethods } from './methods/checkpoint.js';
import { computerMethods } from './methods/computer.js';
import { controlMethods } from './methods/control.js';
import { daemonMethods } from './methods/daemon.js';
import { desktopMethods } from './methods/desktop.js';
import { doctorMethods } from './methods/doctor.js';
import { eventMethods } from './methods/events.js';
import { execMethods } from './methods/exec.js';
import { fileMethods } from './methods/file.js';
import { forkMethods } from './methods/fork.js';
import { inputMethods } from './methods/input.js';
import { networkMethods } from './methods/network.js';
import { previewMethods } from './methods/preview.js';
import { processMethods } from './methods/process.js';
import { runMethods } from './methods/run.js';
import { screenMethods } from './methods/screen.js';
import { storeMethods } from './methods/store.js';
import { syncMethods } from './methods/sync.js';
import { terminalMethods } from './methods/terminal.js';
import { timelineMethods } from './methods/timeline.js';
import { tokenMethods } from './methods/token.js';
import { usageMethods } from './methods/usage.js';
import { viewerMethods } from './methods/viewer.js';
import { webhookMethods } from './methods/webhook.js';
import { windowMethods } from './methods/window.js';
import { workspaceMethods } from './methods/workspace.js';

/** The method table. Types, validation, fencing, the SDK and the reference all come from it. */
export const methods = {
  ...computerMethods,
  ...doctorMethods,
  ...screenMethods,
  ...inputMethods,
  ...windowMethods,
  ...desktopMethods,
  ...browserMethods,
  ...execMethods,
  ...processMethods,
  ...terminalMethods,
  ...fileMethods,
  ...networkMethods,
  ...previewMethods,
  ...controlMethods,
  ...viewerMethods,
  ...timelineMethods,
  ...workspaceMethods,
  ...syncMethods,
  ...runMethods,
  ...checkpointMethods,
  ...forkMethods,
  ...storeMethods,
  ...tokenMethods,
  ...eventMethods,
  ...webhookMethods,
  ...usageMethods,
  ...daemonMethods,
};

export type Methods = typeof methods;
export type MethodName = keyof Methods;

/** What a caller sends. */
export type Params<Name extends MethodName> = z.input<Methods[Name]['params']>;
/** What a handler gets: the parameters with their defaults filled in. */
export type Parsed<Name extends MethodName> = z.output<Methods[Name]['params']>;
export type Result<Name extends MethodName> = z.output<Methods[Name]['result']>;
export type Item<Name extends MethodName> = Methods[Name] extends { item: z.ZodType }
  ? z.output<Methods[Name]['item']>
  : never;

export function isMethodName(name: string): name is MethodName {
  return Object.hasOwn(methods, name);
}
