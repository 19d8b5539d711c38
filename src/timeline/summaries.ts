/** Calls in words. Typed text is shown only where it is known not to be a password. */
import { KiB } from '../base/units.js';
import type { Trace } from '../fence/operation.js';
import { actionsOf } from '../protocol/methods/browser.js';
import type { BrowserAction } from '../protocol/methods/browser-actions.js';
import type { DesktopAction } from '../protocol/methods/desktop.js';
import type { Action } from '../protocol/methods/input.js';
import type { Step } from '../protocol/methods/timeline.js';
import type { MethodName, Methods, Parsed, Result } from '../protocol/methods.js';
import { MASK } from '../snapshots/nodes.js';

export type RecordedName = {
  [Name in MethodName]: Methods[Name] extends { recorded: true } ? Name : never;
}[MethodName];

export type Summary = Pick<Step, 'summary' | 'detail' | 'points'> & Partial<Pick<Step, 'outcome'>>;

/** More than is kept in the end, so that no cut goes through a secret before it has been masked. */
export const UNMASKED_CHARACTERS_MAX = 16 * KiB;

const ACTIONS_LISTED_MAX = 20;

const PASSWORD_PROMPT = /pass(word|phrase|code)|\bpin\b/i;

/** A password can be typed key by key, so only shortcuts and keys with a name are shown. */
function keyIn(keys: string): string {
  const isShown = /(ctrl|control|alt|meta|super|cmd)\+/i.test(keys) || NAMED_KEY.test(keys);
  return isShown ? keys : MASK;
}

const NAMED_KEY =
  /(^|\+)(enter|return|tab|esc(ape)?|backspace|del(ete)?|insert|home|end|page_?(up|down)|(arrow)?(up|down|left|right)|f\d+|shift|ctrl|control|alt|meta|super)$/i;

function inputIn(action: Action): string {
  switch (action.type) {
    case 'click':
      return `${action.count === 2 ? 'double-' : ''}${action.button === 'left' ? '' : `${action.button} `}click ${action.x},${action.y}`;
    case 'move':
    case 'scroll':
      return `${action.type} at ${action.x},${action.y}`;
    case 'type':
      return `type ${MASK}${action.text.endsWith('\n') ? ' and Enter' : ''}`;
    case 'key':
      return `press ${keyIn(action.keys)}`;
    case 'keyDown':
    case 'keyUp':
      return `${action.type} ${keyIn(action.key)}`;
    default:
      return action.type;
  }
}

function pointsOf(action: Action): NonNullable<Step['points']> {
  if (action.type === 'drag') return [...action.path.slice(0, 1), ...action.path.slice(-1)];
  return action.type === 'click' ? [{ x: action.x, y: action.y }] : [];
}

function elementActionIn(action: BrowserAction | DesktopAction, { plainTexts }: Trace): string {
  const given: {
    type: string;
    role?: string;
    name?: string;
    label?: string;
    ref?: string;
    url?: string;
    script?: string;
  } = action;
  const name = given.name ?? given.label;
  const words = [action.type, given.role, name && `“${name}”`, given.ref, given.url, given.script];
  if (action.type === 'fill' || action.type === 'type')
    words.push('with', plainTexts.includes(action.text) ? `“${action.text}”` : MASK);
  if (action.type === 'press') words.push(keyIn(action.key));
  if (action.type === 'select') words.push(action.options.join(', '));
  if (action.type === 'upload') words.push(action.paths.join(', '));
  if (action.type === 'wait') words.push(action.text);
  return words.filter(Boolean).join(' ');
}

function listed<Each>(actions: Each[], inWords: (action: Each) => string): string {
  const more = actions.length > ACTIONS_LISTED_MAX ? [`${actions.length - ACTIONS_LISTED_MAX} more`] : [];
  return [...actions.slice(0, ACTIONS_LISTED_MAX).map(inWords), ...more].join(', ');
}

const endOf = (bytes: Uint8Array) => Buffer.from(bytes.subarray(-UNMASKED_CHARACTERS_MAX / 2)).toString();

/** `result` is absent while the call runs, and if it has failed. */
type Summaries = {
  [Name in RecordedName]: (params: Parsed<Name>, result: Result<Name> | undefined, trace: Trace) => Summary;
};

export const SUMMARIES: Summaries = {
  'input.act': ({ actions }) => ({
    summary: listed(actions, inputIn),
    points: actions.slice(0, ACTIONS_LISTED_MAX).flatMap(pointsOf),
  }),
  'browser.perform': (params, result, trace) => ({
    summary: listed(actionsOf(params), (action) => elementActionIn(action, trace)),
    detail: result && `${result.title}\n${result.url}`.trim(),
    points: trace.points,
  }),
  'browser.devtools': () => ({ summary: 'drive the browser through DevTools' }),
  'desktop.perform': ({ action }, result, trace) => ({
    summary: elementActionIn(action, trace),
    detail: result?.window?.title,
    points: trace.points,
  }),
  'window.focus': ({ windowId }) => ({ summary: `focus the window ${windowId}` }),
  'clipboard.write': () => ({ summary: `put ${MASK} on the clipboard` }),
  'exec.run': ({ command, executable, args = [] }, result) => ({
    summary: `$ ${command ?? [executable, ...args].join(' ')}`,
    ...(result && {
      outcome: result.timedOut ? 'timeout' : (result.signal ?? (result.exitCode ? `exit ${result.exitCode}` : 'ok')),
      detail: (endOf(result.stdout) + endOf(result.stderr)).trim(),
    }),
  }),
  'process.launch': ({ processId, command }) => ({ summary: `launch ${processId}: ${command}` }),
  'process.stop': ({ processId }) => ({ summary: `stop ${processId}` }),
  'terminal.open': ({ terminalId, command = 'a shell' }) => ({
    summary: `open the terminal ${terminalId}: ${command}`,
  }),
  'terminal.write'({ terminalId, text = '', keys = [] }, result) {
    // A terminal does not echo a password. But the password may be a word that is on the screen anyway.
    const rows = result && !PASSWORD_PROMPT.test(result.screen) ? result.screen.split('\n') : [];
    const isEchoed = (line: string) =>
      rows.some((row) => row.endsWith(` ${line}`) && /[$#%>:?\]]$/.test(row.slice(0, -line.length - 1)));
    const lines = text
      .slice(0, UNMASKED_CHARACTERS_MAX)
      .split(/[\r\n]+/)
      .filter(Boolean);
    const typed = [listed(lines, (line) => (isEchoed(line) ? line : MASK)), listed([keys].flat(), keyIn)];
    return {
      summary: `in the terminal ${terminalId}: ${typed.filter(Boolean).join(', ') || 'Enter'}`,
      detail: result?.screen,
    };
  },
  'terminal.attach': ({ terminalId }) => ({ summary: `attach to the terminal ${terminalId}` }),
  'terminal.close': ({ terminalId }) => ({ summary: `close the terminal ${terminalId}` }),
  'file.write': ({ path }) => ({ summary: `write ${path}` }),
  'file.edit': ({ path }) => ({ summary: `edit ${path}` }),
  'workspace.write': ({ path }) => ({ summary: `store ${path}` }),
  'workspace.writeMany': ({ entries }) => ({ summary: `store ${listed(entries, ({ path }) => path)}` }),
  'workspace.delete': ({ path }) => ({ summary: `delete the stored ${path}` }),
  'workspace.restore': ({ path = 'a root', at }) => ({ summary: `restore ${path} to ${at}` }),
  'workspace.resolve': ({ keep }) => ({ summary: `resolve a conflict in favour of the ${keep}` }),
  'desktop.close': () => ({ summary: 'close the desktop' }),
  'browser.configure': ({ sharedLogins }) => ({
    summary: `${sharedLogins === undefined ? 'ask about' : sharedLogins ? 'use' : 'leave'} the shared logins`,
  }),
  'control.request': ({ reason }, result) => ({ summary: `ask for help: ${reason}`, detail: result?.outcome }),
  'run.start': ({ label = '' }) => ({ summary: `start a run ${label}`.trim() }),
  'run.finish': ({ runId }) => ({ summary: `finish the run ${runId}` }),
  'preview.open': ({ port, path }) => ({ summary: `share ${path ?? `port ${port}`}` }),
};
