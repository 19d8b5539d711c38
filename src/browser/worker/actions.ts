import { SECOND_MS } from '../../base/units.js';
import type { ActRequest, Outcome, PageAction } from '../messages.js';
import { type Connection, type Scene, unlessInterrupted } from './connection.js';
import { explain } from './explain.js';
import { check, fill, press, select, type, upload } from './forms.js';
import { evaluate, text, wait } from './inspect.js';
import { navigate } from './navigation.js';
import { click, drag, hover, pressButton, scroll, watchPoint } from './pointer.js';
import { screenshot } from './screenshot.js';

export const ELEMENT_MS = 5 * SECOND_MS;
const PAGE_MS = 30 * SECOND_MS;

const POINTING: PageAction['type'][] = ['click', 'check', 'drag', 'mouse'];

type Performers = {
  [Action in PageAction as Action['type']]: (scene: Scene, action: Action) => Promise<Outcome> | Promise<void>;
};

const performers: Performers = {
  ...{ navigate, back: navigate, forward: navigate, reload: navigate },
  ...{ click, hover, drag, mouse: pressButton, scroll },
  ...{ fill, type, check, select, upload, press },
  ...{ text, wait, evaluate, screenshot },
  console: async ({ tab, maxCharacters }) => tab.journal.console.take(maxCharacters),
  async requests({ tab: { journal }, maxCharacters }, { all }) {
    if (all) journal.failures.take(0);
    return (all ? journal.requests : journal.failures).take(maxCharacters);
  },
};

export async function act(connection: Connection, request: ActRequest, cancelled: AbortSignal): Promise<Outcome> {
  const { action, tabId, timeoutMs, maxCharacters } = request;
  const timeout = timeoutMs ?? ('exact' in action && action.type !== 'evaluate' ? ELEMENT_MS : PAGE_MS);
  const tab = await connection.tabOf(tabId, Math.max(timeout, ELEMENT_MS));
  const perform = performers[action.type] as (scene: Scene, action: PageAction) => Promise<Outcome | undefined>;
  let scene: Scene | undefined;
  const work = async (signal: AbortSignal) => {
    scene = { connection, tab, maxCharacters, limits: { timeout, signal } };
    const pointOf = request.isTraced && POINTING.includes(action.type) ? watchPoint(scene) : undefined;
    return { ...(await perform(scene, action)), isPlain: scene.isPlain, point: pointOf?.() };
  };
  return (await unlessInterrupted(tab, cancelled, work).catch(explain)) ?? { isUndone: !scene?.hasLanded?.() };
}
